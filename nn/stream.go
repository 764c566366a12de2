package nn

import (
	"runtime"
	"weak"

	"github.com/wick/wick/tensor"
)

// StreamState holds what causal layers remember of one signal that reaches them in pieces. Pass each piece through the
// layers' Stream methods, each layer once; the outputs, joined, are what Forward gives for the whole signal. What
// the built-in layers keep is of a fixed size. A layer of your own keeps its [State] with [StateOf].
//
// The zero StreamState is at the start of a signal, and a nil *StreamState takes a piece to be a whole signal. A state
// belongs to one goroutine at a time. It knows a layer by its address, so copying one for each piece is an error.
type StreamState struct {
	states map[any]State // by layer
	cache  *Cache
	ended  bool
}

// End says that the next piece, which may be empty, is the last. Strided convolutions then pad the input that
// they have been holding back, and give its output too.
func (s *StreamState) End() { s.ended = true }

// Ended reports whether the piece under way is the last, as it always is for a nil state.
func (s *StreamState) Ended() bool { return s == nil || s.ended }

// Fork returns an independent copy, which goes on from the same point of the signal.
func (s *StreamState) Fork() *StreamState {
	if s == nil {
		return nil
	}
	fork := &StreamState{states: make(map[any]State, len(s.states)), ended: s.ended}
	for layer, state := range s.states {
		fork.states[layer] = state.Fork()
	}
	if s.cache != nil {
		fork.cache = s.cache.Fork()
	}
	return fork
}

// Reset goes back to the start of a signal.
func (s *StreamState) Reset() {
	if s.cache != nil {
		s.cache.Reset()
	}
	for _, state := range s.states {
		state.Release()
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

// StateOf returns a layer's state in a stream, which the layer brings up to date with each piece. layer is the pointer
// by which the stream knows it, and create returns the state at the start of a signal. A nil stream gives a new state.
func StateOf[S State](s *StreamState, layer any, create func() S) S {
	checkPointer("StateOf", layer)
	if s == nil {
		return create()
	}
	if s.states[layer] == nil {
		s.add(layer, create())
	}
	return stateAs[S]("StateOf", layer, s.states[layer])
}

// An address names a built-in layer without keeping it alive.
type address interface{ isLive() bool }

type weakAddress[L any] struct{ weak.Pointer[L] }

func (a weakAddress[L]) isLive() bool { return a.Value() != nil }

func addressOf[L any](layer *L) address { return weakAddress[L]{weak.Make(layer)} }

// carryOf returns a built-in layer's state. inner is a pointer that the layer holds, and so shares with a copy of it.
func (s *StreamState) carryOf(name string, layer address, inner any) *carry {
	c, known := s.states[layer].(*carry)
	if !known {
		s.refuseCopy(name, inner)
		c = &carry{inner: inner}
		s.add(layer, c)
	}
	if c.ended {
		fail(name, "the stream has ended: reset it to start another signal")
	}
	c.ended = s.ended
	return c
}

// refuseCopy tells a layer that is copied for each piece from two that share their insides: the earlier copy is
// garbage by now. Only those two cases, and only on a stream's first pieces, wait for the collector.
func (s *StreamState) refuseCopy(name string, inner any) {
	for layer, state := range s.states {
		if c, ok := state.(*carry); !ok || c.inner != inner {
			continue
		}
		if runtime.GC(); !layer.(address).isLive() {
			fail(name, "this is a copy of a layer that the stream has met: pass every piece through one pointer to the layer")
		}
	}
}

func (s *StreamState) add(layer any, state State) {
	if s.states == nil {
		s.states = map[any]State{}
	}
	s.states[layer] = state
}
