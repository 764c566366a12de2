package optest

import (
	"github.com/wick/wick/tensor"
)

// layouts are the ways to lay out an input's values in memory.
var layouts = []struct {
	name    string
	arrange func(t *T) *T
}{
	{"contiguous", func(t *T) *T { return t }},
	{"offset", func(t *T) *T { return tensor.Stack(0, tensor.OnesLike(t), t).Select(0, 1) }},
	{"transposed", func(t *T) *T { return t.Transpose(0, -1).Contiguous().Transpose(0, -1) }},
	{"backwards with gaps", backwardsWithGaps},
}

func backwardsWithGaps(t *T) *T {
	if t.Rank() == 0 {
		return t
	}
	shape := t.Shape()
	for i := range shape {
		shape[i] = 2*shape[i] + 1
	}
	view := tensor.Ones(t, t.DType(), shape...)
	for dim := range shape {
		view = view.Slice(dim, 0, -1, -2)
	}
	view.CopyFrom(t)
	return view
}
