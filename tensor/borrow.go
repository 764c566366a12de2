package tensor

import (
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"github.com/wick/wick/device"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/gate"
)

// A Lender owns memory that tensors borrow, such as a mapped file. Every operation that reads the memory calls
// Acquire first, and Release afterwards if Acquire succeeded. The calls nest, and come from many goroutines.
type Lender interface {
	// Acquire keeps the memory in place, or reports that it is gone.
	Acquire() error
	Release()
}

// Borrow is [FromBytes] for weights. The tensor is read-only and outside every scope, and uses data itself where
// the device can. With a nil lender it always takes a copy, which it keeps off the Go heap.
func Borrow(dev *device.Device, d DType, data []byte, lender Lender, shape ...int) *Tensor {
	checkBytes("Borrow", d, data, shape)
	return importBytes("Borrow", dev, d, data, lender, shape)
}

func importBytes(name string, on Place, d DType, data []byte, lender Lender, shape []int) *Tensor {
	op := beginOn(name, on)
	defer op.end()
	op.hold(header(&storage{lender: lender}, nil, d, shape))
	stored := slices.Clone(shape)
	if d.IsQuantized() {
		stored = unstacked(stored)
	}
	s, owner := &storage{device: op.device, readOnly: true}, op.backend
	copied := &imported{discard: sync.OnceFunc(func() { owner.Discard(s.buf) })}
	file, isFile := lender.(backend.Evicter)
	if deferrer, defers := owner.(backend.Deferrer); defers && isFile && d.IsQuantized() {
		s.buf = deferrer.ImportDeferred(d, stored[0], stored[1], data, file.Evict)
		s.lender, copied.source = copied, lender
		return header(s, nil, d, shape)
	}
	// Bools are few, and may need mending, so they are never shared.
	buf, shared := owner.Import(d, stored, canonical(d, data), lender != nil && d != Bool)
	if s.buf, s.lender = buf, lender; !shared {
		s.lender = copied
	}
	return header(s, nil, d, shape)
}

// Unload gives back the device's copy of a weight without waiting for the garbage collector, as soon as the operations
// that are reading it have finished. Using the weight or a view of it is then an error. Weights are quantised tensors
// and those from [Borrow]. Unload does nothing to any other tensor, or to one that uses its lender's memory itself.
func (t *Tensor) Unload() {
	if weight, ok := t.present("Unload").storage.lender.(*imported); ok {
		weight.users.Close()
		weight.discard()
	}
}

// imported lends out a device's own copy of a weight, until that is unloaded.
type imported struct {
	users   gate.Gate
	discard func()
	source  Lender // if not nil, the copy is made from its memory as the weight is used
}

func (w *imported) Acquire() error {
	if !w.users.Enter() {
		return fmt.Errorf("the weight has been unloaded: %w", fs.ErrClosed)
	}
	if w.source == nil {
		return nil
	}
	err := w.source.Acquire()
	if err != nil {
		w.users.Leave()
	}
	return err
}

func (w *imported) Release() {
	if w.source != nil {
		w.source.Release()
	}
	w.users.Leave()
}
