package jinja

import (
	"fmt"
	"slices"
	"strings"
)

// A parser turns tokens into statements and expressions, by recursive descent.
type parser struct {
	tokens  []token // those still to come; the last is endOfTemplate
	line    int
	nesting int
	inLoop  bool
	names   map[string]bool // the variables that the template reads
	macro   *macro          // the innermost that is being defined
}

func (p *parser) peek(n int) token { return p.tokens[min(n, len(p.tokens)-1)] }

func (p *parser) next() token {
	t := p.tokens[0]
	p.line = t.line
	if t.kind != endOfTemplate {
		p.tokens = p.tokens[1:]
	}
	return t
}

// is reports whether the token is one of the given symbols or keywords.
func (t token) is(words ...string) bool {
	return (t.kind == symbolToken || t.kind == nameToken) && slices.Contains(words, t.text)
}

func (p *parser) at(words ...string) bool { return p.peek(0).is(words...) }

func (p *parser) accept(word string) bool {
	found := p.at(word)
	if found {
		p.next()
	}
	return found
}

func (p *parser) expect(word string) {
	if !p.accept(word) {
		p.unexpected(fmt.Sprintf("%q", word))
	}
}

func (p *parser) unexpected(wanted string) {
	fail("expected %s, not %.40q", wanted, p.next().text)
}

func (p *parser) name() string {
	if p.peek(0).kind != nameToken {
		p.unexpected("a name")
	}
	return p.next().text
}

// nest enters a level of the grammar, and returns the function that leaves it.
func (p *parser) nest() (leave func()) {
	p.nesting++
	if p.nesting > maxNesting {
		fail("%w: tags and brackets are nested more than %d deep", ErrLimit, maxNesting)
	}
	return func() { p.nesting-- }
}

// separated calls item for each of a list of items with commas, and takes the symbol that closes the list.
func (p *parser) separated(closing string, item func()) {
	for !p.at(closing) {
		item()
		if !p.accept(",") {
			break
		}
	}
	p.expect(closing)
}

// block reads statements up to a tag with one of the given names, which it returns, or else to the template's end.
func (p *parser) block(ends ...string) (body block, end string) {
	for {
		t := p.next()
		var s statement
		switch {
		case t.kind == endOfTemplate && len(ends) > 0:
			fail("the template ends without {%% %s %%}", ends[len(ends)-1])
		case t.kind == endOfTemplate:
			return body, ""
		case t.kind == textToken:
			s = textStatement(t.text)
		case t.is("{{"):
			s = printStatement{p.tuple(p.expression)}
			p.expect("}}")
		case p.at(ends...):
			return body, p.name()
		default:
			s = p.statement()
			p.expect("%}")
		}
		body = append(body, located{s, t.line})
	}
}

// body ends the current tag, and reads the block inside it.
func (p *parser) body(ends ...string) (block, string) {
	defer p.nest()()
	p.accept(":")
	p.expect("%}")
	return p.block(ends...)
}

func (p *parser) statement() statement {
	switch tag := p.name(); tag {
	case "if":
		return p.ifStatement()
	case "for":
		return p.forStatement()
	case "set":
		return p.setStatement()
	case "with":
		return p.withStatement()
	case "macro":
		m := &macro{name: p.name()}
		p.parameters(m)
		return setStatement{variable(m.name), p.macroBody(m, "endmacro")}
	case "call":
		return p.callStatement()
	case "filter":
		text := new(captured)
		filtered := p.filters(p.filter(text))
		text.body, _ = p.body("endfilter")
		return printStatement{filtered}
	case "generation": // It marks the assistant's text, for training.
		body, _ := p.body("endgeneration")
		return withStatement{body: body}
	case "print":
		return printStatement{p.expression()}
	case "break", "continue":
		if !p.inLoop {
			fail("%s is outside a loop", tag)
		}
		return map[string]jump{"break": breakLoop, "continue": continueLoop}[tag]
	default:
		if strings.HasPrefix(tag, "end") || tag == "else" || tag == "elif" {
			fail("{%% %.40s %%} is out of place", tag)
		}
		unsupported("the tag %.40q", tag)
		return nil
	}
}

func (p *parser) ifStatement() statement {
	var s ifStatement
	end := "elif"
	for end == "elif" {
		b := branch{line: p.line, condition: p.tuple(p.or)}
		b.body, end = p.body("elif", "else", "endif")
		s.branches = append(s.branches, b)
	}
	if end == "else" {
		s.otherwise, _ = p.body("endif")
	}
	return s
}

func (p *parser) forStatement() statement {
	s := &forStatement{target: p.target()}
	p.expect("in")
	s.items = p.tuple(p.or)
	if p.accept("if") {
		s.filter = p.expression()
	}
	s.recursive = p.accept("recursive")
	outer, end := p.inLoop, ""
	p.inLoop = true
	s.body, end = p.body("else", "endfor")
	p.inLoop = outer
	if end == "else" {
		s.otherwise, _ = p.body("endfor")
	}
	return s
}

func (p *parser) setStatement() statement {
	s := setStatement{target: p.target()}
	if p.accept("=") {
		s.value = p.tuple(p.expression)
		return s
	}
	text := new(captured)
	s.value = p.filters(text)
	text.body, _ = p.body("endset")
	return s
}

func (p *parser) withStatement() statement {
	var s withStatement
	for !p.at("%}") {
		if len(s.bindings) > 0 {
			p.expect(",")
		}
		to := p.target()
		p.expect("=")
		s.bindings = append(s.bindings, setStatement{to, p.expression()})
	}
	s.body, _ = p.body("endwith")
	return s
}

// callStatement reads {% call %}, which passes its body to a macro as the argument "caller".
func (p *parser) callStatement() statement {
	caller := &macro{name: "caller"}
	if p.at("(") {
		p.parameters(caller)
	}
	e, ok := p.expression().(*callExpression)
	if !ok {
		fail("{%% call %%} needs a call")
	}
	e.arguments = append(e.arguments, argument{name: "caller", value: p.macroBody(caller, "endcall")})
	return printStatement{e}
}

func (p *parser) parameters(m *macro) {
	p.expect("(")
	p.separated(")", func() {
		parameter := argument{name: p.name()}
		if p.accept("=") {
			parameter.value = p.expression()
		}
		m.parameters = append(m.parameters, parameter)
	})
}

func (p *parser) macroBody(m *macro, end string) *macro {
	outer, inLoop := p.macro, p.inLoop
	p.macro, p.inLoop = m, false
	m.body, _ = p.body(end)
	p.macro, p.inLoop = outer, inLoop
	if outer != nil {
		outer.takesRest, outer.takesKeywords = outer.takesRest || m.takesRest, outer.takesKeywords || m.takesKeywords
	}
	return m
}

// target reads what a value is assigned to: a name, a namespace's attribute, or several of these.
func (p *parser) target() target {
	defer p.nest()()
	var targets unpacking
	for {
		var one target
		switch {
		case p.accept("("):
			one = p.target()
			p.expect(")")
		case p.peek(1).is("."):
			owner := p.variable()
			p.next()
			one = attributeExpression{owner, p.name()}
		default:
			one = variable(p.name())
		}
		if targets == nil && !p.at(",") {
			return one
		}
		targets = append(targets, one)
		if !p.accept(",") || p.at("in", "=", ")") {
			return targets
		}
	}
}
