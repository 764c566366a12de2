package jinja

type forStatement struct {
	target          target
	items, filter   expression // the filter may be nil
	recursive       bool
	body, otherwise block
}

func (s *forStatement) run(r *renderer) {
	start := r.mark()
	s.over(r, r.eval(s.items), r.scope, 0)
	r.release(start)
}

// over runs the loop over the items of v.
func (s *forStatement) over(r *renderer, v any, outer *scope, depth int) {
	l := &loop{statement: s, outer: outer, depth: depth, items: r.iterate(v)}
	r.reserve(2 * objectSize)
	if s.filter != nil {
		r.reserve(len(l.items) * itemSize)
		l.items, l.untested = nil, l.items
	}
	completed := false
	for ; l.has(r, l.index); l.index++ {
		r.within(outer, func() {
			s.target.assign(r, l.items[l.index])
			r.define("loop", l)
			r.run(s.body)
		})
		jump := r.jump
		r.jump, completed = noJump, completed || jump == noJump
		if jump == breakLoop {
			break
		}
	}
	if !completed { // In Jinja, a turn that ends in a jump does not count.
		r.within(outer, func() { r.run(s.otherwise) })
	}
}

// A loop is the value of the variable "loop".
type loop struct {
	statement    *forStatement
	outer        *scope
	index, depth int
	items        []any
	untested     []any // A filter may read what the body sets, so it sees each item as late as it can.
	previous     any   // the arguments of the latest call of changed
}

// has reports whether the loop has an item at index i.
func (l *loop) has(r *renderer, i int) bool {
	for i >= len(l.items) && len(l.untested) > 0 {
		item := l.untested[0]
		l.untested = l.untested[1:]
		r.within(l.outer, func() {
			l.statement.target.assign(r, item)
			if r.holds(l.statement.filter) {
				l.items = append(l.items, item)
			}
		})
	}
	return i >= 0 && i < len(l.items)
}

func (l *loop) length(r *renderer) int {
	l.has(r, len(l.items)+len(l.untested))
	return len(l.items)
}

func (l *loop) attribute(r *renderer, name string) any {
	switch name {
	case "index":
		return l.index + 1
	case "index0":
		return l.index
	case "revindex":
		return l.length(r) - l.index
	case "revindex0":
		return l.length(r) - l.index - 1
	case "length":
		return l.length(r)
	case "first":
		return l.index == 0
	case "last":
		return !l.has(r, l.index+1)
	case "depth":
		return l.depth + 1
	case "depth0":
		return l.depth
	case "previtem":
		if l.has(r, l.index-1) {
			return l.items[l.index-1]
		}
	case "nextitem":
		if l.has(r, l.index+1) {
			return l.items[l.index+1]
		}
	case "cycle":
		return &function{name: name, run: l.cycle}
	case "changed":
		return &function{name: name, run: l.changed}
	}
	return undefined{name}
}

func (l *loop) cycle(c *call) any {
	c.required(0, "values")
	return c.positional[l.index%len(c.positional)]
}

func (l *loop) changed(c *call) any {
	current := c.newList(tuple, c.positional)
	changed := !c.equal(current, l.previous)
	c.escape()
	l.previous = current
	return changed
}

// recurse is a call of the loop itself.
func (l *loop) recurse(c *call) any {
	if !l.statement.recursive {
		fail("a loop that calls itself must be marked recursive")
	}
	return c.capture(func() { l.statement.over(c.renderer, c.required(0, "items"), l.outer, l.depth+1) })
}
