package jinja

// A statement is a tag, or the text between two.
type statement interface{ run(*renderer) }

type block []located

type located struct {
	statement
	line int
}

type textStatement string

func (s textStatement) run(r *renderer) { r.write(string(s)) }

type printStatement struct{ value expression }

func (s printStatement) run(r *renderer) {
	start := r.mark()
	if v := r.eval(s.value); r.jump == noJump {
		r.write(r.str(v))
	}
	r.release(start)
}

type ifStatement struct {
	branches  []branch
	otherwise block
}

type branch struct {
	line      int
	condition expression
	body      block
}

func (s ifStatement) run(r *renderer) {
	for _, b := range s.branches {
		r.line = b.line
		if r.holds(b.condition) {
			r.run(b.body)
			return
		}
	}
	r.run(s.otherwise)
}

func (r *renderer) holds(condition expression) bool {
	defer r.release(r.mark())
	return truth(r.eval(condition))
}

type setStatement struct {
	target target
	value  expression
}

func (s setStatement) run(r *renderer) {
	if v := r.eval(s.value); r.jump == noJump {
		s.target.assign(r, v)
	}
}

type withStatement struct {
	bindings []setStatement
	body     block
}

func (s withStatement) run(r *renderer) {
	r.reserve(len(s.bindings) * itemSize)
	values := make([]any, len(s.bindings))
	for i, b := range s.bindings {
		values[i] = r.eval(b.value)
	}
	r.within(r.scope, func() {
		for i, b := range s.bindings {
			b.target.assign(r, values[i])
		}
		r.run(s.body)
	})
}

type jump int

const (
	noJump jump = iota
	breakLoop
	continueLoop
)

func (j jump) run(r *renderer) { r.jump = j }

// A target is what set, for and with assign to.
type target interface{ assign(r *renderer, v any) }

func (name variable) assign(r *renderer, v any) { r.define(string(name), v) }

func (e attributeExpression) assign(r *renderer, v any) {
	ns, ok := r.eval(e.owner).(namespace)
	if !ok {
		fail("cannot set the attribute %.40q of anything but a namespace", e.name)
	}
	r.store(ns.dict, e.name, v)
}

type unpacking []target

func (targets unpacking) assign(r *renderer, v any) {
	items := r.iterate(v)
	if len(items) != len(targets) {
		fail("cannot unpack %d values into %d names", len(items), len(targets))
	}
	for i, to := range targets {
		to.assign(r, items[i])
	}
}
