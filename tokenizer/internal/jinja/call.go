package jinja

import "slices"

// An argument is one in a call's brackets, or one of a macro's parameters with its default, if any. The name of a
// positional argument is empty; "*" and "**" spread a list and a dict.
type argument struct {
	name  string
	value expression
}

// A builtin is a function, method or filter that is written in Go.
type builtin func(*call) any

// A function is a value that can be called.
type function struct {
	name string
	self any // the owner of a method
	run  builtin
}

// A call holds the arguments of a function, filter or test.
type call struct {
	*renderer
	name       string
	self       any // what a method belongs to, or what a filter or test is applied to
	positional []any
	named      dict
}

// prepare evaluates the arguments of a call.
func (r *renderer) prepare(arguments []argument) *call {
	c := &call{renderer: r}
	for _, a := range arguments {
		switch v := r.eval(a.value); a.name {
		case "":
			c.positional = r.grow(c.positional, v)
		case "*":
			c.positional = r.grow(c.positional, r.iterate(v)...)
		case "**":
			for _, e := range mapping(v).entries {
				r.put(&c.named, e.key, e.value)
			}
		default:
			r.put(&c.named, a.name, v)
		}
	}
	return c
}

func (c *call) invoke(callee any) any {
	switch callee := callee.(type) {
	case *function:
		c.name, c.self = callee.name, callee.self
		return callee.run(c)
	case *loop:
		return callee.recurse(c)
	}
	fail("cannot call %s", describe(callee))
	return nil
}

// on returns a call with the same arguments, and another subject.
func (c call) on(self any) *call {
	c.self = self
	return &c
}

// given returns the argument at position i, or else the one with the name.
func (c *call) given(i int, name string) (any, bool) {
	if i < len(c.positional) {
		return c.positional[i], true
	}
	return c.get(&c.named, name)
}

func (c *call) optional(i int, name string, fallback any) any {
	if v, ok := c.given(i, name); ok {
		return v
	}
	return fallback
}

func (c *call) required(i int, name string) any {
	v, ok := c.given(i, name)
	if !ok {
		fail("%s lacks its argument %q", c.name, name)
	}
	return v
}

func (c *call) flag(i int, name string) bool { return truth(c.optional(i, name, false)) }

// integer returns an optional argument, for which none also means the fallback.
func (c *call) integer(i int, name string, fallback int) int {
	if v := c.optional(i, name, nil); v != nil {
		return integer(v)
	}
	return fallback
}

// A macro is a function that is written in the template. Evaluating it binds it to the current scope.
type macro struct {
	name                     string
	parameters               []argument
	body                     block
	takesRest, takesKeywords bool // whether the body names varargs, and kwargs
}

func (m *macro) eval(r *renderer) any {
	home := r.scope
	r.reserve(objectSize)
	return &function{name: m.name, run: func(c *call) any {
		line := r.line
		text := r.capture(func() {
			r.within(home, func() {
				m.bind(c)
				r.run(m.body)
			})
		})
		r.line = line
		return text
	}}
}

// bind defines the macro's parameters.
func (m *macro) bind(c *call) {
	var defaults []argument
	for i, p := range m.parameters {
		v, ok := c.given(i, p.name)
		if !ok {
			v = (undefined{p.name})
			if p.value != nil {
				defaults = append(defaults, p)
			}
		}
		c.define(p.name, v)
	}
	for _, p := range defaults {
		c.define(p.name, c.eval(p.value))
	}

	byPosition := min(len(c.positional), len(m.parameters))
	if rest := c.positional[byPosition:]; m.takesRest {
		c.define("varargs", c.newList(tuple, rest))
	} else if len(rest) > 0 {
		fail("the macro %.40s takes at most %d arguments", m.name, len(m.parameters))
	}
	keywords := c.newDict()
	for _, e := range c.named.entries {
		name := c.text(e.key)
		c.spend(len(m.parameters) * (1 + len(name)/bytesPerStep))
		switch {
		case slices.ContainsFunc(m.parameters[byPosition:], func(p argument) bool { return p.name == name }):
		case name == "caller":
			c.define(name, e.value)
		case m.takesKeywords:
			c.put(keywords, name, e.value)
		default:
			fail("the macro %.40s has no place for the argument %.40q", m.name, name)
		}
	}
	if m.takesKeywords {
		c.define("kwargs", keywords)
	}
}
