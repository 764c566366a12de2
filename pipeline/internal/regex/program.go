package regex

import (
	"encoding/binary"
	"slices"
)

// A program is a nondeterministic automaton (Thompson, 1968), whose instructions may also look ahead.
type program struct {
	*Budget
	instructions []instruction
	sets         []set
	setNumbers   map[string]int
	hasBoundary  bool
}

// An instruction goes on at next if its op matches. Other is a choice's second way, or the start of a lookahead.
type instruction struct {
	op          op
	set         int
	next, other int
}

// Each program starts with these.
const (
	matched = iota // whatever follows
	failed
)

func (p *program) add(in instruction) int {
	if !p.spend(4) {
		return failed
	}
	p.instructions = append(p.instructions, in)
	return len(p.instructions) - 1
}

func (p *program) number(s set) int {
	var key []byte
	for _, r := range s {
		key = binary.AppendUvarint(binary.AppendUvarint(key, uint64(r.Lo)), uint64(r.Hi))
	}
	p.spend(len(s) / 16)
	n, known := p.setNumbers[string(key)]
	if !known {
		n = len(p.sets)
		p.setNumbers[string(key)], p.sets = n, append(p.sets, s)
	}
	return n
}

// search returns the start of instructions that look for a node anywhere in a text.
func (p *program) search(n *node) int {
	if !n.isAnchored() {
		n = &node{op: sequence, parts: []*node{{op: repeat, parts: []*node{{set: anyCharacter}}, hi: -1}, n}}
	}
	return p.compile(n, matched)
}

func (n *node) isAnchored() bool {
	if n.op == choice {
		return !slices.ContainsFunc(n.parts, func(part *node) bool { return !part.isAnchored() })
	}
	return n.op == atStart || n.op == sequence && len(n.parts) > 0 && n.parts[0].isAnchored()
}

// compile returns the start of the instructions for a node, which go on at next.
func (p *program) compile(n *node, next int) int {
	if !p.spend(1) {
		return failed
	}
	switch n.op {
	case oneOf:
		return p.add(instruction{set: p.number(n.set), next: next})
	case sequence:
		for _, part := range slices.Backward(n.parts) {
			next = p.compile(part, next)
		}
		return next
	case choice:
		start := failed
		for _, part := range n.parts {
			if branch := p.compile(part, next); start == failed {
				start = branch
			} else {
				start = p.add(instruction{op: choice, next: branch, other: start})
			}
		}
		return start
	case repeat:
		return p.repeat(n, next)
	case ahead, notAhead:
		return p.add(instruction{op: n.op, next: next, other: p.compile(n.parts[0], matched)})
	case atBoundary, notBoundary:
		p.hasBoundary = true
		return p.add(instruction{op: n.op, next: next, other: p.compile(&node{set: wordLetters}, matched)})
	}
	return p.add(instruction{op: n.op, next: next})
}

func (p *program) repeat(n *node, next int) int {
	start := next
	if n.hi < 0 {
		start = p.add(instruction{op: choice, other: next})
		body := p.compile(n.parts[0], start)
		p.instructions[start].next = body
	}
	for i := n.lo; i < n.hi && p.err == nil; i++ {
		start = p.add(instruction{op: choice, next: p.compile(n.parts[0], start), other: next})
	}
	for i := 0; i < n.lo && p.err == nil; i++ {
		start = p.compile(n.parts[0], start)
	}
	return start
}
