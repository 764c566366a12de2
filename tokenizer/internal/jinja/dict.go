package jinja

import (
	"math"
	"slices"
)

// A dict keeps its keys in the order in which they came.
type dict struct {
	entries []entry
	index   map[any]int // from hashKey to position; nil while the keys are a few strings
}

type entry struct{ key, value any }

const maxUnindexed = 8

func (r *renderer) newDict() *dict {
	r.reserve(objectSize)
	return new(dict)
}

// hashKey returns a comparable value that is the same for keys that Python takes to be equal.
func (r *renderer) hashKey(key any) any {
	switch k := key.(type) {
	case string:
		r.scan(k)
	case joined, markup:
		return r.text(k)
	case bigInt:
		r.scan(string(k))
	case bool:
		return integer(k)
	case float64:
		if k == math.Trunc(k) && math.Abs(k) < math.MaxInt {
			return int(k)
		}
	case undefined:
		return undefined{}
	case *list:
		if k.kind != tuple {
			fail("%s cannot be a key", describe(key))
		}
		return bigInt(r.repr(k)) // No integer is spelled so.
	case *dict:
		fail("%s cannot be a key", describe(key))
	}
	return key
}

// find returns the position of a hash key, or -1.
func (d *dict) find(hashed any) int {
	if d.index == nil {
		return slices.IndexFunc(d.entries, func(e entry) bool { return e.key == hashed })
	}
	if i, ok := d.index[hashed]; ok {
		return i
	}
	return -1
}

func (r *renderer) get(d *dict, key any) (any, bool) {
	if i := d.find(r.hashKey(key)); i >= 0 {
		return d.entries[i].value, true
	}
	return nil, false
}

// put sets an entry of a dict that is being made.
func (r *renderer) put(d *dict, key, value any) {
	hashed := r.hashKey(key)
	if i := d.find(hashed); i >= 0 {
		d.entries[i].value = value
		return
	}
	r.reserve(entrySize)
	if d.index == nil && (len(d.entries) == maxUnindexed || !is[string](key)) {
		r.reserve(4 * entrySize)
		d.index = make(map[any]int, cap(d.entries))
		for i, e := range d.entries {
			d.index[e.key] = i
		}
	}
	if d.index != nil {
		d.index[hashed] = len(d.entries)
	}
	d.entries = append(d.entries, entry{key, value})
}

// store sets an entry of a dict that may be older than the scope.
func (r *renderer) store(d *dict, key, value any) {
	size := len(d.entries)
	r.put(d, key, r.keep(value))
	if len(d.entries) > size {
		r.escape()
	}
}

// view returns the keys, the values or the pairs of both.
func (r *renderer) view(d *dict, kind listKind) *list {
	l := r.makeList(kind, len(d.entries))
	for i, e := range d.entries {
		switch kind {
		case keysView:
			l.items[i] = e.key
		case valuesView:
			l.items[i] = e.value
		default:
			l.items[i] = r.pair(e.key, e.value)
		}
	}
	return l
}

// collect returns a dict of a call's arguments, as Python's dict does: a mapping or pairs, and then keywords.
func (c *call) collect() *dict {
	d := c.newDict()
	if len(c.positional) > 0 {
		pairs := c.positional[0]
		if source, ok := pairs.(*dict); ok {
			pairs = c.view(source, itemsView)
		}
		for _, item := range c.iterate(pairs) {
			pair := c.iterate(item)
			if len(pair) != 2 {
				fail("%s needs pairs, not sequences of %d", c.name, len(pair))
			}
			c.put(d, pair[0], pair[1])
		}
	}
	for _, e := range c.named.entries {
		c.put(d, e.key, e.value)
	}
	return d
}

// fromKeys is dict.fromkeys.
func fromKeys(c *call) any {
	d, value := c.newDict(), c.optional(1, "value", nil)
	for _, key := range c.iterate(c.required(0, "iterable")) {
		c.spend(1)
		c.put(d, key, value)
	}
	return d
}

// without returns a copy of d, less the entry at position i, if there is one.
func (r *renderer) without(d *dict, i int) *dict {
	rest := r.newDict()
	for j, e := range d.entries {
		if j != i {
			r.put(rest, e.key, e.value)
		}
	}
	return rest
}

var dictMethods = map[string]builtin{
	"keys":   func(c *call) any { return c.view(mapping(c.self), keysView) },
	"values": func(c *call) any { return c.view(mapping(c.self), valuesView) },
	"items":  func(c *call) any { return c.view(mapping(c.self), itemsView) },
	"copy":   func(c *call) any { return c.without(mapping(c.self), -1) },
	"get": func(c *call) any {
		if v, ok := c.get(mapping(c.self), c.required(0, "key")); ok {
			return v
		}
		return c.optional(1, "default", nil)
	},
}

// dictMutators are to dicts what listMutators are to lists.
var dictMutators = map[string]builtin{
	"update": func(c *call) any {
		for _, e := range c.collect().entries {
			c.store(mapping(c.self), e.key, e.value)
		}
		return nil
	},
	"pop": func(c *call) any {
		d := mapping(c.self)
		i := d.find(c.hashKey(c.required(0, "key")))
		if i < 0 {
			return c.required(1, "default")
		}
		value := d.entries[i].value
		c.escape()
		*d = *c.without(d, i)
		return value
	},
}
