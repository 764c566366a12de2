package jinja

// An expression has a value. Evaluate it with [renderer.eval], which counts it.
type expression interface{ eval(*renderer) any }

type constant struct{ value any }

func (e constant) eval(*renderer) any { return e.value }

type variable string

func (name variable) eval(r *renderer) any { return r.lookup(string(name)) }

type listExpression struct {
	kind  listKind
	items []expression
}

func (e listExpression) eval(r *renderer) any {
	l := r.makeList(e.kind, len(e.items))
	for i, item := range e.items {
		l.items[i] = r.eval(item)
	}
	return l
}

type dictExpression [][2]expression

func (e dictExpression) eval(r *renderer) any {
	d := r.newDict()
	for _, pair := range e {
		r.put(d, r.eval(pair[0]), r.eval(pair[1]))
	}
	return d
}

// captured is the text of the block inside {% set %} or {% filter %}.
type captured struct{ body block }

func (e *captured) eval(r *renderer) any {
	return r.capture(func() {
		r.within(r.scope, func() { r.run(e.body) })
	})
}

type conditional struct{ then, condition, otherwise expression }

func (e conditional) eval(r *renderer) any {
	if r.holds(e.condition) {
		return r.eval(e.then)
	}
	return r.eval(e.otherwise)
}

type unary struct {
	operator string
	operand  expression
}

func (e unary) eval(r *renderer) any {
	switch v := r.eval(e.operand); e.operator {
	case "not":
		return !truth(v)
	case "-":
		return arithmetic("*", -1, v)
	default:
		return arithmetic("*", 1, v)
	}
}

type operation struct {
	operator string
	operand  expression
}

// A chain is a run of operators that bind equally, and so apply from the left.
type chain struct {
	first expression
	rest  []operation
}

func (e chain) eval(r *renderer) any {
	v := r.eval(e.first)
	for _, next := range e.rest {
		switch {
		case next.operator != "and" && next.operator != "or":
			v = r.operate(next.operator, v, r.eval(next.operand))
		case truth(v) == (next.operator == "or"):
			return v
		default:
			v = r.eval(next.operand)
		}
	}
	return v
}

// A comparison such as a < b < c holds if each of its links does.
type comparison chain

func (e comparison) eval(r *renderer) any {
	left := r.eval(e.first)
	for _, next := range e.rest {
		right := r.eval(next.operand)
		if !r.compare(next.operator, left, right) {
			return false
		}
		left = right
	}
	return true
}

type attributeExpression struct {
	owner expression
	name  string
}

func (e attributeExpression) eval(r *renderer) any { return r.dotted(r.eval(e.owner), e.name) }

type indexExpression struct{ owner, key expression }

func (e indexExpression) eval(r *renderer) any { return r.subscript(r.eval(e.owner), r.eval(e.key)) }

type sliceExpression struct{ owner, start, stop, step expression }

func (e sliceExpression) eval(r *renderer) any {
	return r.slice(r.eval(e.owner), r.eval(e.start), r.eval(e.stop), r.eval(e.step))
}

type filterExpression struct {
	subject   expression
	name      string
	arguments []argument
}

func (e filterExpression) eval(r *renderer) any {
	subject := r.eval(e.subject)
	return r.prepare(e.arguments).filter(e.name, subject)
}

type testExpression filterExpression

func (e testExpression) eval(r *renderer) any {
	subject := r.eval(e.subject)
	return r.prepare(e.arguments).test(e.name, subject)
}

type callExpression struct {
	callee    expression
	arguments []argument
}

func (e *callExpression) eval(r *renderer) any {
	var callee any
	if method, ok := e.callee.(attributeExpression); ok {
		callee = r.method(r.eval(method.owner), method.name)
	} else {
		callee = r.eval(e.callee)
	}
	return r.prepare(e.arguments).invoke(callee)
}
