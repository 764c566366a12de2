package optest

import (
	"fmt"

	"github.com/wick/wick/tensor"
)

func indexingCases(s *suite) {
	for _, d := range torchTypes {
		a, src, index := integers(-50, 50, 3, 4).as(d), integers(-50, 50, 5, 4).as(d), integers(0, 3, 5, 4)
		elementIndexCases(s, 0, a, index, src)
		sliceIndexCases(s, 0, a, integers(0, 3, 5).as(tensor.I32), src)
		sortCases(s, 1, integers(-3, 3, 2, 9).as(d))
	}
	for _, dim := range []int{0, 1, -1, 3} {
		for _, index := range []input{integers(0, 3, 3, 4, 5), integers(0, 3, 2, 2, 1), integers(0, 3, 2, 2, 7), integers(0, 3, 3, 4), random(3, 4, 5)} {
			elementIndexCases(s, dim, random(3, 4, 5), index, random(3, 4, 7))
		}
		for _, index := range []input{integers(0, 3, 3), integers(0, 3, 4), integers(0, 3, 1, 3)} {
			sliceIndexCases(s, dim, random(3, 3, 3), index, random(3, 3, 3))
		}
		sortCases(s, dim, random(3, 4, 2))
	}
	for _, outside := range []float64{4, -1, 1 << 40} {
		index := values(0, outside).as(tensor.I64)
		elementIndexCases(s, 0, random(4), index, random(2))
		sliceIndexCases(s, 1, random(3, 4), index, random(3, 2))
	}
	zero := integers(0, 1)
	elementIndexCases(s, 0, random(), zero, random())
	elementIndexCases(s, 1, random(2, 3), zero.shaped(2, 0), random(2, 0))
	elementIndexCases(s, 1, random(2, 0), zero.shaped(2, 1), random(2, 1))
	elementIndexCases(s, 1, holes, integers(0, 4, 4, 4), holes)
	sliceIndexCases(s, 0, random(), zero, random())
	sliceIndexCases(s, 0, random(2, 3), zero, random(1, 3))
	sliceIndexCases(s, 0, random(2, 3), zero.shaped(0), random(0, 3))
	indexAddInPlaceCases(s)
	nonZeroCases(s)

	for _, in := range []input{
		holes, holes.as(tensor.F64), values(0, 0, -1, 0).times(-1), values(0, -1e-50, 0), random(), random(0, 3), random(3, 0),
		random(150), integers(-20, 20, 2, 70), random(70).as(tensor.F64),
	} {
		sortCases(s, -1, in)
	}
	s.move(func(a *T) *T { return a.ArgSort(0, tensor.Ascending) }, on(values(1<<63, 5, 1.5e19, 0).as(tensor.U64)), "a.numpy().argsort()")
}

func elementIndexCases(s *suite, dim int, a, index, src input) {
	s.move(func(a, b *T) *T { return a.Gather(dim, b) }, on(a, index), "a.gather(%d, b)", dim)
	s.move(func(a, b, c *T) *T { return a.Scatter(dim, b, c) }, on(a, index, src), "a.scatter(%d, b, c)", dim)
	s.add(fmt.Sprintf("a.scatter_add(%d, b, c)", dim), func(a, b, c *T) *T { return a.ScatterAdd(dim, b, c) }, a, index, src)
}

func sliceIndexCases(s *suite, dim int, a, index, src input) {
	s.move(func(a, b *T) *T { return a.IndexSelect(dim, b) }, on(a, index), "a.index_select(%d, b)", dim)
	s.add(fmt.Sprintf("a.index_add(%d, b, c)", dim), func(a, b, c *T) *T { return a.IndexAdd(dim, b, c) }, a, index, src)
	s.add(fmt.Sprintf("a.index_add_(%d, b, c)", dim), func(a, b, c *T) *T {
		a.IndexAddInPlace(dim, b, c)
		return a
	}, a, index, src)
}

// indexAddInPlaceCases are those in which it matters that the target is not a copy.
func indexAddInPlaceCases(s *suite) {
	s.add("a[1:, 2:].index_add_(0, b, c)\na", func(a, b, c *T) *T {
		a.Narrow(0, 1, 3).Narrow(1, 2, 38).IndexAddInPlace(0, b, c)
		return a
	}, random(4, 40), integers(0, 3, 7), random(7, 38))
	s.add("a.index_add_(0, a.clone(), a.clone())", func(a *T) *T {
		a.IndexAddInPlace(0, a, a)
		return a
	}, values(1, 2, 3, 3, 0).as(tensor.I64))
	s.add("a.expand(2, 3).index_add_(0, b, c)", func(a, b, c *T) *T {
		a.Expand(2, 3).IndexAddInPlace(0, b, c)
		return a
	}, random(3), integers(0, 2, 1), random(1, 3))
	sliceIndexCases(s, 0, random(3), integers(0, 3, 2), random(2).as(tensor.F16))
}

func nonZeroCases(s *suite) {
	inputs := []input{
		holes, values(0, -1e-50, 1e-40, 0.5), values(0).shaped(), values(2).shaped(), values(0, 0),
		random(0), random(2, 0, 3), integers(0, 2, 3, 1, 4, 2), integers(0, 2, 5, 1),
		values(0, 256, 1<<32).as(tensor.I64),
	}
	for _, d := range torchTypes {
		inputs = append(inputs, integers(-1, 2, 3, 5).as(d))
	}
	for _, in := range inputs {
		s.add("a.nonzero()", (*T).NonZero, in)
	}
}

// PyTorch's topk breaks ties in no stated way, so its stable sort is the reference for both operations.
func sortCases(s *suite, dim int, a input) {
	for order, descending := range map[tensor.Order]string{tensor.Ascending: "False", tensor.Descending: "True"} {
		sort := fmt.Sprintf("a.sort(dim=%d, descending=%s, stable=True)", dim, descending)
		s.move(func(a *T) *T { return a.ArgSort(dim, order) }, on(a), "%s[1]", sort)
		for _, k := range []int{1, 3} {
			s.move(func(a *T) (*T, *T) { return a.TopK(k, dim, order) }, on(a),
				"[x.narrow(%d, 0, %d) if x.dim() else x.topk(%[2]d)[0] for x in %s]", dim, k, sort)
		}
	}
}
