package optest

import (
	"fmt"
	"strings"

	"github.com/wick/wick/tensor"
)

// tuple spells dimensions in Python.
func tuple(dims []int) string {
	if len(dims) == 0 {
		return "None"
	}
	return strings.ReplaceAll(fmt.Sprint(dims), " ", ", ")
}

// holes has ties, infinities and NaN in some rows and columns but not in others.
var holes = values(1, 3, 3, -2, -2, nan, 0, nan, inf, 0, -inf, 5, -inf, -inf, -inf, -inf).shaped(4, 4)

func reductionCases(s *suite) {
	for torch, wick := range map[string]func(*T, ...int) *T{
		"a.sum(%[1]s, %[2]s)":                     (*T).Sum,
		"(a * 1.0).mean(%[1]s, %[2]s)":            (*T).Mean,
		"a.amin(%[1]s or (), %[2]s)":              (*T).Min,
		"a.amax(%[1]s or (), %[2]s)":              (*T).Max,
		"a.bool().any(%[1]s, %[2]s)":              (*T).Any,
		"a.bool().all(%[1]s, %[2]s)":              (*T).All,
		"flat(torch.prod, a, %[1]s, %[2]s)":       (*T).Prod,
		"flat(torch.argmin, a * 1, %[1]s, %[2]s)": (*T).ArgMin,
		"flat(torch.argmax, a * 1, %[1]s, %[2]s)": (*T).ArgMax,
	} {
		add := func(in input, dims ...int) {
			s.add(fmt.Sprintf(torch, tuple(dims), "False"), func(a *T) *T { return wick(a, dims...) }, in)
			s.add(fmt.Sprintf(torch, tuple(dims), "True"), func(a *T) *T { return wick(a, append(dims, tensor.KeepDim)...) }, in)
		}
		for _, dims := range [][]int{nil, {0}, {1}, {-1}, {1, 2}, {2, 0}, {3, 0, 1}, {4}, {1, -3}} {
			add(random(2, 3, 4, 3), dims...)
		}
		for _, dims := range [][]int{nil, {0}, {-1}} {
			for _, in := range []input{holes, random(), random(0, 3), random(0, 0)} {
				add(in, dims...)
			}
		}
		for _, d := range torchTypes {
			add(integers(-1, 3, 3, 4).as(d), 0)
			add(integers(-1, 3, 3, 4).as(d), 1)
		}
	}

	// These are long enough to be folded in pieces.
	for _, shape := range [][]int{{1, 40000, 1}, {2, 3000, 1}, {2, 9000, 3}, {1, 70, 1030}} {
		s.add("a.double().mean(1).float()", func(a *T) *T { return a.Mean(1) }, random(shape...))
		s.add("a.sum(1)", func(a *T) *T { return a.Sum(1) }, integers(0, 256, shape...).as(tensor.U8))
		s.add("a.argmax(1)", func(a *T) *T { return a.ArgMax(1) }, integers(0, 2500, shape...).as(tensor.F32))
	}
	s.add("a.mean()", func(a *T) *T { return a.Mean() }, integers(900, 1000, 500).as(tensor.F16)) // The sum overflows F16.
	s.add("a.expand(4000000).sum()", func(a *T) *T { return a.Expand(4000000).Sum() }, values(0.1))
	scanCases(s)
	softmaxCases(s)
}

func scanCases(s *suite) {
	inputs := []input{random(3, 4, 5), holes, random(), random(2, 0)}
	for _, d := range torchTypes {
		inputs = append(inputs, integers(-2, 4, 3, 5).as(d))
	}
	for _, in := range inputs {
		for _, dim := range []int{0, -1} {
			s.add(fmt.Sprintf("a.cumsum(%d)", dim), func(a *T) *T { return a.CumSum(dim) }, in)
			s.add(fmt.Sprintf("a.cumprod(%d)", dim), func(a *T) *T { return a.CumProd(dim) }, in)
			s.add(fmt.Sprintf("a.cummin(%d)", dim), func(a *T) (*T, *T) { return a.CumMin(dim) }, in)
			s.add(fmt.Sprintf("a.cummax(%d)", dim), func(a *T) (*T, *T) { return a.CumMax(dim) }, in)
		}
	}
	s.add("a.cumsum(1)", func(a *T) *T { return a.CumSum(1) }, random(3, 4, 5))
	s.add("a.cumsum(2)", func(a *T) *T { return a.CumSum(2) }, random(3, 4))
}

func softmaxCases(s *suite) {
	masked := values(0, -inf, 1, 1000, 999, -1000, 1e30, 1e30, 0).shaped(3, 3)
	inputs := []input{random(2, 3, 37).times(3), random(1, 2100), random(), random(2, 0)}
	for _, d := range floatTypes {
		inputs = append(inputs, holes.as(d), masked.as(d), random(3, 9).as(d))
	}
	for _, in := range inputs {
		for _, dim := range []int{0, 1, -1} {
			s.add(fmt.Sprintf("a.softmax(%d)", dim), func(a *T) *T { return a.Softmax(dim) }, in)
			s.add(fmt.Sprintf("a.log_softmax(%d)", dim), func(a *T) *T { return a.LogSoftmax(dim) }, in)
		}
	}
}
