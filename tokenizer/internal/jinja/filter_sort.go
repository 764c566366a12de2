package jinja

import (
	"slices"
	"strings"
)

// sortKey returns what an item is sorted by: the part that path names, in lower case unless case matters.
func (r *renderer) sortKey(item, path, fallback any, caseMatters bool) any {
	key := r.follow(item, path, fallback)
	if s, ok := asString(key); ok && !caseMatters {
		return r.recase(s, lowerCase)
	}
	return key
}

// sorted returns the items with their keys, in a stable order.
func (r *renderer) sorted(items []any, descending bool, key func(item any) any) []entry {
	r.reserve(len(items) * itemSize)
	entries := make([]entry, len(items))
	for i, item := range items {
		entries[i] = entry{key(item), item}
	}
	slices.SortStableFunc(entries, func(a, b entry) int {
		if descending {
			return r.order(b.key, a.key)
		}
		return r.order(a.key, b.key)
	})
	return entries
}

func (r *renderer) valuesOf(entries []entry) *list {
	return r.newList(plainList, r.view(&dict{entries: entries}, valuesView).items)
}

func sortItems(c *call) any {
	caseMatters, paths := c.flag(1, "case_sensitive"), []any{c.optional(2, "attribute", nil)}
	if several, ok := asString(paths[0]); ok {
		paths = nil
		for path := range strings.SplitSeq(several, ",") {
			paths = c.grow(paths, path)
		}
	}
	return c.valuesOf(c.sorted(c.iterate(c.self), c.flag(0, "reverse"), func(item any) any {
		keys := c.makeList(plainList, len(paths))
		for i, path := range paths {
			keys.items[i] = c.sortKey(item, path, nil, caseMatters)
		}
		return keys
	}))
}

func sortEntries(c *call) any {
	if absent(c.self) {
		return c.newList(plainList, nil)
	}
	caseMatters := c.flag(0, "case_sensitive")
	by := slices.Index([]string{"key", "value"}, c.text(c.optional(1, "by", "key")))
	if by < 0 {
		fail(`dictsort sorts by "key" or "value"`)
	}
	pairs := c.view(mapping(c.self), itemsView).items
	key := func(pair any) any { return c.sortKey(pair, by, nil, caseMatters) }
	return c.valuesOf(c.sorted(pairs, c.flag(2, "reverse"), key))
}

func groupBy(c *call) any {
	path, fallback := c.required(0, "attribute"), c.optional(1, "default", nil)
	key := func(item any) any { return c.sortKey(item, path, fallback, c.flag(2, "case_sensitive")) }
	rest := c.sorted(c.iterate(c.self), false, key)
	var groups []any
	for len(rest) > 0 {
		n := 1
		for n < len(rest) && c.equal(rest[n].key, rest[0].key) {
			n++
		}
		members := c.pair(c.follow(rest[0].value, path, fallback), c.valuesOf(rest[:n]))
		members.kind = group
		groups, rest = c.grow(groups, members), rest[n:]
	}
	return c.newList(plainList, groups)
}

func unique(c *call) any {
	caseMatters, path, seen := c.flag(0, "case_sensitive"), c.optional(1, "attribute", nil), c.newDict()
	for _, item := range c.iterate(c.self) {
		key := c.sortKey(item, path, nil, caseMatters)
		if _, repeated := c.get(seen, key); !repeated {
			c.put(seen, key, item)
		}
	}
	return c.newList(generator, c.view(seen, valuesView).items)
}

// extreme returns the filter min for a sign of -1, and max for +1.
func extreme(sign int) builtin {
	return func(c *call) any {
		caseMatters, path := c.flag(0, "case_sensitive"), c.optional(1, "attribute", nil)
		best := entry{value: undefined{}}
		for i, item := range c.iterate(c.self) {
			if key := c.sortKey(item, path, nil, caseMatters); i == 0 || c.order(key, best.key) == sign {
				best = entry{key, item}
			}
		}
		return best.value
	}
}
