package grammar

import (
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"unicode/utf8"

	"github.com/wick/wick/pipeline/internal/regex"
)

// listed matches those of the values of an enum or a const that also satisfy the other keywords.
func (c *compilation) listed(values []any, all conjunction, allowed types, in *style) *Rule {
	var rules []*Rule
	for _, value := range values {
		if c.spend(1+len(all)/8) && typeOf(value)&allowed != 0 && c.fits(all, value) {
			rules = append(rules, c.exactly(value, in))
		}
	}
	return anyOf(rules)
}

// admits reports whether a value satisfies the schemas.
func (c *compilation) admits(value any, schemas ...*schema) bool {
	if !slices.ContainsFunc(schemas, func(s *schema) bool { return s != nil }) {
		return true
	}
	only := c.newSchema(place{path: "#"}, allTypes)
	only.listed, only.values = true, []any{value}
	return c.value(inJSON, allTypes, append([]*schema{only}, schemas...)...) != nil
}

// fits reports whether a value satisfies the keywords for its type. A listed string is trusted to have its format.
func (c *compilation) fits(all conjunction, value any) bool {
	switch v := value.(type) {
	case json.Number:
		lo, hi, step := all.limits()
		if lo == nil && hi == nil && step == nil {
			return true
		}
		n := exactNumber(v)
		return n != nil && (lo == nil || n.Cmp(lo) >= 0) && (hi == nil || n.Cmp(hi) <= 0) &&
			(step == nil || new(big.Rat).Quo(n, step).IsInt())
	case string:
		long := all.span(lengthOf).has(utf8.RuneCountInString(v))
		return c.spend(len(v)/bytesPerPart) && long && all.find(func(s *schema) bool {
			return slices.ContainsFunc(s.patterns, func(e *regex.Expression) bool { return !c.matches(s, e, v) }) ||
				slices.ContainsFunc(s.shuns, func(e *regex.Expression) bool { return c.mayMatch(s, e, v) })
		}) == nil
	case []any:
		for i, item := range v {
			if !c.admits(item, all.itemSchemas(i)...) {
				return false
			}
		}
		return all.span(countOf).has(len(v)) && (all.find(isUnique) == nil || len(distinct(v)) == len(v))
	case *object:
		for _, key := range v.keys {
			if !c.admits(key, all.keySchemas()...) || !c.admits(v.values[key], c.schemasOf(all, key)...) {
				return false
			}
		}
		return all.span(membersOf).has(len(v.keys)) && all.find(func(s *schema) bool {
			return slices.ContainsFunc(s.required, func(name string) bool { return !v.has(name) })
		}) == nil
	}
	return true
}

// exactly matches one value of a document.
func (c *compilation) exactly(value any, in *style) *Rule {
	switch v := value.(type) {
	case nil:
		return in.null
	case bool:
		if v {
			return in.yes
		}
		return in.no
	case string:
		if c.words++; !c.spend(len(v) / bytesPerPart) {
			return nil
		}
		return in.literal(v)
	case *object:
		properties := make([]property, len(v.keys))
		for i := 0; i < len(v.keys) && c.spend(1+len(v.keys[i])/bytesPerPart); i++ {
			properties[i] = property{v.keys[i], c.exactly(v.values[v.keys[i]], in.members), true}
		}
		return in.objectOf(properties, nil, 0, true)
	case []any:
		items := make([]*Rule, len(v))
		for i := 0; i < len(v) && c.spend(1); i++ {
			items[i] = c.exactly(v[i], in.items)
		}
		return in.arrayOf(items, nil, len(v), len(v))
	}
	return Text(fmt.Sprint(value))
}
