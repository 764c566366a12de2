package tensor

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A subscript names a dimension in an equation of [Einsum]. It is a letter, or -n for the nth last dimension of "...".
type subscript rune

func (s subscript) String() string {
	if s < 0 {
		return fmt.Sprintf("dimension %d of ...", int(s))
	}
	return string(rune(s))
}

// parseEquation returns a subscript for each dimension of each operand, and of the result.
func parseEquation(equation string, operands []*Tensor) (inputs [][]subscript, output []subscript) {
	left, right, explicit := strings.Cut(strings.ReplaceAll(equation, " ", ""), "->")
	terms := strings.Split(left, ",")
	if len(terms) != len(operands) {
		fail("Einsum", "%q is for %d operands, not %d", equation, len(terms), len(operands))
	}
	uses, widest := map[subscript]int{}, 0
	for i, text := range terms {
		term := parseTerm(equation, text)
		unnamed := operands[i].Rank() - len(term.before) - len(term.after)
		if unnamed < 0 || unnamed > 0 && !term.ellipsis {
			fail("Einsum", "%q in %q does not match shape %v", text, equation, operands[i].view.Shape)
		}
		inputs, widest = append(inputs, term.expand(unnamed)), max(widest, unnamed)
		for _, s := range inputs[i] {
			uses[s]++
		}
	}
	if !explicit {
		summed := func(s subscript) bool { return s > 0 && uses[s] > 1 }
		return inputs, slices.DeleteFunc(slices.Sorted(maps.Keys(uses)), summed)
	}
	output = parseTerm(equation, right).expand(widest)
	for i, s := range output {
		if uses[s] == 0 {
			fail("Einsum", "the result of %q has %v, which no operand has", equation, s)
		}
		if slices.Contains(output[:i], s) {
			fail("Einsum", "the result of %q has %v twice", equation, s)
		}
	}
	return inputs, output
}

// A term is the part of an equation for one tensor: letters, with perhaps a "..." among them.
type term struct {
	before, after string
	ellipsis      bool
}

func parseTerm(equation, text string) (t term) {
	t.before, t.after, t.ellipsis = strings.Cut(text, "...")
	for _, r := range t.before + t.after {
		if (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') {
			fail("Einsum", "%q has a stray %q: a tensor's subscripts are a to z, A to Z and one \"...\"", equation, r)
		}
	}
	return t
}

// expand returns the subscripts, with the given number of dimensions for a "...".
func (t term) expand(unnamed int) []subscript {
	subscripts := []subscript(t.before)
	for n := unnamed; t.ellipsis && n > 0; n-- {
		subscripts = append(subscripts, subscript(-n))
	}
	return append(subscripts, []subscript(t.after)...)
}
