package tensor

import (
	"slices"

	"github.com/wick/wick/device"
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
	// Bools are few, and may need mending, so they are never shared.
	buf, shared := op.backend.Import(d, stored, canonical(d, data), lender != nil && d != Bool)
	s := &storage{device: op.device, buf: buf, readOnly: true}
	if shared {
		s.lender = lender
	}
	return header(s, nil, d, shape)
}
