package optest

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/wick/wick/tensor"
)

// einsum adds a case. after is Python that follows the call.
func (s *suite) einsum(equation, after string, inputs ...input) {
	names := strings.Join(strings.Split("abcd"[:len(inputs)], ""), ", ")
	s.add(fmt.Sprintf("torch.einsum(%q, %s)%s", equation, names, after),
		func(operands ...*T) *T { return tensor.Einsum(equation, operands...) }, inputs...)
}

func einsumCases(s *suite) {
	for _, c := range []struct {
		equation string
		shapes   [][]int
	}{
		{"ij->ji", [][]int{{2, 3}}}, {"ij->", [][]int{{2, 3}}}, {"ii", [][]int{{3, 3}}}, {"ii->i", [][]int{{3, 3}}},
		{"iji->ji", [][]int{{3, 2, 3}}}, {"bA", [][]int{{2, 3}}}, {"", [][]int{{}}}, {",->", [][]int{{}, {}}},
		{"i,i", [][]int{{5}, {5}}}, {"i,j", [][]int{{2}, {3}}}, {"ij,jk", [][]int{{2, 3}, {3, 4}}},
		{" i j , j -> i ", [][]int{{2, 3}, {3}}}, {"bd,bd->b", [][]int{{3, 20}, {3, 20}}},
		{"bhqd,bhkd->bhqk", [][]int{{2, 3, 7, 8}, {2, 3, 18, 8}}},
		{"bqhd,bkhd->bhqk", [][]int{{2, 3, 2, 4}, {2, 5, 2, 4}}},
		{"bn,anm,bm->ba", [][]int{{2, 3}, {4, 3, 5}, {2, 5}}}, {"ij,jk,kl,li", [][]int{{2, 3}, {3, 2}, {2, 4}, {4, 2}}},
		{"...ij,...jk", [][]int{{2, 1, 2, 3}, {4, 3, 2}}}, {"i...j->j...i", [][]int{{2, 3, 1, 4}}},
		{"...i->i", [][]int{{2, 3, 4}}}, {"i->...i", [][]int{{2}}}, {"b...a,...", [][]int{{2, 3, 4}, {2, 1}}},
		{"ij,jk", [][]int{{2, 1}, {3, 4}}}, {"ij,ij->ij", [][]int{{2, 1}, {1, 3}}},
		{"ij,jk", [][]int{{2, 0}, {0, 4}}}, {"ij,jk", [][]int{{0, 2}, {2, 4}}}, {"i,i", [][]int{{1}, {0}}},
		{"ii", [][]int{{0, 0}}},
		// PyTorch refuses these.
		{"ij,jk", [][]int{{2, 3}, {4, 2}}}, {"ii", [][]int{{1, 3}}}, {"...,...", [][]int{{2}, {3}}},
		{"ij", [][]int{{2}}}, {"i", [][]int{{2, 2}}}, {"ij...", [][]int{{2}}},
		{"i,j", [][]int{{2}}}, {"i", [][]int{{2}, {2}}},
		{"i->j", [][]int{{2}}}, {"i->ii", [][]int{{2}}},
		{"i1", [][]int{{2, 2}}}, {"é", [][]int{{2}}}, {"..i", [][]int{{2}}},
		{"...i...", [][]int{{2}}}, {"i->i->i", [][]int{{2}}}, {"i-i", [][]int{{2}}}, {"i->i,", [][]int{{2}}},
	} {
		var inputs []input
		for _, shape := range c.shapes {
			inputs = append(inputs, random(shape...))
		}
		s.einsum(c.equation, "", inputs...)
	}
	for _, d := range torchTypes {
		s.einsum("ij,kj->ki", "", integers(0, 30, 2, 5).as(d), integers(0, 30, 3, 5).as(d))
	}
	s.einsum("ij->j", ".to(a.dtype)", integers(0, 256, 4, 3).as(tensor.U8))
	s.einsum("i,j", "", random(3).as(tensor.F16), random(2))
	s.einsum("ij,jk", "", holes, holes)

	r := rand.New(rand.NewPCG(1, 1))
	for range 150 {
		equation, inputs := randomEquation(r)
		s.einsum(equation, "", inputs...)
	}
}

// randomEquation has up to four operands, with diagonals and dimensions that broadcast. They are integers, whose sums
// are the same in any order.
func randomEquation(r *rand.Rand) (equation string, inputs []input) {
	const letters = "ijklM"
	var terms []string
	for range 1 + r.IntN(4) {
		term, shape, broadcast := "", []int{}, r.IntN(2*len(letters))
		for range r.IntN(5) {
			letter := r.IntN(len(letters))
			size := 2 + letter%3
			if letter == broadcast {
				size = 1
			}
			term, shape = term+letters[letter:letter+1], append(shape, size)
		}
		terms, inputs = append(terms, term), append(inputs, integers(-9, 10, shape...))
	}
	equation = strings.Join(terms, ",")
	if r.IntN(4) == 0 {
		return equation, inputs
	}
	equation += "->"
	for _, i := range r.Perm(len(letters))[:r.IntN(len(letters))] {
		if strings.Contains(equation, letters[i:i+1]) {
			equation += letters[i : i+1]
		}
	}
	return equation, inputs
}
