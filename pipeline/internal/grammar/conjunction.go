package grammar

import (
	"encoding/binary"
	"slices"
)

// A conjunction is schemas that a value must all satisfy. Whatever they refer to or wrap in allOf is among them.
type conjunction []*schema

// conjoin returns the conjunction of some more schemas, of which any may be nil, with another.
func (c *compilation) conjoin(all conjunction, more ...*schema) conjunction {
	all = slices.Clip(all)
	within := map[*schema]bool{} // true while a schema is being added, and false afterwards
	for _, s := range all {
		within[s] = false
	}
	var add func(s *schema)
	add = func(s *schema) {
		if open, seen := within[s]; open { // It stands for itself, and so for nothing.
			c.recursive, all = true, append(all, c.nothing)
		} else if !seen && s != nil && c.pause() {
			if within[s] = true; s.says {
				all = append(all, s)
			}
			for _, part := range s.all {
				add(part)
			}
			within[s] = false
		}
	}
	for _, s := range more {
		add(s)
	}
	if len(all) > maxCombined {
		c.fail(all[maxCombined].at, "a value must satisfy more than the limit of %d subschemas at once", maxCombined)
		return nil
	}
	return all
}

// A target is what one rule is for.
type target struct {
	schemas string // their ids
	allowed types
	style   *style
}

// value matches the values that satisfy the schemas, and are of the allowed types.
func (c *compilation) value(in *style, allowed types, schemas ...*schema) *Rule {
	return c.compile(c.conjoin(nil, schemas...), allowed, in)
}

func (c *compilation) compile(all conjunction, allowed types, in *style) *Rule {
	if allowed &= all.types(); !c.spend(max(1, len(all))) || allowed == 0 {
		return nil
	}
	if len(all) == 0 && allowed == allTypes {
		return in.anyValue
	}
	var ids []byte
	for _, s := range all {
		ids = binary.AppendUvarint(ids, uint64(s.id))
	}
	t := target{string(ids), allowed, in}
	if rule, done := c.done[t]; done {
		return rule
	}
	if c.open[t] {
		c.recursive = true
		return c.previous[t]
	}
	c.open[t] = true
	var rule *Rule
	if i := slices.IndexFunc(all, func(s *schema) bool { return s.isChoice }); i >= 0 {
		rule = c.choose(all[i], slices.Concat(all[:i], all[i+1:]), allowed, in)
	} else {
		for _, s := range all {
			c.spend(s.size)
		}
		rule = c.byType(all, allowed, in)
	}
	delete(c.open, t)
	c.done[t] = rule
	return rule
}

// choose matches the values that satisfy the rest and one of a choice's branches.
func (c *compilation) choose(choice *schema, rest conjunction, allowed types, in *style) *Rule {
	branches := make([]conjunction, len(choice.branches))
	for i, branch := range choice.branches {
		branches[i] = c.conjoin(nil, branch)
	}
	rules := make([]*Rule, len(branches))
	for i := 0; i < len(branches) && c.err == nil; i++ {
		all, allowed := c.conjoin(rest, branches[i]...), allowed
		if choice.exclusive {
			allowed = all.likelyTypes(allowed)
			all = c.conjoin(all, c.exclusions(choice, branches, i, all, allowed)...)
		}
		rules[i] = c.compile(all, allowed, in)
	}
	return anyOf(rules)
}

// byType matches the values of the allowed types, each under the keywords that concern it.
func (c *compilation) byType(all conjunction, allowed types, in *style) *Rule {
	if values, listed := c.values(all); listed {
		return c.listed(values, all, allowed, in)
	}
	allowed = all.likelyTypes(allowed)
	var rules []*Rule
	if allowed&objectType != 0 {
		rules = append(rules, c.object(all, in))
	}
	if allowed&arrayType != 0 {
		rules = append(rules, c.array(all, in))
	}
	if allowed&stringType != 0 {
		rules = append(rules, c.text(all, in))
	}
	if allowed&integerType != 0 {
		rules = append(rules, c.number(all, allowed&fractionType == 0))
	}
	if allowed&booleanType != 0 {
		rules = append(rules, in.yes, in.no)
	}
	if allowed&nullType != 0 {
		rules = append(rules, in.null)
	}
	return Choice(rules...)
}

func (all conjunction) types() types {
	set := allTypes
	for _, s := range all {
		set &= s.types
	}
	return set
}

// likelyTypes narrows the allowed types further: nobody who lists properties wants a number, valid though it would be.
func (all conjunction) likelyTypes(allowed types) types {
	allowed &= all.types()
	if slices.ContainsFunc(all, func(s *schema) bool { return s.listed }) {
		return allowed
	}
	for _, s := range all {
		if allowed&s.implied != 0 {
			allowed &= s.implied
		}
	}
	return allowed
}

// span returns the narrowest of the schemas' limits on a count.
func (all conjunction) span(of func(*schema) span) span {
	limits := anyCount
	for _, s := range all {
		limits = limits.intersection(of(s))
	}
	return limits
}

func lengthOf(s *schema) span  { return s.length }
func countOf(s *schema) span   { return s.count }
func membersOf(s *schema) span { return s.members }

// find returns the first schema for which has is true, or nil.
func (all conjunction) find(has func(*schema) bool) *schema {
	if i := slices.IndexFunc(all, has); i >= 0 {
		return all[i]
	}
	return nil
}
