package jinja

import (
	"slices"
	"unicode/utf8"
)

// A list is any of Python's sequences but a string. Lists share their items, so none is ever overwritten.
type list struct {
	items []any
	kind  listKind
}

type listKind uint8

const (
	plainList listKind = iota
	tuple
	numberRange
	keysView
	valuesView
	itemsView
	generator // what select, map and their kin give: it is true even when empty, and reading it uses it up
	group     // a tuple from groupby, whose two items have names
)

func (k listKind) String() string {
	return [...]string{"list", "tuple", "range", "dict_keys", "dict_values", "dict_items", "generator", "tuple"}[k]
}

// indexed reports whether a list of this kind takes subscripts.
func (k listKind) indexed() bool { return k <= numberRange || k == group }

// newList returns a list of items that are already counted.
func (r *renderer) newList(kind listKind, items []any) *list {
	r.reserve(objectSize)
	return &list{slices.Clip(items), kind}
}

// makeList returns a list of n items, for the caller to fill in.
func (r *renderer) makeList(kind listKind, n int) *list {
	r.reserve(product(n, itemSize))
	return r.newList(kind, make([]any, n))
}

func (r *renderer) pair(a, b any) *list { return r.newList(tuple, r.grow(nil, a, b)) }

// grow is append, counted.
func (r *renderer) grow(items []any, more ...any) []any {
	if len(items)+len(more) <= cap(items) {
		r.reserve(len(more) * itemSize)
		return append(items, more...)
	}
	r.reserve((len(items) + len(more)) * itemSize)
	if len(more) < len(items) {
		items = slices.Grow(items, len(items))
	}
	return append(items, more...)
}

// iterate returns the items that a loop over v would meet. The caller must not change them.
func (r *renderer) iterate(v any) []any {
	switch v := v.(type) {
	case nil, undefined:
		return nil
	case *list:
		items := slices.Clip(v.items)
		if v.kind == generator {
			v.items = nil
		}
		return items
	case *dict:
		return r.view(v, keysView).items
	}
	s, ok := asString(v)
	if !ok {
		fail("cannot loop over %s", describe(v))
	}
	characters := r.makeList(plainList, r.length(v)).items
	for i := range characters {
		_, size := utf8.DecodeRuneInString(s)
		characters[i], s = s[:size], s[size:]
	}
	return characters
}

// concatenateLists returns a + b. The result takes over any room behind a's items, so that a list can be built item by
// item in linear time.
func (r *renderer) concatenateLists(a, b *list) *list {
	if len(a.items)+len(b.items) <= cap(a.items) {
		r.escape()
	}
	r.reserve(objectSize)
	sum := &list{r.grow(a.items, b.items...), a.kind}
	a.items = slices.Clip(a.items)
	return sum
}

var listMethods = map[string]builtin{
	"copy": func(c *call) any { return c.newList(plainList, c.iterate(c.self)) },
	"count": func(c *call) any {
		count, wanted := 0, c.required(0, "value")
		for _, item := range c.iterate(c.self) {
			if c.equal(item, wanted) {
				count++
			}
		}
		return count
	},
	"index": func(c *call) any {
		items := c.iterate(c.self)
		start, stop := sliceBounds(c.optional(1, "start", nil), c.optional(2, "stop", nil), 1, len(items))
		i := c.index(items[start:max(start, stop)], c.required(0, "value"))
		if i < 0 {
			fail("index finds no such item in the list")
		}
		return start + i
	},
}

// index returns the position of v among items, or -1.
func (r *renderer) index(items []any, v any) int {
	return slices.IndexFunc(items, func(item any) bool { return r.equal(item, v) })
}

// listMutators are refused by transformers' sandbox, but templates that were written for llama.cpp call them.
var listMutators = map[string]builtin{
	"append": func(c *call) any { return c.splice(c.length(c.self), c.required(0, "object")) },
	"extend": func(c *call) any { return c.splice(c.length(c.self), c.iterate(c.required(0, "iterable"))...) },
	"insert": func(c *call) any {
		at, _ := sliceBounds(c.required(0, "index"), nil, 1, c.length(c.self))
		return c.splice(at, c.required(1, "object"))
	},
	"pop": func(c *call) any {
		l := c.self.(*list)
		i, ok := position(c.integer(0, "index", -1), len(l.items))
		if !ok {
			fail("pop finds no such index in the list")
		}
		item := l.items[i]
		c.escape()
		if i == 0 {
			l.items = l.items[1:]
		} else {
			l.items = c.grow(l.items[:i:i], l.items[i+1:]...)
		}
		return item
	},
}

// splice inserts items into the list whose method is called.
func (c *call) splice(at int, items ...any) any {
	l := c.self.(*list)
	c.escape()
	if at == len(l.items) {
		l.items = c.grow(l.items, items...)
	} else {
		l.items = c.grow(c.grow(l.items[:at:at], items...), l.items[at:]...)
	}
	return nil
}
