package regex

import (
	"encoding/binary"
	"slices"
)

// A term is a condition on the rest of a text: a Boolean formula over a program's instructions. Equal formulas have one
// number, so terms serve as the states of a deterministic automaton.
type term int32

const (
	never term = iota
	always
	nothingLeft
)

type formula struct {
	connective connective
	operands   []term
	at         int  // of a character: its instruction
	acceptsEnd bool // it holds if no text is left
}

type connective uint8

const (
	constant connective = iota
	character
	or
	and
	not
)

// A past is what an assertion may ask about the text so far.
type past uint8

const (
	afterOther past = iota
	afterWord
	afterNothing
)

type terms struct {
	*program
	formulas []formula
	numbers  map[string]term
	closures map[[2]int]term // by instruction and past
	entered  map[int]bool    // the assertions that are being followed
	key      []byte
}

func newTerms(p *program) *terms {
	return &terms{
		program: p, formulas: []formula{never: {}, always: {acceptsEnd: true}, nothingLeft: {acceptsEnd: true}},
		numbers: map[string]term{}, closures: map[[2]int]term{}, entered: map[int]bool{},
	}
}

func (t *terms) intern(f formula) term {
	t.key = binary.AppendUvarint(append(t.key[:0], byte(f.connective)), uint64(f.at))
	for _, operand := range f.operands {
		t.key = binary.AppendUvarint(t.key, uint64(operand))
	}
	n, known := t.numbers[string(t.key)]
	if !known {
		t.spend(4)
		n = term(len(t.formulas))
		t.numbers[string(t.key)], t.formulas = n, append(t.formulas, f)
	}
	return n
}

func (t *terms) not(x term) term {
	switch f := &t.formulas[x]; {
	case x == never || x == always:
		return always - x
	case f.connective == not:
		return f.operands[0]
	default:
		return t.intern(formula{connective: not, operands: []term{x}, acceptsEnd: !f.acceptsEnd})
	}
}

// join returns the terms joined by and or by or, in a form that ignores order, grouping and repetition.
func (t *terms) join(c connective, operands ...term) term {
	neutral, decisive := never, always
	if c == and {
		neutral, decisive = always, never
	}
	var flat []term
	for _, x := range operands {
		switch f := &t.formulas[x]; {
		case x == decisive:
			return x
		case f.connective == c:
			flat = append(flat, f.operands...)
		case x != neutral:
			flat = append(flat, x)
		}
	}
	t.spend(len(flat))
	slices.Sort(flat)
	switch flat = slices.Compact(flat); len(flat) {
	case 0:
		return neutral
	case 1:
		return flat[0]
	}
	decided := slices.ContainsFunc(flat, func(x term) bool { return t.formulas[x].acceptsEnd == (c == or) })
	return t.intern(formula{connective: c, operands: flat, acceptsEnd: decided == (c == or)})
}

// from returns the condition that the program matches from an instruction on.
func (t *terms) from(start int, before past) term {
	x, known := t.closures[[2]int{start, int(before)}]
	if !known {
		x = t.follow(start, before)
		t.closures[[2]int{start, int(before)}] = x
	}
	return x
}

func (t *terms) follow(start int, before past) term {
	var ways []term
	seen := map[int]bool{failed: true}
	for stack := []int{start}; len(stack) > 0 && t.spend(2); {
		at := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; seen[at] || t.entered[at] { // A loop that reads nothing adds nothing.
			continue
		}
		seen[at] = true
		switch in := t.instructions[at]; {
		case at == matched:
			return always
		case in.op == oneOf:
			ways = append(ways, t.intern(formula{connective: character, at: at}))
		case in.op == choice:
			stack = append(stack, in.next, in.other)
		case in.op != atStart:
			t.entered[at] = true
			ways = append(ways, t.join(and, t.assertion(in, before), t.follow(in.next, before)))
			delete(t.entered, at)
		case before == afterNothing:
			stack = append(stack, in.next)
		}
	}
	return t.join(or, ways...)
}

func (t *terms) assertion(in instruction, before past) term {
	if in.op == atEnd {
		return nothingLeft
	}
	x := t.follow(in.other, before)
	if in.op == notAhead || in.op == atBoundary && before == afterWord || in.op == notBoundary && before != afterWord {
		return t.not(x)
	}
	return x
}

// after returns the condition on what follows a character.
func (t *terms) after(x term, c rune) term {
	f := t.formulas[x]
	switch {
	case x == always:
		return always
	case f.connective == constant || !t.spend(1):
		return never
	case f.connective == not:
		return t.not(t.after(f.operands[0], c))
	case f.connective != character:
		operands := make([]term, len(f.operands))
		for i, operand := range f.operands {
			operands[i] = t.after(operand, c)
		}
		return t.join(f.connective, operands...)
	}
	in, before := t.instructions[f.at], afterOther
	if !t.sets[in.set].has(c) {
		return never
	} else if t.hasBoundary && wordLetters.has(c) {
		before = afterWord
	}
	return t.from(in.next, before)
}
