// Package wer measures the word error rate of a transcript.
package wer

import (
	"slices"
	"strings"
	"unicode"
)

// Words splits a text at all that is not a letter, and drops its case.
func Words(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) })
}

// An Alignment turns what was said into what was heard, with the fewest words changed, added or dropped.
type Alignment struct {
	Errors  int
	Percent float64  // of the words that were said
	Matches [][2]int // the places of the words that stay, in both
}

// Align compares two lists of words.
func Align(said, heard []string) Alignment {
	costs := make([][]int, len(said)+1) // of the first i words said, against the first j heard
	for i := range costs {
		costs[i] = make([]int, len(heard)+1)
		for j := range costs[i] {
			switch {
			case i == 0 || j == 0:
				costs[i][j] = i + j
			case said[i-1] == heard[j-1]:
				costs[i][j] = costs[i-1][j-1]
			default:
				costs[i][j] = 1 + min(costs[i-1][j-1], costs[i-1][j], costs[i][j-1])
			}
		}
	}
	a := Alignment{Errors: costs[len(said)][len(heard)]}
	a.Percent = 100 * float64(a.Errors) / float64(len(said))
	for i, j := len(said), len(heard); i > 0 && j > 0; {
		switch {
		case said[i-1] == heard[j-1]:
			i, j, a.Matches = i-1, j-1, append(a.Matches, [2]int{i - 1, j - 1})
		case costs[i][j] > costs[i-1][j]:
			i--
		case costs[i][j] > costs[i][j-1]:
			j--
		default:
			i, j = i-1, j-1
		}
	}
	slices.Reverse(a.Matches)
	return a
}
