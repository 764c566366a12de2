package jinja

import (
	"slices"
	"strings"
	"time"
)

// A renderer is the state of one render.
type renderer struct {
	budget
	now   time.Time
	scope *scope
	out   *strings.Builder
	line  int
	jump  jump // a break or continue that is on its way to its loop
}

// A scope holds the variables of the template, of a macro's call or of one turn of a loop.
type scope struct {
	variables []binding // Few enough that a search beats a map.
	outer     *scope
}

type binding struct {
	name  string
	value any
}

func (r *renderer) find(s *scope, name string) *binding {
	r.spend(len(s.variables) * (2 + len(name)/bytesPerStep) / 16)
	for i := range slices.Backward(s.variables) {
		if s.variables[i].name == name {
			return &s.variables[i]
		}
	}
	return nil
}

func (r *renderer) lookup(name string) any {
	for s := r.scope; s != nil; s = s.outer {
		if b := r.find(s, name); b != nil {
			return b.value
		}
	}
	return undefined{name}
}

func (r *renderer) define(name string, v any) {
	if b := r.find(r.scope, name); b != nil {
		b.value = v
		return
	}
	r.reserve(entrySize)
	r.scope.variables = append(r.scope.variables, binding{name, v})
}

// within calls f in a new scope inside outer. No value may leave f, except by escaping.
func (r *renderer) within(outer *scope, f func()) {
	current, start := r.scope, r.mark()
	r.scope = &scope{outer: outer}
	f()
	r.scope = current
	r.release(start)
}

func (r *renderer) run(body block) {
	r.descend()
	for _, s := range body {
		if r.jump != noJump {
			break
		}
		r.line = s.line
		r.spend(1)
		s.run(r)
	}
	r.ascend()
}

func (r *renderer) eval(e expression) any {
	r.descend()
	v := e.eval(r)
	r.ascend()
	return v
}

func (r *renderer) write(s string) {
	r.reserve(len(s))
	r.held, r.written = r.held-len(s), r.written+len(s)
	r.out.Grow(len(s)) // by doubling, which leaves less garbage than WriteString does
	r.out.WriteString(s)
}

// capture returns what f writes, instead of adding it to the output.
func (r *renderer) capture(f func()) string {
	outer := r.out
	r.out = new(strings.Builder)
	f()
	text := r.out.String()
	r.out, r.held, r.written = outer, r.held+len(text), r.written-len(text)
	return text
}
