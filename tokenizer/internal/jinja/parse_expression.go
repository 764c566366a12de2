package jinja

import "strings"

// The functions here go from the loosest binding to the tightest.

// tuple reads one item, or several with commas and no brackets.
func (p *parser) tuple(item func() expression) expression {
	items := []expression{item()}
	if !p.at(",") {
		return items[0]
	}
	for p.accept(",") && !p.at("}}", "%}", ")") {
		items = append(items, item())
	}
	return listExpression{tuple, items}
}

func (p *parser) expression() expression {
	defer p.nest()()
	e := p.or()
	for p.accept("if") {
		c := conditional{then: e, condition: p.or(), otherwise: constant{undefined{}}}
		if p.accept("else") {
			c.otherwise = p.expression()
		}
		e = c
	}
	return e
}

func (p *parser) or() expression  { return p.chain(p.and, "or") }
func (p *parser) and() expression { return p.chain(p.not, "and") }

func (p *parser) not() expression {
	if !p.accept("not") {
		return p.comparison()
	}
	defer p.nest()()
	return unary{"not", p.not()}
}

func (p *parser) comparison() expression {
	c := comparison{first: p.sum()}
	for {
		switch {
		case p.at("==", "!=", "<", "<=", ">", ">=", "in"):
			c.rest = append(c.rest, operation{p.next().text, p.sum()})
		case p.at("not") && p.peek(1).is("in"):
			p.next()
			p.next()
			c.rest = append(c.rest, operation{"not in", p.sum()})
		case c.rest == nil:
			return c.first
		default:
			return c
		}
	}
}

func (p *parser) sum() expression           { return p.chain(p.concatenation, "+", "-") }
func (p *parser) concatenation() expression { return p.chain(p.term, "~") }
func (p *parser) term() expression          { return p.chain(p.power, "*", "/", "//", "%") }
func (p *parser) power() expression         { return p.chain(p.filtered, "**") }

// chain reads operands with any of the operators between them.
func (p *parser) chain(operand func() expression, operators ...string) expression {
	c := chain{first: operand()}
	for p.at(operators...) {
		c.rest = append(c.rest, operation{p.next().text, operand()})
	}
	if c.rest == nil {
		return c.first
	}
	return c
}

// filtered reads an operand with its filters and tests.
func (p *parser) filtered() expression {
	e := p.signed()
	for {
		switch {
		case p.accept("|"):
			e = p.filter(e)
		case p.accept("is"):
			e = p.test(e)
		case p.at("("):
			e = &callExpression{e, p.arguments()}
		default:
			return e
		}
	}
}

func (p *parser) filters(e expression) expression {
	for p.accept("|") {
		e = p.filter(e)
	}
	return e
}

func (p *parser) filter(subject expression) expression {
	e := filterExpression{subject: subject, name: p.name()}
	if p.at("(") {
		e.arguments = p.arguments()
	}
	return e
}

func (p *parser) test(subject expression) expression {
	negated := p.accept("not")
	e := testExpression{subject: subject, name: p.name()}
	switch t := p.peek(0); {
	case t.is("("):
		e.arguments = p.arguments()
	case t.is("else", "or", "and"):
	case t.kind == nameToken || t.kind == literalToken || t.is("[", "{"): // one argument needs no brackets
		e.arguments = []argument{{value: p.postfix(p.primary())}}
	}
	if negated {
		return unary{"not", e}
	}
	return e
}

func (p *parser) signed() expression {
	if !p.at("-", "+") {
		return p.postfix(p.primary())
	}
	defer p.nest()()
	return unary{p.next().text, p.signed()}
}

func (p *parser) postfix(e expression) expression {
	for {
		switch {
		case p.at(".") && p.peek(1).kind == literalToken:
			p.next()
			e = indexExpression{e, constant{p.next().value}}
		case p.accept("."):
			e = attributeExpression{e, p.name()}
		case p.accept("["):
			e = p.subscript(e)
			p.expect("]")
		case p.at("("):
			e = &callExpression{e, p.arguments()}
		default:
			return e
		}
	}
}

func (p *parser) subscript(owner expression) expression {
	bound := func() expression {
		if p.at(":", "]") {
			return constant{nil}
		}
		return p.expression()
	}
	start := bound()
	if !p.accept(":") {
		return indexExpression{owner, start}
	}
	stop := bound()
	p.accept(":")
	return sliceExpression{owner, start, stop, bound()}
}

func (p *parser) arguments() (arguments []argument) {
	p.expect("(")
	p.separated(")", func() {
		var name string
		if p.at("*", "**") {
			name = p.next().text
		} else if p.peek(1).is("=") {
			name = p.name()
			p.next()
		}
		arguments = append(arguments, argument{name, p.expression()})
	})
	return arguments
}

var keywords = map[string]any{"true": true, "True": true, "false": false, "False": false, "none": nil, "None": nil}

func (p *parser) primary() expression {
	switch t := p.peek(0); {
	case t.kind == literalToken:
		return p.literal()
	case t.kind == nameToken:
		if value, ok := keywords[t.text]; ok {
			p.next()
			return constant{value}
		}
		return p.variable()
	case p.accept("("):
		var e expression = listExpression{kind: tuple}
		if !p.at(")") {
			e = p.tuple(p.expression)
		}
		p.expect(")")
		return e
	case p.accept("["):
		var e listExpression
		p.separated("]", func() { e.items = append(e.items, p.expression()) })
		return e
	case p.accept("{"):
		var e dictExpression
		p.separated("}", func() {
			key := p.expression()
			p.expect(":")
			e = append(e, [2]expression{key, p.expression()})
		})
		return e
	}
	p.unexpected("an expression")
	return nil
}

// literal reads a number, or strings that follow one another.
func (p *parser) literal() expression {
	var joined strings.Builder
	if _, ok := p.peek(0).value.(string); !ok {
		return constant{p.next().value}
	}
	for {
		s, ok := p.peek(0).value.(string)
		if !ok {
			return constant{joined.String()}
		}
		joined.WriteString(s)
		p.next()
	}
}

func (p *parser) variable() variable {
	name := p.name()
	p.names[name] = true
	if p.macro != nil {
		p.macro.takesRest = p.macro.takesRest || name == "varargs"
		p.macro.takesKeywords = p.macro.takesKeywords || name == "kwargs"
	}
	return variable(name)
}
