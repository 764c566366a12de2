package bert

import (
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// HiddenStates is [Model.Forward] with the output of the embeddings and of every layer, each [tokens, hidden].
func (m *Model) HiddenStates(ids, segments *tensor.Tensor, step *nn.Step) []*tensor.Tensor {
	states := []*tensor.Tensor{m.embeddings.Forward(ids, segments, step)}
	for i, b := range m.blocks {
		forward := func(x *tensor.Tensor) *tensor.Tensor { return b.Forward(x, step, nil) }
		states = append(states, tensor.Scoped(states[i], forward))
	}
	return states
}
