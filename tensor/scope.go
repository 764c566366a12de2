package tensor

import (
	"slices"

	"github.com/wick/wick/device"
	"github.com/wick/wick/internal/backend"
)

// A Place says where to create a tensor. A *device.Device is a place outside every scope. A *Tensor stands for
// its own device and scope, as in PyTorch's x.new_zeros, and [Within] makes a place of a new scope.
type Place interface {
	Device() *device.Device
}

// scope owns pooled buffers until it ends. A nil *scope stands for the garbage collector.
type scope struct {
	parent *scope
	device *device.Device
	owned  []*storage
	ended  bool

	precision Precision
}

// Scoped calls f with x bound to a new scope. Whatever is computed from x takes its buffer from a pool, and
// gives it back when f returns or panics. Only the result lives on, in x's own scope; it may be nil. Using any
// other tensor that was computed in the scope afterwards is an error, unless it comes from [Tensor.Keep].
//
// A scope belongs to one goroutine, and tensors of scopes that do not nest cannot be mixed.
func Scoped(x *Tensor, f func(x *Tensor) *Tensor) *Tensor {
	return Chain(x, []func(*Tensor) *Tensor{f}, func(f func(*Tensor) *Tensor, x *Tensor) *Tensor { return f(x) })
}

// Chain passes x through the stages in turn, each in a scope of its own as with [Scoped]. A stage's result lasts
// only until the next stage ends, so a deep stack of layers takes no more memory than two.
func Chain[Stage any](x *Tensor, stages []Stage, f func(stage Stage, x *Tensor) *Tensor) *Tensor {
	x.checkLive("Chain")
	outer := x.scope.live()
	var current *scope
	defer func() { current.end() }()
	for _, stage := range stages {
		x.checkLive("Chain")
		next := &scope{parent: outer, device: x.Device(), owned: make([]*storage, 0, 16), precision: outer.inherited()}
		x = current.handOver(x, next)
		current.end()
		current = next
		x = f(stage, x)
	}
	if x == nil || current == nil {
		return x
	}
	x.checkLive("Chain")
	return current.handOver(x, outer)
}

// Within calls f with a new scope, inside that of the given place. No tensor that is created in the scope, or
// computed from one that was, outlives the call, except through [Tensor.Keep].
func Within(on Place, f func(scope Place)) {
	s := new(scope)
	s.device, s.parent = locate("Within", on)
	s.precision = s.parent.inherited()
	defer s.end()
	f(s)
}

// Keep returns a contiguous copy of t that is outside every scope, and lasts until it is garbage-collected. It is for
// what a layer remembers from one call to the next. The copy shares nothing with t, so keeping a small view does not
// hold on to a large buffer.
func (t *Tensor) Keep() *Tensor {
	op := begin("Keep", t)
	defer op.end()
	op.scope = nil
	return op.copyAs(t, t.DType())
}

// Device implements Place.
func (s *scope) Device() *device.Device { return s.device }

func locate(op string, on Place) (*device.Device, *scope) {
	switch on := on.(type) {
	case *Tensor:
		on.checkLive(op)
		return on.Device(), on.scope.live()
	case *scope:
		if on.ended {
			fail(op, "a scope is used after it ended")
		}
		return on.device, on
	}
	if on == nil || on.Device() == nil {
		fail(op, "the device is nil")
	}
	return on.Device(), nil
}

func (s *scope) adopt(st *storage) {
	st.scope = s
	if s != nil {
		s.owned = append(s.owned, st)
	}
}

// handOver rebinds t to another scope, which also takes over t's storage if s owns it.
func (s *scope) handOver(t *Tensor, to *scope) *Tensor {
	if s != nil && t.storage.scope == s {
		to.adopt(t.storage)
	}
	t = t.alias()
	t.scope = to
	return t
}

func (s *scope) end() {
	if s == nil {
		return
	}
	s.ended = true
	for _, st := range slices.Backward(s.owned) {
		if st.scope == s {
			backend.Of(st.device).Free(st.buf)
			st.buf = nil
		}
	}
	s.owned = nil
}

// live returns s or its nearest ancestor that has not ended: a view may outlive the scope that it was taken in.
func (s *scope) live() *scope {
	for s != nil && s.ended {
		s = s.parent
	}
	return s
}

func (s *scope) isInside(outer *scope) bool {
	for s != outer && s != nil {
		s = s.parent
	}
	return s == outer
}

func innermost(op string, a, b *scope) *scope {
	if a.isInside(b) {
		return a
	}
	if !b.isInside(a) {
		fail(op, "operands belong to unrelated scopes")
	}
	return b
}
