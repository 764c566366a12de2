package nn

import "github.com/wick/wick/tensor"

// StreamState holds what causal layers remember of one signal that reaches them in pieces. Pass each piece through the
// layers' Stream methods, each layer once; the outputs, joined, are what Forward gives for the whole signal. What
// the layers keep is of a fixed size, and outside every scope.
//
// The zero StreamState is at the start of a signal, and a nil *StreamState takes a piece to be a whole signal. A state
// belongs to one goroutine at a time. It knows a layer by its address, so a copy of a layer that it has met is an error.
type StreamState struct {
	carries map[any]*carry // by the part of a layer that a copy of it shares
	cache   *Cache
	ended   bool
}

// End says that the next piece, which may be empty, is the last. Strided convolutions then pad the input that
// they have been holding back, and give its output too.
func (s *StreamState) End() { s.ended = true }

// Reset goes back to the start of a signal.
func (s *StreamState) Reset() {
	if s.cache != nil {
		s.cache.Reset()
	}
	*s = StreamState{}
}

// Cache returns the signal's keys and values, in F32, for a transformer among the layers. A nil state has none.
func (s *StreamState) Cache() *Cache {
	if s == nil {
		return nil
	}
	if s.cache == nil {
		s.cache = NewCache(tensor.F32)
	}
	return s.cache
}

// InPieces returns f(x, s) for causal layers f, but feeds them x in pieces of the given length along its last
// dimension, each in a scope. Their intermediate results are then small enough to stay in the processor's cache.
func (s *StreamState) InPieces(x *tensor.Tensor, length int, f func(piece *tensor.Tensor, s *StreamState) *tensor.Tensor) *tensor.Tensor {
	if x.Dim(-1) <= length {
		return f(x, s)
	}
	if s == nil {
		s = &StreamState{ended: true}
	}
	pieces, ended := x.Split(length, -1), s.ended
	for i, piece := range pieces {
		s.ended = ended && i == len(pieces)-1
		pieces[i] = tensor.Scoped(piece, func(piece *tensor.Tensor) *tensor.Tensor { return f(piece, s) })
	}
	return tensor.Cat(-1, pieces...)
}

// carry is one layer's share of a StreamState.
type carry struct {
	layer  Layer
	store  *tensor.Tensor // nil before the first piece
	length int            // how much of its last dimension is in use
	ended  bool
}

// carryOf returns a layer's share. inner is a pointer that the layer holds.
func (s *StreamState) carryOf(name string, layer Layer, inner any) *carry {
	c := s.carries[inner]
	if c == nil {
		if s.carries == nil {
			s.carries = map[any]*carry{}
		}
		c = &carry{layer: layer}
		s.carries[inner] = c
	}
	if c.layer != layer {
		fail(name, "this is a copy of a layer that the stream has met: pass every piece through one pointer to the layer, "+
			"and give layers that share weights a %T each", inner)
	}
	if c.ended {
		fail(name, "the stream has ended: reset it to start another signal")
	}
	c.ended = s.ended
	return c
}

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
