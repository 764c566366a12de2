package nn

import (
	"fmt"
	"slices"

	"github.com/wick/wick/tensor"
)

// LSTM is a stack of long short-term memory layers. Time comes first, as it does by default in PyTorch: for
// batch_first, transpose the input and the output.
type LSTM struct {
	Layers  []LSTMCell
	Reverse []LSTMCell // the other direction of each layer, or nil
}

// LSTMCell is one direction of one layer. Its rows are the input, forget, cell and output gates, in that order.
type LSTMCell struct {
	Input  *Linear // [4*hidden, in]
	Hidden *Linear // [4*hidden, hidden]
}

// LSTMState is what an [LSTM] carries from step to step. The zero LSTMState stands for zeros.
type LSTMState struct {
	H, C *tensor.Tensor // [layers*directions, batch, hidden], without batch if the input has none
}

// LoadLSTM loads "weight_ih_l0" and its kin. The checkpoint decides whether there are biases, and two directions.
func LoadLSTM(p Params, in, hidden, layers int) *LSTM {
	if p.Has("weight_hr_l0") {
		fail("LSTM", "projections (proj_size) are not supported")
	}
	linear := func(name string, in int) *Linear {
		return &Linear{Weight: p.Get("weight_"+name, 4*hidden, in), Bias: loadBias(p, "bias_"+name, 4*hidden)}
	}
	cell := func(suffix string) LSTMCell { return LSTMCell{linear("ih"+suffix, in), linear("hh"+suffix, hidden)} }
	l, width := new(LSTM), hidden
	for i := range layers {
		l.Layers = append(l.Layers, cell(fmt.Sprintf("_l%d", i)))
		if p.Has("weight_ih_l0_reverse") {
			l.Reverse, width = append(l.Reverse, cell(fmt.Sprintf("_l%d_reverse", i))), 2*hidden
		}
		in = width
	}
	return l
}

// Forward maps [length, batch, in] to [length, batch, directions*hidden]. The batch dimension may be left out.
func (l *LSTM) Forward(x *tensor.Tensor) *tensor.Tensor {
	y, _ := l.Run(x, LSTMState{})
	return y
}

// Stream is Forward for the next piece of a signal. The LSTM must have one direction.
func (l *LSTM) Stream(x *tensor.Tensor, s *StreamState) *tensor.Tensor {
	if s == nil {
		return l.Forward(x)
	}
	if l.Reverse != nil {
		fail("LSTM", "two directions cannot stream")
	}
	if len(l.Layers) == 0 {
		fail("LSTM", "there are no layers")
	}
	var state LSTMState
	kept := s.carryOf("LSTM", l, &l.Layers[0])
	if kept.store != nil {
		state = LSTMState{kept.store.Select(0, 0), kept.store.Select(0, 1)}
	}
	y, state := l.Run(x, state)
	kept.keep(tensor.Stack(0, state.H, state.C), state.H.Dim(-1))
	return y
}

// Run is Forward from a given state, which it leaves as it is. It also returns the state after the last step.
func (l *LSTM) Run(x *tensor.Tensor, from LSTMState) (*tensor.Tensor, LSTMState) {
	if len(l.Layers) == 0 || l.Reverse != nil && len(l.Reverse) != len(l.Layers) {
		fail("LSTM", "there are %d layers, and %d in reverse", len(l.Layers), len(l.Reverse))
	}
	if x.Rank() != 2 && x.Rank() != 3 {
		fail("LSTM", "input %v is not [length, batch, in]", x.Shape())
	}
	shape := x.Shape()
	shape[0], shape[len(shape)-1] = len(l.Layers)+len(l.Reverse), l.Layers[0].Hidden.Weight.Dim(1)
	start := func(given *tensor.Tensor) *tensor.Tensor {
		t := tensor.Zeros(x, tensor.F32, shape...)
		if given != nil {
			if !slices.Equal(given.Shape(), shape) {
				fail("LSTM", "the state has shape %v, not %v", given.Shape(), shape)
			}
			t.CopyFrom(given)
		}
		return t
	}
	state := LSTMState{start(from.H), start(from.C)}
	for i, cell := range l.Layers {
		x = tensor.Scoped(x, func(x *tensor.Tensor) *tensor.Tensor {
			if l.Reverse == nil {
				return cell.scan(x, state, i)
			}
			backward := l.Reverse[i].scan(reversed(x), state, 2*i+1)
			return tensor.Cat(-1, cell.scan(x, state, 2*i), reversed(backward))
		})
	}
	return x, state
}

// scan runs the cell through time, and updates one row of the state.
func (cell LSTMCell) scan(x *tensor.Tensor, state LSTMState, row int) *tensor.Tensor {
	h, c := state.H.Select(0, row), state.C.Select(0, row)
	inputs := cell.Input.Forward(x) // all steps at once
	if rows := 4 * h.Dim(-1); rows == 0 || inputs.Dim(-1) != rows || cell.Hidden.Weight.Dim(0) != rows {
		fail("LSTM", "weights %v and %v are not four gates of %d", cell.Input.Weight.Shape(), cell.Hidden.Weight.Shape(), h.Dim(-1))
	}
	y := tensor.Empty(x, tensor.F32, append([]int{x.Dim(0)}, h.Shape()...)...)
	for t := range x.Dim(0) {
		tensor.Scoped(inputs.Select(0, t), func(input *tensor.Tensor) *tensor.Tensor {
			previous := tensor.Empty(input, tensor.F32, h.Shape()...) // in the step's scope, unlike h
			previous.CopyFrom(h)
			gates := input.Add(cell.Hidden.Forward(previous)).Chunk(4, -1)
			next := gates[1].Sigmoid().Mul(c).Add(gates[0].Sigmoid().Mul(gates[2].Tanh()))
			c.CopyFrom(next)
			h.CopyFrom(gates[3].Sigmoid().Mul(next.Tanh()))
			y.Select(0, t).CopyFrom(h)
			return nil
		})
	}
	return y
}

func reversed(x *tensor.Tensor) *tensor.Tensor { return x.Slice(0, 0, x.Dim(0), -1) }
