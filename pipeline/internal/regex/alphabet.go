package regex

import (
	"fmt"
	"slices"
	"unicode"
)

// An Alphabet sorts the characters into classes, within which an automaton tells none apart.
type Alphabet struct {
	Classes [][]Range

	starts  []rune // of the runs of characters that are in one class
	classOf []int  // by run; -1 for surrogates
}

func newAlphabet(sets []set, budget *Budget) *Alphabet {
	surrogates := set{{0xD800, 0xDFFF}}
	a := &Alphabet{starts: []rune{0}}
	for _, s := range append(sets, surrogates) {
		for _, r := range s {
			a.starts = append(a.starts, r.Lo, min(r.Hi+1, unicode.MaxRune))
		}
	}
	slices.Sort(a.starts)
	a.starts = slices.Compact(a.starts)
	if !budget.spend(len(a.starts) * len(sets) / 4) {
		return a
	}
	classes, signature := map[string]int{}, make([]byte, len(sets))
	for i, start := range a.starts {
		if surrogates.has(start) {
			a.classOf = append(a.classOf, -1)
			continue
		}
		for j, s := range sets {
			if signature[j] = 0; s.has(start) {
				signature[j] = 1
			}
		}
		class, known := classes[string(signature)]
		if !known {
			class = len(a.Classes)
			classes[string(signature)], a.Classes = class, append(a.Classes, nil)
		}
		end := rune(unicode.MaxRune)
		if i+1 < len(a.starts) {
			end = a.starts[i+1] - 1
		}
		a.classOf, a.Classes[class] = append(a.classOf, class), append(a.Classes[class], Range{start, end})
	}
	return a
}

// Class returns the class of a character.
func (a *Alphabet) Class(c rune) int {
	run, found := slices.BinarySearch(a.starts, c)
	if !found {
		run--
	}
	return a.classOf[run]
}

// Union returns the characters of some classes, in order.
func (a *Alphabet) Union(classes []int) []Range {
	sets := make([]set, len(classes))
	for i, class := range classes {
		sets[i] = a.Classes[class]
	}
	return union(sets...)
}

// Key is the same for equal alphabets.
func (a *Alphabet) Key() string { return fmt.Sprint(a.Classes) }
