package nn

import "github.com/wick/wick/tensor"

// GRU is a stack of gated recurrent units. Time comes first, as it does by default in PyTorch: for batch_first,
// transpose the input and the output.
type GRU struct {
	Layers  []GRUCell
	Reverse []GRUCell // the other direction of each layer, or nil
}

// GRUCell is one direction of one layer. Its rows are the reset, update and new gates, in that order.
type GRUCell struct {
	Input  *Linear // [3*hidden, in]
	Hidden *Linear // [3*hidden, hidden]
}

var gru = recurrence[GRUCell]{name: "GRU", gates: 3, parts: 1, step: gruStep}

// gruStep applies the reset gate after the hidden vector's projection and its bias, as PyTorch does.
func gruStep(input, hidden *tensor.Tensor, state []*tensor.Tensor) {
	fromX, fromH, h := input.Chunk(3, -1), hidden.Chunk(3, -1), state[0]
	reset, update := fromX[0].Add(fromH[0]).Sigmoid(), fromX[1].Add(fromH[1]).Sigmoid()
	fresh := fromX[2].Add(reset.Mul(fromH[2])).Tanh()
	h.CopyFrom(h.Sub(fresh).Mul(update).Add(fresh))
}

// LoadGRU loads "weight_ih_l0" and its kin. The checkpoint decides whether there are biases, and two directions.
func LoadGRU(p Params, in, hidden, layers int) *GRU {
	forward, reverse := gru.load(p, in, hidden, layers)
	return &GRU{Layers: forward, Reverse: reverse}
}

// Forward maps [length, batch, in] to [length, batch, directions*hidden]. The batch dimension may be left out.
func (g *GRU) Forward(x *tensor.Tensor) *tensor.Tensor {
	y, _ := g.Run(x, nil)
	return y
}

// Stream is Forward for the next piece of a signal. The GRU must have one direction.
func (g *GRU) Stream(x *tensor.Tensor, s *StreamState) *tensor.Tensor {
	return gru.stream(g, addressOf(g), g.Layers, g.Reverse, x, s)
}

// Run is Forward from a given state, which it leaves as it is. It also returns the state after the last step.
// A state is [layers*directions, batch, hidden], without batch if the input has none, and nil stands for zeros.
func (g *GRU) Run(x, from *tensor.Tensor) (y, state *tensor.Tensor) {
	y, parts := gru.run(g.Layers, g.Reverse, x, from)
	return y, parts[0]
}
