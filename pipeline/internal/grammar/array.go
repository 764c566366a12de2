package grammar

import (
	"math/bits"
	"slices"
)

// maxUnique is the most values that the items of an array with uniqueItems may be drawn from: each subset is a rule.
const maxUnique = 10

func isUnique(s *schema) bool { return s.unique }

func (c *compilation) array(all conjunction, in *style) *Rule {
	count, prefix := all.span(countOf), 0
	for _, s := range all {
		prefix = max(prefix, len(s.prefix))
	}
	if s := all.find(isUnique); s != nil && count.hi > 1 {
		items := c.conjoin(nil, all.itemSchemas(0)...)
		if values, listed := c.values(items); listed && prefix == 0 && len(values) <= maxUnique {
			return c.subsets(distinct(values), items, count, in)
		}
		c.refuse(s.at, "uniqueItems", "is supported only for the items of an enum of up to %d; remove it", maxUnique)
	}
	first := make([]*Rule, min(prefix, count.hi))
	for i := 0; i < len(first) && c.spend(len(all)/8); i++ {
		first[i] = c.value(in.items, allTypes, all.itemSchemas(i)...)
	}
	return in.arrayOf(first, c.value(in.items, allTypes, all.itemSchemas(prefix)...), count.lo, count.hi)
}

// itemSchemas returns the schemas for the item at an index.
func (all conjunction) itemSchemas(i int) []*schema {
	schemas := make([]*schema, len(all))
	for j, s := range all {
		if schemas[j] = s.items; i < len(s.prefix) {
			schemas[j] = s.prefix[i]
		}
	}
	return schemas
}

// subsets matches the arrays of some of the values, in any order.
func (c *compilation) subsets(values []any, items conjunction, count span, in *style) *Rule {
	rules := make([]*Rule, len(values))
	for i, value := range values {
		if c.admits(value, items...) {
			rules[i] = c.exactly(value, in.items)
		}
	}
	rests := make([]*Rule, 1<<len(values)) // by the values that have been written
	if !c.spend(len(rests) * len(values) / 4) {
		return nil
	}
	for used := range slices.Backward(rests) {
		written := bits.OnesCount(uint(used))
		var next []*Rule
		for i, rule := range rules {
			if used>>i&1 == 0 && written < count.hi {
				next = append(next, Sequence(rule, rests[used|1<<i]))
			}
		}
		if rests[used] = Choice(next...); used == 0 {
			break
		}
		if rests[used] = Sequence(in.comma, rests[used]); written >= count.lo {
			rests[used] = optional(rests[used])
		}
	}
	return in.enclosed("[]", rests[0], count.lo == 0)
}
