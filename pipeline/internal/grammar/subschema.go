package grammar

import (
	"math/big"

	"github.com/wick/wick/pipeline/internal/regex"
)

// A schema is a subschema whose keywords have been read. A value must satisfy all that it says.
type schema struct {
	id   int
	at   place
	size int // in keywords

	types   types
	implied types // those that its keywords concern, if it names none
	listed  bool
	values  []any    // if listed, the only ones
	ids     []digest // of the values, once they are compared
	idSet   map[digest]bool
	all     []*schema
	says    bool // more than all does

	// A schema with isChoice says nothing else.
	isChoice, exclusive bool
	branches            []*schema

	minimum, maximum, step *big.Rat // or nil; the limits are inclusive

	length          span
	format          string
	patterns, shuns []*regex.Expression // that a string must match, and must not

	count  span
	prefix []*schema
	items  *schema
	unique bool

	members          span
	declares         bool // it has properties, if only {}
	names, required  []string
	requires         map[string]bool
	properties       map[string]*schema
	patterned        []patterned
	additional, keys *schema

	negation *schema // once it is needed
}

func (s *schema) require(name string) {
	if s.requires == nil {
		s.requires = map[string]bool{}
	}
	s.required, s.requires[name] = append(s.required, name), true
}

type span struct{ lo, hi int }

var anyCount = span{0, Unbounded}

func (s span) intersection(t span) span { return span{max(s.lo, t.lo), min(s.hi, t.hi)} }

func (s span) has(n int) bool { return s.lo <= n && n <= s.hi }

type patterned struct {
	key   *regex.Expression
	value *schema
}

// newSchema returns a schema for any value of some types, for its caller to narrow further.
func (c *compilation) newSchema(at place, allowed types) *schema {
	c.schemas++
	return &schema{id: c.schemas, at: at, types: allowed, says: true, length: anyCount, count: anyCount, members: anyCount}
}
