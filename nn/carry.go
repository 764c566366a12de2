package nn

import "github.com/wick/wick/tensor"

// carry is the state of a convolution or a recurrence: one tensor, of a fixed size.
type carry struct {
	store  *tensor.Tensor // nil before the first piece
	length int            // how much of its last dimension is in use

	inner any  // in a stream, what its layer shares with any copy
	ended bool // whether the stream's last piece has come
}

func (c *carry) Bytes() (fixed, perToken int) {
	if c.store == nil {
		return 0, 0
	}
	return tensor.F32.Bytes(c.store.Len()), 0
}

func (c *carry) Fork() State {
	fork := *c
	if c.store != nil {
		fork.store = c.store.Clone()
	}
	return &fork
}

func (c *carry) Release() {}

// keep replaces what is carried with x, whose last dimension is never longer than capacity.
func (c *carry) keep(x *tensor.Tensor, capacity int) {
	if c.store == nil {
		shape := x.Shape()
		shape[len(shape)-1] = capacity
		c.store = tensor.Empty(x.Device(), tensor.F32, shape...)
	}
	c.length = x.Dim(-1)
	c.recall().CopyFrom(x)
}

func (c *carry) recall() *tensor.Tensor { return c.store.Narrow(-1, 0, c.length) }

// stateSpans is StatesOf for a layer whose state is one tensor, which a fused operation updates.
func (s *Step) stateSpans(layer any, create func() *tensor.Tensor) []tensor.StateSpan {
	spans := make([]tensor.StateSpan, len(s.sequences))
	for i, kept := range StatesOf(s, layer, func() *carry { return &carry{store: create()} }) {
		spans[i] = tensor.StateSpan{Rows: s.sequences[i].Tokens, State: kept.store}
	}
	return spans
}
