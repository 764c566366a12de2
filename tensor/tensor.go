package tensor

import (
	"errors"
	"slices"

	"github.com/wick/wick/device"
	"github.com/wick/wick/internal/backend"
)

// Tensor is an n-dimensional array: a strided view of storage that other tensors may share.
type Tensor struct {
	view    backend.View
	storage *storage
	scope   *scope // where results computed from this tensor go
	dims    [6]int // backs the shape and strides up to rank 3, which saves an allocation
}

type storage struct {
	device   *device.Device
	buf      *backend.Buffer // nil once its scope has ended
	scope    *scope          // frees the buffer, or nil if the collector does
	lender   Lender          // owns the memory, if it is borrowed
	readOnly bool
}

// maxElements bounds a tensor's size, so that no size in bytes or offset can overflow.
const maxElements = 1 << 48

// Shape returns the size of each dimension.
func (t *Tensor) Shape() []int { return slices.Clone(t.present("Shape").view.Shape) }

// Rank returns the number of dimensions.
func (t *Tensor) Rank() int { return len(t.present("Rank").view.Shape) }

// Dim returns the size of one dimension.
func (t *Tensor) Dim(dim int) int { return t.present("Dim").view.Shape[t.axis("Dim", dim)] }

// Len returns the number of elements.
func (t *Tensor) Len() int { return t.present("Len").view.Len() }

// DType returns the type of the elements.
func (t *Tensor) DType() DType { return t.present("DType").view.DType }

// Device returns the device that holds the elements.
func (t *Tensor) Device() *device.Device { return t.present("Device").storage.device }

// IsContiguous reports whether the elements lie in row-major order without gaps.
func (t *Tensor) IsContiguous() bool { return t.present("IsContiguous").view.IsContiguous() }

// axis resolves a dimension that may count from the end.
func (t *Tensor) axis(op string, dim int) int {
	rank := t.Rank()
	if dim < -rank || dim >= rank {
		fail(op, "dimension %d is out of range for shape %v", dim, t.view.Shape)
	}
	if dim < 0 {
		return dim + rank
	}
	return dim
}

// header returns a tensor of the given shape on s, with row-major strides.
func header(s *storage, in *scope, d DType, shape []int) *Tensor {
	return new(Tensor).init(s, in, d, shape)
}

func (t *Tensor) init(s *storage, in *scope, d DType, shape []int) *Tensor {
	t.view.Buf, t.view.DType, t.storage, t.scope = s.buf, d, s, in
	rank := len(shape)
	dims := t.dims[:]
	if 2*rank > len(dims) {
		dims = make([]int, 2*rank)
	}
	t.view.Shape, t.view.Strides = dims[:rank:rank], dims[rank:2*rank:2*rank]
	stride := 1
	for i := rank - 1; i >= 0; i-- {
		t.view.Shape[i], t.view.Strides[i] = shape[i], stride
		stride *= max(shape[i], 1)
	}
	return t
}

// reshaped returns a view that starts where t does, with row-major strides for the caller to keep or change.
func (t *Tensor) reshaped(shape []int) *Tensor {
	v := header(t.storage, t.scope, t.view.DType, shape)
	v.view.Offset = t.view.Offset
	return v
}

// alias returns a new header for the same elements.
func (t *Tensor) alias() *Tensor {
	v := t.reshaped(t.view.Shape)
	copy(v.view.Strides, t.view.Strides)
	return v
}

// countElements returns the number of elements in a shape that comes from a caller.
func countElements(op string, shape []int) int {
	count, extent := 1, 1
	for _, size := range shape {
		if size < 0 {
			fail(op, "shape %v has a negative size", slices.Clone(shape))
		}
		if size > maxElements/extent {
			fail(op, "shape %v has too many elements", slices.Clone(shape))
		}
		count *= size
		extent *= max(size, 1)
	}
	return count
}

var errNil = errors.New("an operand is nil")

// present returns t, unless it is nil or the zero Tensor. It panics by itself so that it is inlined.
func (t *Tensor) present(op string) *Tensor {
	if t == nil || t.storage == nil {
		panic(&Error{Op: op, Err: errNil})
	}
	return t
}

// checkLive refuses a tensor that is nil or whose scope has ended.
func (t *Tensor) checkLive(op string) {
	if t.present(op).storage.buf == nil {
		fail(op, "a tensor of shape %v is used after its scope ended; to keep it, return it from the scope, "+
			"or call Keep before the scope ends", t.view.Shape)
	}
}
