package sample

// Each guessed token makes a step dearer, so a draft is no longer than the evidence for it: the number of latest
// tokens that match the earlier passage, less one.
const (
	shortestMatch = 3
	longestDraft  = 7
)

// Lookup guesses how a growing sequence goes on, from the latest place where its last tokens occurred before.
// The zero value is ready to use.
type Lookup struct {
	follower map[[shortestMatch]int]int // the position after the latest occurrence of a run of tokens
	indexed  int
}

// Draft returns at most limit guesses. The tokens must begin with those of the previous call.
func (l *Lookup) Draft(tokens []int, limit int) []int {
	if len(tokens) <= shortestMatch {
		return nil
	}
	if l.follower == nil {
		l.follower, l.indexed = map[[shortestMatch]int]int{}, shortestMatch
	}
	before := func(position int) [shortestMatch]int { return [shortestMatch]int(tokens[position-shortestMatch:]) }
	for ; l.indexed < len(tokens); l.indexed++ {
		l.follower[before(l.indexed)] = l.indexed
	}
	from, found := l.follower[before(len(tokens))]
	if !found {
		return nil
	}
	matched := shortestMatch
	for matched <= longestDraft && matched < from && tokens[from-matched-1] == tokens[len(tokens)-matched-1] {
		matched++
	}
	return tokens[from:min(len(tokens), from+min(matched-1, limit))]
}
