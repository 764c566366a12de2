package nn

import "github.com/wick/wick/tensor"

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

var lstm = recurrence[LSTMCell]{name: "LSTM", gates: 4, parts: 2, step: lstmStep}

func lstmStep(input, hidden *tensor.Tensor, state []*tensor.Tensor) {
	gates, h, c := input.Add(hidden).Chunk(4, -1), state[0], state[1]
	next := gates[1].Sigmoid().Mul(c).Add(gates[0].Sigmoid().Mul(gates[2].Tanh()))
	c.CopyFrom(next)
	h.CopyFrom(gates[3].Sigmoid().Mul(next.Tanh()))
}

// LoadLSTM loads "weight_ih_l0" and its kin. The checkpoint decides whether there are biases, and two directions.
func LoadLSTM(p Params, in, hidden, layers int) *LSTM {
	if p.Has("weight_hr_l0") {
		fail("LSTM", "projections (proj_size) are not supported")
	}
	forward, reverse := lstm.load(p, in, hidden, layers)
	return &LSTM{Layers: forward, Reverse: reverse}
}

// Forward maps [length, batch, in] to [length, batch, directions*hidden]. The batch dimension may be left out.
func (l *LSTM) Forward(x *tensor.Tensor) *tensor.Tensor {
	y, _ := l.Run(x, LSTMState{})
	return y
}

// Stream is Forward for the next piece of a signal. The LSTM must have one direction.
func (l *LSTM) Stream(x *tensor.Tensor, s *StreamState) *tensor.Tensor {
	return lstm.stream(l, addressOf(l), l.Layers, l.Reverse, x, s)
}

// Run is Forward from a given state, which it leaves as it is. It also returns the state after the last step.
func (l *LSTM) Run(x *tensor.Tensor, from LSTMState) (*tensor.Tensor, LSTMState) {
	y, state := lstm.run(l.Layers, l.Reverse, x, from.H, from.C)
	return y, LSTMState{H: state[0], C: state[1]}
}
