package jinja

import (
	"slices"
	"strconv"
	"strings"
)

func toList(c *call) any { return c.newList(plainList, c.iterate(c.self)) }

func items(c *call) any {
	if is[undefined](c.self) {
		return c.newList(generator, nil)
	}
	return c.newList(generator, c.view(mapping(c.self), itemsView).items)
}

func first(c *call) any {
	if _, ok := asString(c.self); ok {
		return c.subscript(c.self, 0)
	}
	items := c.iterate(c.self)
	if len(items) == 0 {
		return undefined{}
	}
	if l, ok := c.self.(*list); ok && l.kind == generator {
		l.items = items[1:]
	}
	return items[0]
}

func last(c *call) any {
	if _, ok := asString(c.self); ok {
		return c.subscript(c.self, -1)
	}
	return c.subscript(toList(c), -1)
}

func reverse(c *call) any {
	if _, ok := asString(c.self); ok {
		return c.slice(c.self, nil, nil, -1)
	}
	kind := generator
	if l, ok := c.self.(*list); ok && l.kind == generator {
		kind = plainList
	}
	items := c.grow(nil, c.iterate(c.self)...)
	slices.Reverse(items)
	return c.newList(kind, items)
}

// follow returns the part of an item that a filter's argument "attribute" names: a key, an index, or a path such as
// "function.name". None names the whole. Unless it is none, the fallback stands in for what is undefined.
func (r *renderer) follow(item, path, fallback any) any {
	step := func(key any) {
		r.spend(1)
		item = r.subscript(item, key)
		if fallback != nil && is[undefined](item) {
			item = fallback
		}
	}
	if _, ok := asString(path); !ok {
		r.spend(1)
		if path != nil {
			step(path)
		}
		return item
	}
	for part := range strings.SplitSeq(r.text(path), ".") {
		if part == "" || strings.Trim(part, "0123456789") != "" {
			step(part)
		} else {
			index, _ := strconv.Atoi(part) // One that is too large is out of range.
			step(index)
		}
	}
	return item
}

func join(c *call) any {
	separator, path := c.str(c.optional(0, "d", "")), c.optional(1, "attribute", nil)
	items := c.iterate(c.self)
	return c.capture(func() {
		for i, item := range items {
			if i > 0 {
				c.write(separator)
			}
			c.write(c.str(c.follow(item, path, nil)))
		}
	})
}

func sum(c *call) any {
	total, path := c.optional(1, "start", 0), c.optional(0, "attribute", nil)
	for _, item := range c.iterate(c.self) {
		total = c.operate("+", total, c.follow(item, path, nil))
	}
	return total
}

func batch(c *call) any {
	size, fill := integer(c.required(0, "linecount")), c.optional(1, "fill_with", nil)
	if size < 1 {
		fail("batch needs a size of at least 1")
	}
	var rows []any
	for row := range slices.Chunk(c.iterate(c.self), size) {
		if fill != nil && len(row) < size {
			padding, _ := c.repeat(c.newList(plainList, []any{fill}), size-len(row))
			row = c.grow(row, c.iterate(padding)...)
		}
		rows = c.grow(rows, c.newList(plainList, row))
	}
	return c.newList(generator, rows)
}

// columns is the filter slice, which cuts a list into a given number of parts.
func columns(c *call) any {
	count, fill := integer(c.required(0, "slices")), c.optional(1, "fill_with", nil)
	if count < 1 {
		fail("slice needs a count of at least 1")
	}
	items, parts := c.iterate(c.self), c.makeList(generator, count)
	size, longer := len(items)/count, len(items)%count
	for i := range count {
		part := slices.Clip(items[i*size+min(i, longer) : (i+1)*size+min(i+1, longer)])
		if fill != nil && i >= longer {
			part = c.grow(part, fill)
		}
		parts.items[i] = c.newList(plainList, part)
	}
	return parts
}

// shift takes the first positional argument out of the call.
func (c *call) shift(name string) any {
	if len(c.positional) == 0 {
		fail("%s lacks its argument %q", c.name, name)
	}
	v := c.positional[0]
	c.positional = c.positional[1:]
	return v
}

func mapItems(c *call) any {
	if !truth(c.self) {
		return c.newList(generator, nil)
	}
	var convert func(item any) any
	if len(c.positional) == 0 {
		path, fallback := c.required(0, "attribute"), c.optional(0, "default", nil)
		convert = func(item any) any { return c.follow(item, path, fallback) }
	} else {
		name := c.text(c.shift("filter"))
		convert = func(item any) any { return c.on(nil).filter(name, item) }
	}
	items := c.iterate(c.self)
	converted := c.makeList(generator, len(items))
	for i, item := range items {
		converted.items[i] = convert(item)
	}
	return converted
}

// selecting returns the filter that keeps the items for which a test, of them or of an attribute, gives wanted.
func selecting(wanted, byAttribute bool) builtin {
	return func(c *call) any {
		if !truth(c.self) {
			return c.newList(generator, nil)
		}
		var path any
		if byAttribute {
			path = c.shift("attribute")
		}
		passes := truth
		if len(c.positional) > 0 {
			name := c.text(c.shift("test"))
			passes = func(v any) bool { return c.test(name, v) }
		}
		var kept []any
		for _, item := range c.iterate(c.self) {
			if passes(c.follow(item, path, nil)) == wanted {
				kept = c.grow(kept, item)
			}
		}
		return c.newList(generator, kept)
	}
}
