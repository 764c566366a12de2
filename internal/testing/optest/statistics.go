package optest

import (
	"fmt"
	"slices"

	"github.com/wick/wick/tensor"
)

// narrowed ends an expression in F64 with the type that Wick gives. PyTorch refuses integers in most of these
// operations, and rounds the half types after each step of some.
const narrowed = ".to((a * 1.0).dtype)"

func statisticsCases(s *suite) {
	biased := func(f func(*T, ...int) *T) func(*T, ...int) *T {
		return func(a *T, dims ...int) *T { return f(a, slices.Concat([]int{tensor.Biased}, dims)...) }
	}
	for torch, wick := range map[string]func(*T, ...int) *T{
		"a.double().var(%s, keepdim=%s)":               (*T).Var,
		"a.double().std(%s, keepdim=%s)":               (*T).Std,
		"a.double().var(%s, keepdim=%s, correction=0)": biased((*T).Var),
		"a.double().std(%s, keepdim=%s, correction=0)": biased((*T).Std),
		"flat(torch.logsumexp, a.double(), %s, %s)":    (*T).LogSumExp,
	} {
		add := func(in input, dims ...int) {
			kept := slices.Concat(dims, []int{tensor.KeepDim})
			s.add(fmt.Sprintf(torch, tuple(dims), "False")+narrowed, func(a *T) *T { return wick(a, dims...) }, in)
			s.add(fmt.Sprintf(torch, tuple(dims), "True")+narrowed, func(a *T) *T { return wick(a, kept...) }, in)
		}
		for _, dims := range [][]int{nil, {0}, {-1}, {1, 2}, {2, 0}, {3}, {1, -2}} {
			add(random(2, 3, 5), dims...)
		}
		for _, dims := range [][]int{nil, {0}, {-1}} {
			for _, in := range []input{holes, holes.as(tensor.F64), random(), random(1, 3), random(0, 3)} {
				add(in, dims...)
			}
		}
		for _, d := range torchTypes {
			add(integers(0, 100, 3, 4).as(d), 1)
		}
		add(integers(1e6, 1e6+4, 2, 3001).as(tensor.F32), 1) // The mean is far greater than the deviations.
		add(values(0.1, 0.1, 0.1, 1000, 999, -1000, -1000, -1001, -inf, inf, inf, 0).shaped(4, 3), 1)
		add(random(2, 300).times(100).as(tensor.F16), 1) // The sums overflow F16.
	}
	normalizeCases(s)
}

func normalizeCases(s *suite) {
	add := func(in input, p float64, dim int, eps float64) {
		s.add(fmt.Sprintf("F.normalize(a.double(), float('%v'), %d, %v)", p, dim, eps)+narrowed,
			func(a *T) *T { return a.Normalize(p, dim, eps) }, in)
	}
	for _, p := range []float64{2, 1, 3, 0.5, inf} {
		for _, dim := range []int{0, 1, -1, 3} {
			add(random(2, 3, 5), p, dim, 1e-12)
		}
		for _, in := range []input{holes, values(0, 0, 1e-13, 0, 3, -4).shaped(3, 2), random(), random(0, 3)} {
			add(in, p, -1, 1e-12)
		}
		add(random(4, 3), p, 1, 1.5)
	}
	for _, d := range torchTypes {
		add(integers(0, 100, 3, 40).as(d), 2, 1, 1e-12)
	}
	add(random(3, 0), 2, 1, 1e-12)
	add(values(0, 0).as(tensor.F16), 2, 0, 1e-12)
}
