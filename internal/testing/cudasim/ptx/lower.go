package ptx

import (
	"slices"
	"strings"
)

// kernel is an entry in the flat form.
type kernel struct {
	entry   *function
	code    []instruction
	regions []*variable // in shared, local and param space; the first is the parameter

	module  *module
	globals *globals
	calls   []call // those being inlined
	line    int    // the one being lowered
}

type instruction struct {
	line     int
	opcode   string
	operands []value
	written  int    // how many of the operands, from the first
	offset   int64  // of the address
	target   *label // of a branch
}

type call struct {
	callee *function
	end    *label
}

func lower(m *module, entry *function, used *globals) *kernel {
	if len(entry.params) != 1 {
		fail(entry.line, "%s has %d parameters, and only kernels with one are simulated", entry.name, len(entry.params))
	}
	k := &kernel{entry: entry, module: m, globals: used, regions: slices.Clone(entry.params)}
	s := newScope(&scope{variables: m.variables})
	s.variables[entry.params[0].name] = entry.params[0]
	k.block(s, entry.body)
	k.emit("exit", 0)
	return k
}

func (k *kernel) emit(opcode string, written int, operands ...value) {
	k.code = append(k.code, instruction{line: k.line, opcode: opcode, operands: operands, written: written})
}

// branch emits bra, or bra.if or bra.unless with a predicate.
func (k *kernel) branch(opcode string, target *label, predicate ...value) {
	k.code = append(k.code, instruction{line: k.line, opcode: opcode, operands: predicate, target: target})
}

func (k *kernel) block(outer *scope, block []statement) {
	s := newScope(outer)
	for _, st := range block {
		if st.label != "" {
			s.labels[st.label] = new(label)
		}
	}
	for _, st := range block {
		k.line = st.line
		switch {
		case st.label != "":
			s.labels[st.label].at = len(k.code)
		case st.block != nil:
			k.block(s, st.block)
		case st.guard != nil:
			k.guarded(s, st)
		case st.opcode != "":
			k.statement(s, st)
		}
		for _, v := range st.declared {
			if v.space == "param" {
				s.arguments[v.name] = argument{}
			} else {
				s.variables[v.name] = v
			}
		}
	}
}

// guarded lowers "@p instruction". Only branches keep a predicate: any other instruction is jumped over.
func (k *kernel) guarded(s *scope, st statement) {
	predicate, when, otherwise := k.resolve(s, st.guard.name), "bra.if", "bra.unless"
	if st.guard.negated {
		when, otherwise = otherwise, when
	}
	if isBranch(st) {
		k.branch(when, s.label(k.line, st.operands[0].name), predicate)
		return
	}
	after := new(label)
	k.branch(otherwise, after, predicate)
	k.statement(s, st)
	after.at = len(k.code)
}

func isBranch(st statement) bool {
	return strings.TrimSuffix(st.opcode, ".uni") == "bra" && len(st.operands) == 1
}

func (k *kernel) statement(s *scope, st statement) {
	switch opcode := strings.TrimSuffix(st.opcode, ".uni"); {
	case isBranch(st):
		k.branch("bra", s.label(k.line, st.operands[0].name))
	case opcode == "ret" && len(k.calls) > 0:
		k.branch("bra", k.calls[len(k.calls)-1].end)
	case opcode == "ret":
		k.emit("exit", 0)
	case opcode == "call":
		k.inline(s, st.operands)
	default:
		k.instruction(s, st.opcode, st.operands)
	}
}

// inline lowers "call (results), name, (arguments)", in which either list may be absent.
func (k *kernel) inline(s *scope, operands []operand) {
	at := slices.IndexFunc(operands, func(o operand) bool { return o.name != "" })
	if at < 0 || k.module.functions[operands[at].name] == nil {
		fail(k.line, "only calls to the module's own functions are simulated")
	}
	c := call{k.module.functions[operands[at].name], new(label)}
	if slices.ContainsFunc(k.calls, func(outer call) bool { return outer.callee == c.callee }) {
		fail(k.line, "%s is recursive, which is not simulated", c.callee.name)
	}
	var actual []operand
	for _, o := range operands {
		actual = append(actual, o.list...)
	}
	formal := slices.Concat(c.callee.results, c.callee.params)
	if len(actual) != len(formal) {
		fail(k.line, "the call does not match the parameters of %s", c.callee.name)
	}
	inner := newScope(&scope{variables: k.module.variables})
	for i, v := range formal {
		inner.arguments[v.name] = s.argument(actual[i].name)
	}
	k.calls = append(k.calls, c)
	k.block(inner, c.callee.body)
	k.calls = k.calls[:len(k.calls)-1]
	c.end.at = len(k.code)
}
