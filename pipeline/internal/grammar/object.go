package grammar

import (
	"slices"

	"github.com/wick/wick/pipeline/internal/regex"
)

// object matches the named properties, in their order. Others may follow if a schema describes them, or names none.
func (c *compilation) object(all conjunction, in *style) *Rule {
	var names []string
	var properties []property
	index := map[string]int{}
	add := func(name string) *property {
		if _, known := index[name]; !known && c.spend(len(name)/bytesPerPart) {
			p := property{name: name}
			if c.admits(name, all.keySchemas()...) {
				p.value = c.value(in.members, allTypes, c.schemasOf(all, name)...)
			}
			index[name], names, properties = len(names), append(names, name), append(properties, p)
		} else if !known {
			return &property{}
		}
		return &properties[index[name]]
	}
	for _, s := range all {
		for _, name := range s.names {
			add(name)
		}
	}
	for _, s := range all {
		c.spend(len(s.required))
		for _, name := range s.required {
			add(name).required = true
		}
	}
	var other *Rule
	described := all.find(func(s *schema) bool { return s.additional != nil || s.keys != nil || len(s.patterned) > 0 })
	if described != nil || all.find(func(s *schema) bool { return s.declares || len(s.required) > 0 }) == nil {
		other = c.otherMember(all, names, in)
	}

	required, possible := 0, 0
	for _, p := range properties {
		if p.required {
			required++
		}
		if p.value != nil {
			possible++
		}
	}
	count := all.span(membersOf)
	switch {
	case required > count.hi || count.lo > count.hi:
		return nil
	case count.lo > max(1, required): // Keys that have no name may repeat, so they cannot be counted.
		c.refuse(all.find(func(s *schema) bool { return s.members.lo == count.lo }).at, "minProperties",
			"is supported only up to 1, or the number of required properties; remove it")
	case count.hi < possible:
		c.refuse(all.find(func(s *schema) bool { return s.members.hi == count.hi }).at, "maxProperties",
			"is supported only down to the number of named properties; remove it")
	}
	if count.hi != Unbounded {
		count.hi = max(0, count.hi-possible)
	}
	return in.objectOf(properties, other, count.hi, count.lo == 0)
}

func (all conjunction) keySchemas() (schemas []*schema) {
	for _, s := range all {
		if s.keys != nil {
			schemas = append(schemas, s.keys)
		}
	}
	return schemas
}

// schemasOf returns the schemas for the value of a key.
func (c *compilation) schemasOf(all conjunction, key string) (schemas []*schema) {
	c.spend(len(all) / 8)
	for _, s := range all {
		named, described := s.properties[key]
		schemas = append(schemas, named)
		for _, p := range s.patterned {
			if !c.pause() {
				return nil
			} else if c.mayMatch(s, p.key, key) {
				schemas, described = append(schemas, p.value), described || c.matches(s, p.key, key)
			}
		}
		if !described {
			schemas = append(schemas, s.additional)
		}
	}
	return schemas
}

// otherMember matches a member whose key is none of the names.
func (c *compilation) otherMember(all conjunction, names []string, in *style) *Rule {
	var patterns []*regex.Expression
	for _, s := range all {
		for _, p := range s.patterned {
			patterns = append(patterns, p.key)
		}
	}
	var named []*regex.Expression
	if len(names) > 0 {
		named = append(named, regex.Literals(names...).Whole())
	}
	at := place{path: "#"}
	if len(all) > 0 {
		at = all[0].at
	}
	keyOf := func(hits, misses []*regex.Expression) *Rule {
		key := c.newSchema(at, stringType)
		key.patterns, key.shuns = hits, slices.Concat(misses, named)
		return c.value(in.keys, stringType, append(all.keySchemas(), key)...)
	}
	// Each set of the patterns that a key can match is a kind of member.
	var sortKeys func(hits, misses []*regex.Expression) *Rule
	sortKeys = func(hits, misses []*regex.Expression) *Rule {
		if n := len(hits) + len(misses); n < len(patterns) {
			if len(hits) > 1 && keyOf(hits, misses) == nil || !c.spend(1) {
				return nil
			}
			next := patterns[n : n+1]
			return Choice(sortKeys(slices.Concat(hits, next), misses), sortKeys(hits, slices.Concat(misses, next)))
		}
		schemas := all.schemasOfMatches(hits)
		if len(patterns) > 0 && len(schemas) == 0 { // Whoever gives patterns wants keys that match them.
			return nil
		}
		value := c.value(in.members, allTypes, schemas...)
		if value == nil {
			return nil
		}
		return in.member(keyOf(hits, misses), value)
	}
	return sortKeys(nil, nil)
}

// schemasOfMatches is schemasOf for a key that has no name, and matches just these of the patterns.
func (all conjunction) schemasOfMatches(hits []*regex.Expression) (schemas []*schema) {
	for _, s := range all {
		before := len(schemas)
		for _, p := range s.patterned {
			if slices.Contains(hits, p.key) {
				schemas = append(schemas, p.value)
			}
		}
		if len(schemas) == before && s.additional != nil {
			schemas = append(schemas, s.additional)
		}
	}
	return schemas
}
