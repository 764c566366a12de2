package optest

import (
	"fmt"
	"math"

	"github.com/wick/wick/tensor"
)

// list spells integers in Python.
func list(numbers []int) string {
	if len(numbers) == 0 {
		return "[]"
	}
	return tuple(numbers)
}

// move adds a case that only moves elements, and so has one right answer. Its PyTorch expression is a format.
func (s *suite) move(wick any, inputs []input, torch string, args ...any) {
	s.add(fmt.Sprintf(torch, args...), wick, inputs...).within(exactly)
}

func on(inputs ...input) []input { return inputs }

func viewCases(s *suite) {
	creationCases(s)
	for _, in := range []input{random(2, 1, 3, 4), random(), random(2, 0, 3), holes.as(tensor.BF16)} {
		a := on(in)
		for _, shape := range [][]int{{}, {-1}, {1, 1}, {4, -1}, {2, 3, 2, 2}, {6, 1, 4}, {3, 0}, {0, -1}, {-1, -1}, {5}, {-2, -12}} {
			s.move(func(a *T) *T { return a.Reshape(shape...) }, a, "a.reshape(%s)", list(shape))
		}
		for _, shape := range [][]int{{}, {2, 5, 3, 4}, {2, -1, 0, -1, 4}, {-1, 2, 1, 3, 4}, {3, 2, 0, 3}, {3, 4}} {
			s.move(func(a *T) *T { return a.Expand(shape...) }, a, "a.expand(%s)", list(shape))
		}
		for _, order := range [][]int{{}, {3, 0, -2, 1}, {2, 0, 1}, {1, 0}, {0, 0}} {
			s.move(func(a *T) *T { return a.Permute(order...) }, a, "a.permute(%s)", list(order))
		}
		s.move(func(a *T) *T { return a.Squeeze() }, a, "a.squeeze()")
		s.move((*T).Clone, a, "a.clone()")
		for _, dim := range []int{0, 1, -1, -3, 4, -6} {
			s.move(func(a *T) *T { return a.Squeeze(dim) }, a, "a.squeeze(%d)", dim)
			s.move(func(a *T) *T { return a.Unsqueeze(dim) }, a, "a.unsqueeze(%d)", dim)
			s.move(func(a *T) *T { return a.Transpose(dim, -1) }, a, "a.transpose(%d, -1)", dim)
			s.move(func(a *T) *T { return a.Flatten(dim, -1) }, a, "a.flatten(%d, -1)", dim)
			s.move(func(a *T) *T { return a.Flatten(0, dim) }, a, "a.flatten(0, %d)", dim)
		}
	}
	for _, in := range []input{random(2, 7), random(0, 7), random(2, 0), random()} {
		cutCases(s, on(in))
	}
}

func cutCases(s *suite, a []input) {
	for _, n := range []int{-8, -7, -1, 0, 1, 3, 7, 8} {
		s.move(func(a *T) *T { return a.Select(-1, n) }, a, "a.select(-1, %d)", n)
		s.move(func(a *T) *T { return a.Narrow(-1, n, 2) }, a, "a.narrow(-1, %d, 2)", n)
		s.move(func(a *T) *T { return a.Narrow(-1, 0, n) }, a, "a.narrow(-1, 0, %d)", n)
		s.move(func(a *T) []*T { return a.Split(n, -1) }, a, "a.split(%d, -1)", n)
		s.move(func(a *T) []*T { return a.SplitSizes([]int{4, 0, n}, -1) }, a, "a.split([4, 0, %d], -1)", n)
		s.move(func(a *T) []*T { return a.Chunk(n, -1) }, a, "[x for x in a.tensor_split(%d, -1) if x.shape[-1]]", n)
		s.move(func(a *T) *T { return a.Unfold(-1, n, 2) }, a, "a.unfold(-1, %d, 2)", n)
		s.move(func(a *T) *T { return a.Unfold(0, 1, n) }, a, "a.unfold(0, 1, %d)", n)
	}
	for _, r := range [][2]int{{1, 6}, {0, math.MaxInt}, {-3, -1}, {math.MinInt, 4}, {5, 2}, {9, 12}} {
		for _, step := range []int{1, 2, 100, 0} {
			slice := func(step int) func(*T) *T { return func(a *T) *T { return a.Slice(1, r[0], r[1], step) } }
			s.move(slice(step), a, "a.numpy()[:, %d:%d:%d]", r[0], r[1], step)
			s.move(slice(-step), a, "a.numpy()[:, %d:%d][:, ::-%d]", r[0], r[1], step)
		}
	}
}

func creationCases(s *suite) {
	for _, d := range torchTypes {
		for _, shape := range [][]int{{}, {2, 3}, {0, 2}, {-1}} {
			s.move(func(on tensor.Place) []*T {
				return []*T{tensor.Zeros(on, d, shape...), tensor.Ones(on, d, shape...), tensor.Full(on, d, 7.5, shape...)}
			}, nil, "[torch.full(%s, v, dtype=dtypes[%q]) for v in (0, 1, 7.5)]", list(shape), d)
		}
		s.move(func(a *T) []*T { return []*T{tensor.ZerosLike(a), tensor.OnesLike(a), tensor.FullLike(a, 9)} },
			on(integers(0, 2, 2, 3).as(d)), "[torch.full_like(a, v) for v in (0, 1, 9)]")
	}
	for _, r := range [][3]int{{0, 5, 1}, {3, 3, 1}, {-4, 5, 3}, {9, -1, -5}, {0, 5, 0}, {5, 0, 1}, {0, 5, -1}} {
		s.move(func(on tensor.Place) *T { return tensor.Arange(on, tensor.I32, r[0], r[1], r[2]) },
			nil, "torch.arange(%d, %d, %d, dtype=torch.int32)", r[0], r[1], r[2])
	}
	s.add("torch.arange(1, 2.05, 0.1)", func(on tensor.Place) *T { return tensor.Arange(on, tensor.F32, 1, 2.05, 0.1) })
	s.add("torch.arange(0, inf)", func(on tensor.Place) *T { return tensor.Arange(on, tensor.F32, 0, inf, 1) })
	s.add("torch.arange(nan, 1)", func(on tensor.Place) *T { return tensor.Arange(on, tensor.F32, nan, 1, 1) })
}
