package regex

import (
	"cmp"
	"slices"
	"unicode"
)

// A Range is the characters from Lo to Hi.
type Range struct{ Lo, Hi rune }

// A set of characters is ranges in order, which do not touch.
type set []Range

var (
	anyCharacter = set{{0, unicode.MaxRune}}
	digits       = set{{'0', '9'}}
	wordLetters  = set{{'0', '9'}, {'A', 'Z'}, {'_', '_'}, {'a', 'z'}}
	spaces       = set{{'\t', '\r'}, {' ', ' '}}
	lineEnds     = set{{'\n', '\n'}, {'\r', '\r'}, {0x2028, 0x2029}}

	// What some dialect or other takes \d, \w and \s for.
	wideDigits      = fromTables(unicode.Nd)
	wideWordLetters = fromTables(
		unicode.L, unicode.M, unicode.N, unicode.Pc, unicode.Join_Control, unicode.Other_Alphabetic)
	wideSpaces = union(fromTables(unicode.White_Space), set{{0x1C, 0x1F}, {0xFEFF, 0xFEFF}})
)

func union(sets ...set) (all set) {
	ranges := slices.Concat(sets...)
	slices.SortFunc(ranges, func(a, b Range) int { return cmp.Compare(a.Lo, b.Lo) })
	for _, r := range ranges {
		if n := len(all); n > 0 && r.Lo <= all[n-1].Hi+1 {
			all[n-1].Hi = max(all[n-1].Hi, r.Hi)
		} else {
			all = append(all, r)
		}
	}
	return all
}

func (s set) complement() (rest set) {
	var next rune
	for _, r := range s {
		if r.Lo > next {
			rest = append(rest, Range{next, r.Lo - 1})
		}
		next = r.Hi + 1
	}
	if next <= unicode.MaxRune {
		rest = append(rest, Range{next, unicode.MaxRune})
	}
	return rest
}

func (s set) has(c rune) bool {
	i, _ := slices.BinarySearchFunc(s, c, func(r Range, c rune) int { return cmp.Compare(r.Hi, c) })
	return i < len(s) && s[i].Lo <= c
}

// inEitherCase adds the other case of each letter.
func (s set) inEitherCase() set {
	var others set
	for _, cased := range unicode.CaseRanges {
		for _, r := range s {
			for c := max(r.Lo, rune(cased.Lo)); c <= min(r.Hi, rune(cased.Hi)); c++ {
				lower, upper := unicode.ToLower(c), unicode.ToUpper(c)
				others = append(others, Range{lower, lower}, Range{upper, upper})
			}
		}
	}
	return union(s, others)
}

func fromTables(tables ...*unicode.RangeTable) set {
	var s set
	add := func(lo, hi, stride rune) {
		if stride == 1 {
			s = append(s, Range{lo, hi})
			return
		}
		for c := lo; c <= hi; c += stride {
			s = append(s, Range{c, c})
		}
	}
	for _, table := range tables {
		for _, r := range table.R16 {
			add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
		}
		for _, r := range table.R32 {
			add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
		}
	}
	return union(s)
}
