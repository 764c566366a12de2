package tokenizer

import "strings"

// A splitter, or pre-tokenizer, divides non-empty text into non-empty words, which no token may span. It may also
// respell them. Given where the words go, it returns where the text goes, so no list of words is ever kept.
type splitter func(emit func(word stretch)) textSink

// A textSink takes a stretch of text. atStart says whether that begins the input.
type textSink func(text stretch, atStart bool)

// chain returns a sink that passes text through each splitter in turn, and the words that come out to last.
func chain(splitters []splitter, last textSink) textSink {
	if len(splitters) == 0 {
		return last
	}
	var opening string // the text being split, if it begins the input and has given no word yet
	rest := chain(splitters[1:], last)
	split := splitters[0](func(word stretch) {
		rest(word, opening != "" && strings.HasPrefix(opening, word.text))
		opening = ""
	})
	return func(s stretch, atStart bool) {
		if opening = ""; atStart {
			opening = s.text
		}
		split(s, atStart)
	}
}

// A behavior says what becomes of the matches of a pattern that text is split at.
type behavior string

const (
	removed            behavior = "Removed"
	isolated           behavior = "Isolated"
	contiguous         behavior = "Contiguous" // isolated, with adjacent matches as one
	mergedWithPrevious behavior = "MergedWithPrevious"
	mergedWithNext     behavior = "MergedWithNext"
)

var behaviors = []behavior{removed, isolated, contiguous, mergedWithPrevious, mergedWithNext}

// joins reports whether two neighbouring stretches, each a match or not, belong to one word.
func (b behavior) joins(leftMatches, rightMatches bool) bool {
	switch b {
	case contiguous:
		return leftMatches == rightMatches
	case mergedWithPrevious:
		return !leftMatches && rightMatches
	case mergedWithNext:
		return leftMatches && !rightMatches
	}
	return false
}

// splitAt splits text at the matches of find or, with invert, at what lies between them.
func splitAt(find pattern, b behavior, invert bool) splitter {
	return func(emit func(stretch)) textSink {
		var (
			s           stretch
			word        span
			lastMatched bool
		)
		finishWord := func() {
			if word.end > word.start && (b != removed || !lastMatched) {
				emit(s.slice(word.start, word.end))
			}
			word.start = word.end
		}
		extend := func(end int, matched bool) {
			if !b.joins(lastMatched, matched) {
				finishWord()
			}
			word.end, lastMatched = end, matched
		}
		found := func(match span) {
			if match.start > word.end {
				extend(match.start, invert)
			}
			extend(match.end, !invert)
		}
		return func(next stretch, _ bool) {
			s, word, lastMatched = next, span{}, false
			find(s.text, found)
			if word.end < len(s.text) {
				extend(len(s.text), invert)
			}
			finishWord()
		}
	}
}

// isolate makes a word of each match of one of this package's own expressions.
func isolate(expr string) splitter { return splitAt(builtinPattern(expr), isolated, false) }

// respell applies a normaliser to each word.
func respell(rewrite normalizer) splitter {
	return func(emit func(stretch)) textSink {
		return func(s stretch, _ bool) { emit(rewrite(s)) }
	}
}

func splitAtSpaces(emit func(stretch)) textSink {
	return func(s stretch, _ bool) {
		fields(s.text, func(word span) { emit(s.slice(word.start, word.end)) })
	}
}

func bertSplitters() []splitter {
	return []splitter{splitAtSpaces, splitAt(characterPattern(isPunctuation), isolated, false)}
}

// wordSplitters separate runs of word characters from runs of anything else, and drop white space.
func wordSplitters() []splitter {
	return []splitter{splitAtSpaces, splitAt(characterPattern(isWordCharacter), contiguous, false)}
}

func splitDigits(individually bool) splitter {
	if individually {
		return splitAt(characterPattern(isDigit), isolated, false)
	}
	return splitAt(characterPattern(isDigit), contiguous, false)
}

const gpt2Words = `'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`

func byteLevelSplitters(addSpace, splitWords bool) []splitter {
	var steps []splitter
	if addSpace {
		steps = append(steps, respell(ensurePrefix(" ")))
	}
	if splitWords {
		steps = append(steps, isolate(gpt2Words))
	}
	return append(steps, respell(byCharacter(toByteAlphabet)))
}

// spaceMark is how SentencePiece vocabularies spell a space.
const spaceMark = "▁"

// metaspace spells spaces as mark, and makes the text begin with one as scheme says: "always", "first" (only at the
// start of the input) or "never".
func metaspace(mark, scheme string, split bool) splitter {
	markSpaces, markStart := replace(literalPattern(" "), mark), ensurePrefix(mark)
	return func(emit func(stretch)) textSink {
		next := func(s stretch, _ bool) { emit(s) }
		if split {
			next = splitAt(literalPattern(mark), mergedWithNext, false)(emit)
		}
		return func(s stretch, atStart bool) {
			if s = markSpaces(s); scheme == "always" || scheme == "first" && atStart {
				s = markStart(s)
			}
			next(s, atStart)
		}
	}
}
