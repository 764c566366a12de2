package ptx

import (
	"encoding/binary"
	"strings"
)

type module struct {
	variables map[string]*variable
	functions map[string]*function
	entries   []*function
}

// function is a kernel's entry, or a function that kernels call.
type function struct {
	name            string
	line            int
	results, params []*variable
	maxThreads      int
	body            []statement
}

// variable is a register, a run of numbered registers, or an array in memory.
type variable struct {
	name, space  string
	align, width int // in bytes
	length       int // of an array, or 0 if the launch sets it
	numbered     int // how many registers are called name0, name1...
	initial      []byte
}

func (v *variable) size() int { return v.width * v.length }

// statement is a label, a declaration, a block or an instruction.
type statement struct {
	line     int
	label    string
	declared []*variable
	block    []statement
	guard    *operand
	opcode   string
	operands []operand
}

// operand is a name, a number, an address made of both, or a list: {a, b}, (a, b) or a|b.
type operand struct {
	name             string
	number           int64
	negated, address bool
	list             []operand
}

// widths gives the bytes that each type takes.
var widths = map[string]int{
	"pred": 1, "b8": 1, "u8": 1, "s8": 1,
	"b16": 2, "u16": 2, "s16": 2, "f16": 2, "bf16": 2,
	"b32": 4, "u32": 4, "s32": 4, "f32": 4, "f16x2": 4, "bf16x2": 4,
	"b64": 8, "u64": 8, "s64": 8, "f64": 8,
}

type parser struct{ scanner }

func parse(text string) *module {
	p := parser{scanner{rest: text, line: 1}}
	p.advance()
	p.expect(".version")
	p.next()
	for _, word := range []string{".target", "sm_80", ".address_size", "64"} {
		p.expect(word)
	}
	m := &module{variables: map[string]*variable{}, functions: map[string]*function{}}
	for p.token != "" {
		switch p.token {
		case ".visible", ".extern", ".weak":
			p.next()
		case ".global", ".const", ".shared":
			for _, v := range p.declaration() {
				m.variables[v.name] = v
			}
		case ".entry":
			m.entries = append(m.entries, p.function())
		case ".func":
			if f := p.function(); f.body != nil {
				m.functions[f.name] = f
			}
		default:
			fail(p.line, "unknown directive %q", p.token)
		}
	}
	return m
}

func (p *parser) function() *function {
	f := &function{line: p.line, maxThreads: 1024}
	p.next()
	f.results = p.params()
	f.name = p.next()
	f.params = p.params()
	for !p.accept(";") {
		switch line, word := p.line, p.next(); word {
		case ".maxntid":
			f.maxThreads = int(p.number())
			for p.accept(",") {
				f.maxThreads *= int(p.number())
			}
		case ".minnctapersm", ".maxnreg":
			p.number()
		case "{":
			f.body = p.block()
			return f
		default:
			fail(line, "unknown directive %q", word)
		}
	}
	return f
}

func (p *parser) params() (params []*variable) {
	if p.accept("(") {
		for !p.accept(")") {
			params = append(params, p.variable(p.variableType()))
			p.accept(",")
		}
	}
	return params
}

func (p *parser) declaration() []*variable {
	kind := p.variableType()
	declared := []*variable{p.variable(kind)}
	for p.accept(",") {
		declared = append(declared, p.variable(kind))
	}
	p.expect(";")
	return declared
}

// variableType reads such as ".shared .align 16 .b8". Constant memory is taken for global memory.
func (p *parser) variableType() variable {
	v := variable{space: strings.Replace(p.next()[1:], "const", "global", 1), length: 1}
	if p.accept(".align") {
		v.align = int(p.number())
	}
	if v.width = widths[strings.TrimPrefix(p.token, ".")]; v.width == 0 {
		fail(p.line, "unknown type %q", p.token)
	}
	p.next()
	v.align = max(v.align, v.width)
	return v
}

func (p *parser) variable(v variable) *variable {
	v.name = p.next()
	if p.accept("<") {
		v.numbered = int(p.number())
		p.expect(">")
	}
	if p.accept("[") {
		v.length = 0
		if p.atNumber() {
			v.length = int(p.number())
		}
		p.expect("]")
	}
	if p.accept("=") {
		braced := p.accept("{")
		for more := true; more; more = braced && p.accept(",") {
			bytes := binary.LittleEndian.AppendUint64(nil, uint64(p.number()))
			v.initial = append(v.initial, bytes[:v.width]...)
		}
		if braced {
			p.expect("}")
		}
	}
	return &v
}

// block reads up to the closing brace.
func (p *parser) block() []statement {
	block := []statement{}
	for !p.accept("}") {
		s := statement{line: p.line}
		switch p.token {
		case "{":
			p.next()
			s.block = p.block()
		case ".reg", ".param", ".shared", ".local":
			s.declared = p.declaration()
		case ".pragma":
			p.next()
			p.operands(";")
			continue
		default:
			p.instruction(&s)
		}
		block = append(block, s)
	}
	return block
}

// instruction reads an instruction or a label.
func (p *parser) instruction(s *statement) {
	if p.accept("@") {
		guard := p.operand()
		s.guard = &guard
	}
	if word := p.next(); p.accept(":") {
		s.label = word
	} else {
		s.opcode, s.operands = word, p.operands(";")
	}
}

func (p *parser) operands(end string) []operand {
	list := make([]operand, 0, 3)
	for !p.accept(end) {
		if len(list) > 0 {
			p.expect(",")
		}
		list = append(list, p.operand())
	}
	return list
}

func (p *parser) operand() operand {
	switch {
	case p.accept("{"):
		return operand{list: p.operands("}")}
	case p.accept("("):
		return operand{list: p.operands(")")}
	case p.accept("["):
		o := p.operand()
		o.address = true
		p.expect("]")
		return o
	case p.atNumber():
		return operand{number: p.number()}
	}
	o := operand{negated: p.accept("!")}
	o.name = p.next()
	if p.accept("+") {
		o.number = p.number()
	}
	if p.accept("|") {
		return operand{list: []operand{o, p.operand()}}
	}
	return o
}
