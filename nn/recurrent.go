package nn

import (
	"fmt"
	"slices"

	"github.com/wick/wick/tensor"
)

// cellWeights is one direction of one recurrent layer, of any kind.
type cellWeights = struct{ Input, Hidden *Linear }

// recurrence is what sets one kind of recurrent layer apart.
type recurrence[Cell ~cellWeights] struct {
	name  string
	gates int
	parts int // of the state. The first is the hidden vector, which is also the output.
	// step updates the state, given each gate's projection of the input and of the hidden vector.
	step func(input, hidden *tensor.Tensor, state []*tensor.Tensor)
}

// load reads the cells under PyTorch's names. The checkpoint decides whether there are biases, and two directions.
func (r recurrence[Cell]) load(p Params, in, hidden, layers int) (forward, reverse []Cell) {
	rows := r.gates * hidden
	linear := func(name string, in int) *Linear {
		return &Linear{Weight: p.Get("weight_"+name, rows, in), Bias: loadBias(p, "bias_"+name, rows)}
	}
	cell := func(suffix string) Cell { return Cell{linear("ih"+suffix, in), linear("hh"+suffix, hidden)} }
	width := hidden
	for i := range layers {
		forward = append(forward, cell(fmt.Sprintf("_l%d", i)))
		if p.Has("weight_ih_l0_reverse") {
			reverse, width = append(reverse, cell(fmt.Sprintf("_l%d_reverse", i))), 2*hidden
		}
		in = width
	}
	return forward, reverse
}

// stream is run from the state that s holds for the layer, which it replaces.
func (r recurrence[Cell]) stream(
	layer Layer, at address, forward, reverse []Cell, x *tensor.Tensor, s *StreamState,
) *tensor.Tensor {
	if s == nil {
		return layer.Forward(x)
	}
	if reverse != nil {
		fail(r.name, "two directions cannot stream")
	}
	if len(forward) == 0 {
		fail(r.name, "there are no layers")
	}
	state := make([]*tensor.Tensor, r.parts)
	kept := s.carryOf(r.name, at, &forward[0])
	if kept.store != nil {
		for i := range state {
			state[i] = kept.store.Select(0, i)
		}
	}
	y, state := r.run(forward, nil, x, state...)
	kept.keep(tensor.Stack(0, state...), state[0].Dim(-1))
	return y
}

// run passes x through the layers, and returns the state after the last step. A nil part of from stands for zeros.
func (r recurrence[Cell]) run(
	forward, reverse []Cell, x *tensor.Tensor, from ...*tensor.Tensor,
) (y *tensor.Tensor, state []*tensor.Tensor) {
	if len(forward) == 0 || reverse != nil && len(reverse) != len(forward) {
		fail(r.name, "there are %d layers, and %d in reverse", len(forward), len(reverse))
	}
	for _, cell := range slices.Concat(forward, reverse) {
		if cellWeights(cell).Input == nil || cellWeights(cell).Hidden == nil {
			fail(r.name, "a cell's Input or Hidden layer is nil")
		}
	}
	if x.Rank() != 2 && x.Rank() != 3 {
		fail(r.name, "input %v is not [length, batch, in]", x.Shape())
	}
	shape := x.Shape()
	shape[0], shape[len(shape)-1] = len(forward)+len(reverse), cellWeights(forward[0]).Hidden.Weight.Dim(1)
	for _, given := range from {
		part := tensor.Zeros(x, tensor.F32, shape...)
		if given != nil {
			if !slices.Equal(given.Shape(), shape) {
				fail(r.name, "the state has shape %v, not %v", given.Shape(), shape)
			}
			part.CopyFrom(given)
		}
		state = append(state, part)
	}
	for i, cell := range forward {
		x = tensor.Scoped(x, func(x *tensor.Tensor) *tensor.Tensor {
			if reverse == nil {
				return r.scan(cell, x, state, i)
			}
			backward := r.scan(reverse[i], reversed(x), state, 2*i+1)
			return tensor.Cat(-1, r.scan(cell, x, state, 2*i), reversed(backward))
		})
	}
	return x, state
}

// scan runs a cell through time, and updates one row of each part of the state.
func (r recurrence[Cell]) scan(c Cell, x *tensor.Tensor, states []*tensor.Tensor, row int) *tensor.Tensor {
	var state []*tensor.Tensor
	for _, part := range states {
		state = append(state, part.Select(0, row))
	}
	cell, h := cellWeights(c), state[0]
	inputs := cell.Input.Forward(x) // all steps at once
	rows := r.gates * h.Dim(-1)
	if rows == 0 || inputs.Dim(-1) != rows || cell.Hidden.Weight.Dim(0) != rows {
		fail(r.name, "weights %v and %v are not %d gates of %d",
			cell.Input.Weight.Shape(), cell.Hidden.Weight.Shape(), r.gates, h.Dim(-1))
	}
	y := tensor.Empty(x, tensor.F32, append([]int{x.Dim(0)}, h.Shape()...)...)
	for t := range x.Dim(0) {
		tensor.Scoped(inputs.Select(0, t), func(input *tensor.Tensor) *tensor.Tensor {
			previous := tensor.Empty(input, tensor.F32, h.Shape()...) // in the step's scope, unlike h
			previous.CopyFrom(h)
			r.step(input, cell.Hidden.Forward(previous), state)
			y.Select(0, t).CopyFrom(h)
			return nil
		})
	}
	return y
}

func reversed(x *tensor.Tensor) *tensor.Tensor { return x.Slice(0, 0, x.Dim(0), -1) }
