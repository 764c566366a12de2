// Package grammar keeps a model's answer within a JSON Schema or a regular expression, by masking the tokens that
// would lead out of it.
//
// A schema compiles to a [Rule], a grammar over bytes. The derivative of a rule by a byte is the rule for what may
// follow that byte (Brzozowski, 1964), so rules are also the states of an automaton, which [Masks] builds as
// far as the answers need. Walking the automaton down a trie of the vocabulary gives a state's mask.
package grammar

import (
	"math"
	"slices"
)

// A Rule is an immutable set of byte strings. The nil *Rule is the empty set. The constructors pass nil up, so any
// other rule matches something, and a matcher never walks into a dead end.
type Rule struct {
	kind     kind
	nullable bool // it matches ""
	at       int32
	first    byteSet // the bytes that a match may start with
	a, b     *Rule
	text     string
	list     *[]string
	machine  *machine
	lo, hi   int
}

type kind uint8

const (
	literal  kind = iota // text
	class                // one byte of first
	words                // one of list[lo:hi], less its first at bytes
	sequence             // a, then b
	choice               // a or b
	repeat               // a, from lo to hi times
	walk                 // from lo to hi steps of machine, from its state at to one that accepts
)

// Unbounded is the upper limit of a [Repeat] that has none.
const Unbounded = math.MaxInt

var empty = &Rule{kind: literal, nullable: true}

// Text matches s.
func Text(s string) *Rule {
	if s == "" {
		return empty
	}
	return &Rule{kind: literal, text: s, first: byteRange(s[0], s[0])}
}

// OneOf matches one of the bytes of s.
func OneOf(s string) *Rule {
	r := &Rule{kind: class}
	for _, b := range []byte(s) {
		r.first = r.first.union(byteRange(b, b))
	}
	return r
}

func oneByteOf(set byteSet) *Rule {
	if set == (byteSet{}) {
		return nil
	}
	return &Rule{kind: class, first: set}
}

// between matches one byte from lo to hi.
func between(lo, hi byte) *Rule { return &Rule{kind: class, first: byteRange(lo, hi)} }

// Sequence matches the rules one after another.
func Sequence(rules ...*Rule) *Rule {
	rest := empty
	for _, head := range slices.Backward(rules) {
		switch {
		case head == nil:
			return nil
		case rest == empty:
			rest = head
		case head.nullable && head != empty:
			rest = &Rule{kind: sequence, a: head, b: rest, first: head.first.union(rest.first), nullable: rest.nullable}
		case head != empty:
			rest = &Rule{kind: sequence, a: head, b: rest, first: head.first}
		}
	}
	return rest
}

// Choice matches any of the rules.
func Choice(rules ...*Rule) *Rule {
	switch len(rules) {
	case 0:
		return nil
	case 1:
		return rules[0]
	}
	a, b := Choice(rules[:len(rules)/2]...), Choice(rules[len(rules)/2:]...)
	switch {
	case a == nil || a == b:
		return b
	case b == nil:
		return a
	}
	return &Rule{kind: choice, a: a, b: b, first: a.first.union(b.first), nullable: a.nullable || b.nullable}
}

// Repeat matches r, which must not match "", from lo to hi times.
func Repeat(r *Rule, lo, hi int) *Rule {
	switch {
	case lo > hi || r == nil && lo > 0:
		return nil
	case hi == 0 || r == nil:
		return empty
	}
	return &Rule{kind: repeat, a: r, lo: lo, hi: hi, first: r.first, nullable: lo == 0}
}

func optional(r *Rule) *Rule { return Choice(empty, r) }

// oneFewer returns the limits of a repetition after one round.
func oneFewer(lo, hi int) (int, int) {
	if hi != Unbounded {
		hi--
	}
	return max(0, lo-1), hi
}

type byteSet [4]uint64

func byteRange(lo, hi byte) (s byteSet) {
	for b := int(lo); b <= int(hi); b++ {
		s[b/64] |= 1 << (b % 64)
	}
	return s
}

func (s *byteSet) has(b byte) bool { return s[b/64]>>(b%64)&1 != 0 }

func (s byteSet) complement() byteSet { return byteSet{^s[0], ^s[1], ^s[2], ^s[3]} }

func (s byteSet) intersection(t byteSet) byteSet {
	return byteSet{s[0] & t[0], s[1] & t[1], s[2] & t[2], s[3] & t[3]}
}

func (s byteSet) union(t byteSet) byteSet {
	return byteSet{s[0] | t[0], s[1] | t[1], s[2] | t[2], s[3] | t[3]}
}
