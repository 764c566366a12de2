package grammar

import (
	"fmt"
	"unicode/utf8"

	"github.com/wick/wick/pipeline/internal/regex"
)

// A machine is a finite automaton within a rule. It starts in state 0.
type machine struct {
	edges    [][]edge // by state
	distance []int    // by state: the fewest steps to one that accepts

	// A machine whose steps are characters keeps the automaton that it spells out, from which masks come faster.
	characters *regex.Automaton
	alphabet   string // its key
}

// An edge is a step to another state, by any match of its rule. No two of a state's edges have a match in common.
type edge struct {
	by *Rule
	to int
}

// from matches the texts that lead from a state to one that accepts, in from lo to hi steps. Only a machine with
// a single state can have a lower limit.
func (m *machine) from(state, lo, hi int) *Rule {
	if m.distance[state] == regex.Never || max(lo, m.distance[state]) > hi {
		return nil
	}
	r := &Rule{kind: walk, machine: m, at: int32(state), lo: lo, hi: hi, nullable: m.distance[state]+lo == 0}
	for _, e := range m.edges[state] {
		if m.distance[e.to] < hi {
			r.first = r.first.union(e.by.first)
		}
	}
	if r.first == (byteSet{}) {
		return empty
	}
	return r
}

// newMachine spells an automaton's characters in UTF-8, or as they stand in a JSON string. It also returns the number
// of parts that this takes, and gives up if they pass the limit.
func newMachine(a *regex.Automaton, spell func([]regex.Range) *Rule, limit int) (m *machine, parts int) {
	m = &machine{edges: make([][]edge, len(a.Distance)), distance: a.Distance, characters: a, alphabet: a.Key()}
	parts = len(a.Distance) * (8 + len(a.Classes)) / 64
	rules := map[string]*Rule{}
	for state := 0; state < len(a.Distance) && parts <= limit; state++ {
		var targets []int
		classesTo := map[int][]int{}
		for class := range a.Classes {
			if to := a.Next(state, class); a.Distance[to] != regex.Never {
				if classesTo[to] = append(classesTo[to], class); len(classesTo[to]) == 1 {
					targets = append(targets, to)
				}
			}
		}
		for _, to := range targets {
			key := fmt.Sprint(classesTo[to])
			if rules[key] == nil {
				ranges := a.Union(classesTo[to])
				rules[key], parts = spell(ranges), parts+len(ranges)
			}
			m.edges[state] = append(m.edges[state], edge{rules[key], to})
		}
	}
	return m, parts
}

// inUTF8 matches one of the characters.
func inUTF8(ranges []regex.Range) *Rule {
	var rules []*Rule
	var ascii byteSet
	for _, r := range ranges {
		if r.Lo < utf8.RuneSelf {
			ascii = ascii.union(byteRange(byte(r.Lo), byte(min(r.Hi, utf8.RuneSelf-1))))
		}
		for _, sized := range [][2]rune{{0x80, 0x7FF}, {0x800, 0xFFFF}, {0x10000, utf8.MaxRune}} {
			if lo, hi := max(r.Lo, sized[0]), min(r.Hi, sized[1]); lo <= hi {
				rules = append(rules, encodingsBetween(string(lo), string(hi)))
			}
		}
	}
	return Choice(oneByteOf(ascii), Choice(rules...))
}

// encodingsBetween matches the UTF-8 sequences from lo to hi, which are equally long.
func encodingsBetween(lo, hi string) *Rule {
	if lo == "" {
		return empty
	}
	least, most := "\x80\x80\x80"[:len(lo)-1], "\xBF\xBF\xBF"[:len(lo)-1]
	switch {
	case lo[0] == hi[0] || lo[1:] == least && hi[1:] == most:
		return Sequence(between(lo[0], hi[0]), encodingsBetween(lo[1:], hi[1:]))
	case lo[1:] != least:
		return Choice(encodingsBetween(lo, lo[:1]+most), encodingsBetween(string([]byte{lo[0] + 1})+least, hi))
	}
	return Choice(encodingsBetween(lo, string([]byte{hi[0] - 1})+most), encodingsBetween(hi[:1]+least, hi))
}

// inJSONString is inUTF8 with the escapes that JSON needs, and no others.
func inJSONString(ranges []regex.Range) *Rule {
	var plain []regex.Range
	var escapes []*Rule
	for _, r := range ranges {
		for c := r.Lo; c <= min(r.Hi, '\\'); c++ {
			if c < ' ' || c == '"' || c == '\\' {
				quoted := Quote(string(c))
				escapes = append(escapes, Text(quoted[1:len(quoted)-1]))
			} else {
				plain = append(plain, regex.Range{Lo: c, Hi: c})
			}
		}
		if r.Hi > '\\' {
			plain = append(plain, regex.Range{Lo: max(r.Lo, ']'), Hi: r.Hi})
		}
	}
	return Choice(inUTF8(plain), anyOf(escapes))
}
