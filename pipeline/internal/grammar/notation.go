package grammar

import (
	"cmp"
	"slices"
	"strings"
)

// A Notation is a way to write a tool's arguments that differs from JSON. What it leaves zero is as in JSON.
type Notation struct {
	True, False, Null string
	Quote             string // a string is raw text between two of these, and never contains one
	BareKeys          bool   // keys have no quotes
	SortedKeys        bool   // they come in the alphabet's order, and not in the schema's
	Compact           bool   // there is no white space
	Frame             *Frame // for the outermost object, in place of braces
}

// A Frame writes each argument as BeforeKey, a bare key, AfterKey, the value and AfterValue.
type Frame struct {
	BeforeKey, AfterKey, AfterValue string
	Separator                       string // between two arguments
	RawStrings                      bool   // a string argument is raw text, which never contains AfterValue's tag
}

// A style is a notation's way of writing the values in one kind of place.
type style struct {
	yes, no, null *Rule
	space, comma  *Rule

	// A string stands between two quotes. It has JSON's escapes, unless it is raw.
	quote  string
	raw    bool
	banned string // what a raw string never contains
	isName bool   // it is a bare key

	// A member of an object is beforeKey, the key, colon, the value and afterValue.
	braces                               string // or none
	beforeKey, colon, afterValue, parted *Rule
	sorted                               bool

	keys, members, items *style // of what an object and an array contain
	anyString, anyValue  *Rule
}

var inJSON = newStyle(&Notation{})

// newStyle returns the style of a notation's outermost value.
func newStyle(n *Notation) *style {
	s := &style{
		yes: Text(cmp.Or(n.True, "true")), no: Text(cmp.Or(n.False, "false")), null: Text(cmp.Or(n.Null, "null")),
		space: space, comma: comma, quote: `"`, anyString: anyString,
		braces: "{}", beforeKey: empty, colon: colon, afterValue: empty, sorted: n.SortedKeys,
	}
	if n.Compact {
		s.space, s.comma, s.colon = empty, Text(","), Text(":")
	}
	if n.Quote != "" {
		s.makeRaw(n.Quote, n.Quote)
	}
	names := &style{raw: true, isName: true, anyString: Repeat(OneOf(nameCharacters), 1, Unbounded)}
	if s.keys, s.members, s.items, s.parted = s, s, s, s.comma; n.BareKeys {
		s.keys = names
	}
	var inner *Rule
	for range maxNesting + 1 {
		inner, s.anyValue = s.anyValue, s.valueAround(s.anyValue)
	}
	f := n.Frame
	if f == nil {
		return s
	}
	outer := new(*s)
	outer.braces, outer.parted, outer.keys = "", Text(f.Separator), names
	outer.beforeKey, outer.colon, outer.afterValue = Text(f.BeforeKey), Text(f.AfterKey), Text(f.AfterValue)
	if f.RawStrings {
		outer.members = new(*s)
		outer.members.makeRaw("", strings.TrimSpace(f.AfterValue))
		outer.members.anyValue = outer.members.valueAround(inner)
	}
	return outer
}

const nameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

func (s *style) makeRaw(quote, banned string) {
	s.quote, s.raw, s.banned = quote, true, banned
	s.anyString = s.quoted(Avoiding(banned))
}

// valueAround matches any value whose items and members match inner. If that is nil, it matches no array or object.
func (s *style) valueAround(inner *Rule) *Rule {
	scalar := Choice(s.anyString, number, s.yes, s.no, s.null)
	if inner == nil {
		return scalar
	}
	others := s.member(s.keys.anyString, inner)
	return Choice(scalar, s.arrayOf(nil, inner, 0, Unbounded), s.objectOf(nil, others, Unbounded, true))
}

func (s *style) quoted(text *Rule) *Rule { return Sequence(Text(s.quote), text, Text(s.quote)) }

// literal matches one string, unless the style cannot write it.
func (s *style) literal(text string) *Rule {
	switch {
	case !s.raw:
		return Text(Quote(text))
	case s.banned != "" && strings.Contains(text, s.banned):
		return nil
	}
	return Text(s.quote + text + s.quote)
}

// enclosed matches contents between a pair of brackets or, if they may be left out, the brackets alone.
func (s *style) enclosed(brackets string, contents *Rule, mayBeEmpty bool) *Rule {
	if brackets != "" {
		contents = Sequence(s.space, contents, s.space)
	}
	if mayBeEmpty {
		contents = optional(contents)
	}
	return Sequence(Text(brackets[:len(brackets)/2]), contents, Text(brackets[len(brackets)/2:]))
}

// arrayOf matches from lo to hi items, of which the first have rules of their own.
func (s *style) arrayOf(first []*Rule, others *Rule, lo, hi int) *Rule {
	if len(first) == 0 {
		first = []*Rule{others}
	}
	if first = first[:min(len(first), hi)]; hi == 0 || lo > hi {
		return s.enclosed("[]", nil, lo == 0)
	}
	more := hi
	if hi != Unbounded {
		more -= len(first)
	}
	rest := Repeat(Sequence(s.comma, others), max(0, lo-len(first)), more)
	for i := len(first) - 1; i > 0; i-- {
		if rest = Sequence(s.comma, first[i], rest); i >= lo {
			rest = optional(rest)
		}
	}
	return s.enclosed("[]", Sequence(first[0], rest), lo == 0)
}

type property struct {
	name     string
	value    *Rule
	required bool
}

func (s *style) member(key, value *Rule) *Rule {
	return Sequence(s.beforeKey, key, s.colon, value, s.afterValue)
}

// objectOf matches an object with some of the properties, in their order, and then up to so many other members.
func (s *style) objectOf(properties []property, other *Rule, others int, mayBeEmpty bool) *Rule {
	if s.sorted {
		slices.SortStableFunc(properties, func(a, b property) int {
			return strings.Compare(strings.ToLower(a.name), strings.ToLower(b.name))
		})
	}
	// Of the members from here on: with none written yet, and after some other, when each needs a comma.
	_, fewer := oneFewer(0, others)
	next := Sequence(s.parted, other)
	opening, following := Sequence(other, Repeat(next, 0, fewer)), Repeat(next, 0, others)
	for _, p := range slices.Backward(properties) {
		member := s.member(s.keys.literal(p.name), p.value)
		if p.required {
			opening, mayBeEmpty = Sequence(member, following), false
			following = Sequence(s.parted, opening)
		} else {
			opening = Choice(Sequence(member, following), opening)
			following = Sequence(optional(Sequence(s.parted, member)), following)
		}
	}
	return s.enclosed(s.braces, opening, mayBeEmpty)
}
