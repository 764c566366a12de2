package tensor

import (
	"runtime/debug"
	"time"

	"github.com/wick/wick/device"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/dtype"
)

// op is an operation under way. Every function that calls a back end starts with
//
//	op := begin("Name", operands...)
//	defer op.end()
type op struct {
	name    string
	device  *device.Device
	backend backend.Backend
	scope   *scope    // the innermost of the operands' scopes, which the result joins
	started time.Time // set only while the device is being profiled

	held         [12]*storage // what hold has been given, the first holds of them
	holds        int
	heldMore     []*storage
	borrows      bool // some of it has been acquired from a lender
	panicOnFault bool // the goroutine's setting before the first lender was acquired
}

// begin checks that the operands are live, not quantised, and on one device.
func begin(name string, operands ...*Tensor) op {
	o := op{name: name}
	for _, t := range operands {
		o.admit(t)
		t.checkViewable(name)
	}
	// Lenders come last, because nothing would release them after a failed check.
	ok := false
	defer func() {
		if !ok {
			o.release()
		}
	}()
	for _, t := range operands {
		o.hold(t)
	}
	ok = true
	return o
}

// beginOn starts an operation that has no operand, only a place for its result.
func beginOn(name string, on Place) op {
	o := op{name: name}
	dev, scope := locate(name, on)
	o.runOn(dev)
	o.scope = scope
	return o
}

func (o *op) runOn(dev *device.Device) {
	o.device, o.backend = dev, backend.Of(dev)
	if backend.ProfileOf(dev).Running() {
		o.started = time.Now()
	}
}

// use adds an operand, which may be quantised, to an operation whose end has been deferred.
func (o *op) use(t *Tensor) {
	o.admit(t)
	o.hold(t)
}

func (o *op) admit(t *Tensor) {
	t.checkLive(o.name)
	if o.device == nil {
		o.runOn(t.Device())
	} else if !shareMemory(o.device, t.Device()) {
		o.fail("operands are on different devices, %v and %v", o.device, t.Device())
	}
	o.scope = innermost(o.name, o.scope, t.scope.live())
}

func shareMemory(a, b *device.Device) bool {
	return a == b || backend.Of(a).IsHost() && backend.Of(b).IsHost()
}

// hold keeps t's memory in place until the operation ends: the collector cannot see a kernel reading it.
func (o *op) hold(t *Tensor) {
	if lender := t.storage.lender; lender != nil {
		if err := lender.Acquire(); err != nil {
			o.fail("a tensor of shape %v has lost its memory: %w", t.view.Shape, err)
		}
		if !o.borrows {
			o.borrows, o.panicOnFault = true, debug.SetPanicOnFault(true)
		}
	}
	if o.holds < len(o.held) {
		o.held[o.holds] = t.storage
		o.holds++
	} else {
		o.heldMore = append(o.heldMore, t.storage)
	}
}

func (o *op) release() {
	if o.borrows {
		debug.SetPanicOnFault(o.panicOnFault)
	}
	for _, list := range [...][]*storage{o.held[:o.holds], o.heldMore} {
		for _, s := range list {
			if s.lender != nil {
				s.lender.Release()
			}
		}
	}
}

// end must be deferred directly, so that it can turn a fault in a mapped file into an *Error.
func (o *op) end() {
	o.release()
	if !o.started.IsZero() {
		o.backend.Synchronize()
		backend.ProfileOf(o.device).Add(o.name, time.Since(o.started))
	}
	if !o.borrows {
		return
	}
	switch v := recover().(type) {
	case nil:
	case interface{ Addr() uintptr }:
		o.fail("a mapped file was cut short or became unreadable while in use")
	default:
		panic(v)
	}
}

func (o *op) fail(format string, args ...any) { fail(o.name, format, args...) }

// result returns a new contiguous tensor with undefined contents, in the operation's scope.
func (o *op) result(d DType, shape ...int) *Tensor {
	if !dtype.Valid(d) || d.IsQuantized() {
		o.fail("cannot make a tensor of type %v", d)
	}
	size := d.Bytes(countElements(o.name, shape))
	both := new(struct { // in one allocation
		header  Tensor
		storage storage
	})
	s := &both.storage
	s.device = o.device
	if o.scope == nil {
		s.buf = o.backend.Alloc(size)
	} else {
		s.buf = o.backend.AllocPooled(size)
		o.scope.adopt(s)
	}
	t := both.header.init(s, o.scope, d, shape)
	o.hold(t)
	return t
}

// dense returns an operand as a contiguous tensor of type d: itself if it is one, else a copy.
func (o *op) dense(t *Tensor, d DType) *Tensor {
	if t.DType() == d && t.IsContiguous() {
		return t
	}
	return o.copyAs(t, d)
}

// copyAs returns a contiguous copy of an operand, converted to type d.
func (o *op) copyAs(t *Tensor, d DType) *Tensor {
	if t.DType().IsQuantized() && d != F32 {
		t = o.copyAs(t, F32)
	}
	out := o.result(d, t.view.Shape...)
	switch {
	case out.Len() == 0:
	case t.DType().IsQuantized():
		o.backend.Copy(asMatrix(out.view), asMatrix(t.view))
	default:
		o.backend.Copy(out.view, t.view)
	}
	return out
}
