package tokenizer

import "strings"

// A splitter, or pre-tokenizer, divides non-empty text into non-empty words, which no token may span. It may also
// respell them. atStart says whether the text begins the input.
type splitter func(text string, atStart bool) []string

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
	return func(text string, _ bool) []string {
		var (
			words       []string
			word        span
			lastMatched bool
		)
		finishWord := func() {
			if word.end > word.start && (b != removed || !lastMatched) {
				words = append(words, text[word.start:word.end])
			}
			word.start = word.end
		}
		extend := func(end int, matched bool) {
			if !b.joins(lastMatched, matched) {
				finishWord()
			}
			word.end, lastMatched = end, matched
		}
		for _, match := range find(text) {
			if match.start > word.end {
				extend(match.start, invert)
			}
			extend(match.end, !invert)
		}
		if word.end < len(text) {
			extend(len(text), invert)
		}
		finishWord()
		return words
	}
}

// isolate makes a word of each match of one of this package's own expressions.
func isolate(expr string) splitter { return splitAt(builtinPattern(expr), isolated, false) }

// respell applies a normaliser to each word.
func respell(rewrite normalizer) splitter {
	return func(text string, _ bool) []string { return []string{rewrite(text)} }
}

func splitAtSpaces(text string, _ bool) []string { return strings.Fields(text) }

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
		steps = append(steps, respell(func(text string) string { return " " + strings.TrimPrefix(text, " ") }))
	}
	if splitWords {
		steps = append(steps, isolate(gpt2Words))
	}
	return append(steps, respell(toByteAlphabet))
}

// spaceMark is how SentencePiece vocabularies spell a space.
const spaceMark = "▁"

// metaspace spells spaces as mark, and makes the text begin with one as scheme says: "always", "first" (only at the
// start of the input) or "never".
func metaspace(mark, scheme string, split bool) splitter {
	atMarks := splitAt(literalPattern(mark), mergedWithNext, false)
	return func(text string, atStart bool) []string {
		text = strings.ReplaceAll(text, " ", mark)
		if (scheme == "always" || scheme == "first" && atStart) && !strings.HasPrefix(text, mark) {
			text = mark + text
		}
		if split {
			return atMarks(text, atStart)
		}
		return []string{text}
	}
}
