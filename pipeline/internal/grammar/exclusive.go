package grammar

import (
	"slices"

	"github.com/wick/wick/pipeline/internal/regex"
)

// This file enforces oneOf. Most of its branches cannot overlap, as their types or a discriminator show. Where two may,
// a value of one must also break the other in a way that a schema can state.

const maxWays = 256 // for a value to break all the branches that overlap with its own

// exclusions returns the schemas that keep a value of branch i, with all that it satisfies, out of the other branches.
func (c *compilation) exclusions(
	choice *schema, branches []conjunction, i int, all conjunction, allowed types,
) []*schema {
	if !c.spend(len(branches) / 16) {
		return nil
	}
	var found []*schema
	ways := 1
	for j, other := range branches {
		if j == i || c.err != nil || c.disjoint(all, other, allowed, 0) {
			continue
		}
		if absent := c.unnamedRequirement(all, other); absent != nil && allowed == objectType {
			found = append(found, absent)
			continue
		}
		negation := c.negate(choice.branches[j])
		fitting := 0
		for _, way := range negation.branches {
			if way.types&allowed != 0 {
				fitting++
			}
		}
		if ways *= max(1, fitting); ways > maxWays {
			c.refuseOverlap(choice)
			return nil
		}
		found, c.overlapping = append(found, negation), choice
	}
	if len(found)+len(all) > maxCombined {
		c.refuseOverlap(choice)
		return nil
	}
	return found
}

func (c *compilation) refuseOverlap(choice *schema) {
	c.refuse(choice.at, "oneOf", "has alternatives that overlap too far to be kept apart; use anyOf")
	choice.exclusive = false
}

// disjoint reports whether it is plain that no value of the allowed types satisfies both a and b.
func (c *compilation) disjoint(a, b conjunction, allowed types, depth int) bool {
	const deepest = 4
	if allowed &= a.types() & b.types(); allowed == 0 || !c.pause() {
		return true
	}
	both := slices.Concat(a, b)
	if values, listed := c.values(both); listed {
		return !slices.ContainsFunc(values, func(v any) bool { return typeOf(v)&allowed != 0 })
	}
	if length := both.span(lengthOf); length.lo > length.hi {
		allowed &^= stringType
	}
	if count := both.span(countOf); count.lo > count.hi {
		allowed &^= arrayType
	}
	if lo, hi, _ := both.limits(); lo != nil && hi != nil && lo.Cmp(hi) > 0 {
		allowed &^= numberTypes
	}
	if allowed == 0 || depth == deepest {
		return allowed == 0
	}
	differs := func(name string) bool {
		inA, inB := c.conjoin(nil, c.schemasOf(a, name)...), c.conjoin(nil, c.schemasOf(b, name)...)
		return c.disjoint(inA, inB, allTypes, depth+1)
	}
	if allowed == objectType && both.find(func(s *schema) bool { return slices.ContainsFunc(s.required, differs) }) != nil {
		return true
	}
	for _, sides := range [][2]conjunction{{a, b}, {b, a}} {
		meets := func(branch *schema) bool { return !c.disjoint(c.conjoin(nil, branch), sides[1], allowed, depth+1) }
		if sides[0].find(func(s *schema) bool { return s.isChoice && !slices.ContainsFunc(s.branches, meets) }) != nil {
			return true
		}
	}
	return false
}

// unnamedRequirement returns the schema of objects that lack a property which other requires and all does not
// mention, or nil if there is no such property.
func (c *compilation) unnamedRequirement(all, other conjunction) *schema {
	for _, s := range other {
		for _, name := range s.required {
			mentions := func(t *schema) bool {
				return t.isChoice || t.properties[name] != nil && t.properties[name] != c.nothing ||
					t.requires[name]
			}
			if !c.pause() || all.find(mentions) == nil {
				return c.lacking(name)
			}
		}
	}
	return nil
}

func (c *compilation) lacking(name string) *schema {
	if c.absences[name] == nil {
		c.absences[name] = c.withProperty(name, c.nothing)
	}
	return c.absences[name]
}

func (c *compilation) withProperty(name string, value *schema) *schema {
	s := c.newSchema(value.at, objectType)
	s.names, s.properties = []string{name}, map[string]*schema{name: value}
	return s
}

func (c *compilation) choiceOf(at place, branches ...*schema) *schema {
	s := c.newSchema(at, allTypes)
	s.isChoice, s.branches = true, branches
	return s
}

// negate returns a choice among ways to break a schema. It may miss some.
func (c *compilation) negate(s *schema) *schema {
	if s.negation != nil {
		return s.negation
	}
	n := c.choiceOf(s.at)
	s.negation = n
	way := func(allowed types) *schema {
		n.branches = append(n.branches, c.newSchema(s.at, allowed))
		return n.branches[len(n.branches)-1]
	}
	for _, part := range s.all {
		n.branches = append(n.branches, c.negate(part))
	}
	if s.isChoice {
		none := way(allTypes)
		for _, branch := range s.branches {
			none.all = append(none.all, c.negate(branch))
		}
	}

	taken := s.types
	if s.listed {
		var texts []string
		taken = 0
		for _, value := range s.values {
			if text, isText := value.(string); isText {
				texts = append(texts, text)
			}
			taken |= typeOf(value) & s.types
		}
		if taken&stringType != 0 {
			way(stringType).shuns = []*regex.Expression{regex.Literals(texts...).Whole()}
		}
	}
	if taken&numberTypes != 0 { // A number that is sure to be no integer is more than a mask can promise.
		taken |= numberTypes
	}
	way(allTypes &^ taken)

	if s.minimum != nil {
		way(numberTypes).maximum = beyond(s.minimum, -1)
	}
	if s.maximum != nil {
		way(numberTypes).minimum = beyond(s.maximum, +1)
	}
	for _, outside := range s.length.outside() {
		way(stringType).length = outside
	}
	for _, outside := range s.count.outside() {
		way(arrayType).count = outside
	}
	if len(s.patterns) > 0 {
		way(stringType).shuns = s.patterns
	}
	for _, name := range s.required {
		n.branches = append(n.branches, c.lacking(name))
	}
	for _, name := range s.names {
		wrong := c.withProperty(name, c.negate(s.properties[name]))
		wrong.require(name)
		n.branches = append(n.branches, wrong)
	}
	return n
}

func (s span) outside() (spans []span) {
	if s.lo > 0 {
		spans = append(spans, span{0, s.lo - 1})
	}
	if s.hi != Unbounded {
		spans = append(spans, span{s.hi + 1, Unbounded})
	}
	return spans
}
