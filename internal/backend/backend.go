// Package backend is the contract between package tensor and the devices that do its arithmetic.
//
// Package tensor checks every shape and type, allocates every result, and skips operations whose result is
// empty, so a back end only computes. A back end that fails, for want of memory or on an index out of range,
// panics with a *fault.Error; one that works asynchronously may do so as late as the next Download.
// Every method is safe to call from many goroutines.
package backend

import (
	"slices"

	"github.com/wick/wick/internal/dtype"
)

// Backend is everything that a device can do.
type Backend interface {
	Memory
	Fused
	Mixtures
	Math
	Convolutions
	Images
	Recurrent
	Indexing

	// Copy converts the elements of src to dst's type and stores them in dst. The views have the same shape
	// and do not overlap. A quantised src is whole contiguous rows, and its dst is contiguous F32.
	Copy(dst, src View)

	// IsHost reports whether buffers are in the program's own memory, where any host back end can use them.
	IsHost() bool
	// Synchronize waits for the operations issued so far.
	Synchronize()
	// Close releases the device.
	Close() error
}

// Memory manages a device's buffers. A buffer that is dropped without Free is reclaimed by the garbage collector.
type Memory interface {
	// Alloc returns a buffer of at least size bytes, with undefined contents, that is left to the collector.
	Alloc(size int) *Buffer
	// AllocPooled is Alloc for a buffer that is likely to be passed to Free.
	AllocPooled(size int) *Buffer
	// Free lets AllocPooled hand out the buffer again, to operations issued from now on.
	Free(b *Buffer)
	// Import returns a long-lived buffer of the row-major elements or quantised blocks in data, in whatever
	// layout the back end computes with. If lend is true the buffer may be data itself, and shared says so.
	Import(d dtype.DType, shape []int, data []byte, lend bool) (b *Buffer, shared bool)
	// Discard gives back at once the memory of a copy that Import made, which no later operation will use.
	Discard(b *Buffer)
	// Upload copies src to the start of dst. The caller may reuse src at once.
	Upload(dst *Buffer, src []byte)
	// Download fills dst from src, starting at a byte offset, after the operations issued so far.
	Download(dst []byte, src *Buffer, offset int)
}

// A Deferrer is a back end that can leave a quantised matrix in a mapped file until it is used.
type Deferrer interface {
	// ImportDeferred is Import for data that is lent. It passes evict the parts that it has copied.
	ImportDeferred(d dtype.DType, rows, cols int, data []byte, evict func(part []byte)) *Buffer
}

// An Evicter lends the pages of a file, and can take some out of memory until they are read again.
type Evicter interface {
	Evict(part []byte)
}

// Buffer is a block of a device's memory.
type Buffer struct {
	Host    []byte // the memory, on a host back end
	Addr    uint64 // its address, on any other
	Size    int    // in bytes
	Private any    // for the back end that made the buffer
}

// View is a strided window on a buffer. Offset and Strides count elements, and a stride may be zero or negative.
// The zero View stands for an optional operand that is absent.
type View struct {
	Buf     *Buffer
	DType   dtype.DType
	Offset  int
	Shape   []int
	Strides []int
}

// RowMajor returns a contiguous view of the given shape, for the caller to give a buffer.
func RowMajor(d dtype.DType, shape []int) View {
	v, stride := View{DType: d, Shape: shape, Strides: make([]int, len(shape))}, 1
	for i, size := range slices.Backward(shape) {
		v.Strides[i], stride = stride, stride*size
	}
	return v
}

// Len returns the number of elements.
func (v View) Len() int {
	n := 1
	for _, size := range v.Shape {
		n *= size
	}
	return n
}

// Rows returns the size of v as a matrix whose columns are its last dimension.
func (v View) Rows() (rows, cols int) {
	last := len(v.Shape) - 1
	rows = 1
	for _, size := range v.Shape[:last] {
		rows *= size
	}
	return rows, v.Shape[last]
}

// IsContiguous reports whether the elements lie in row-major order without gaps.
func (v View) IsContiguous() bool {
	want := 1
	for i, size := range slices.Backward(v.Shape) {
		if size != 1 && v.Strides[i] != want {
			return v.Len() == 0
		}
		want *= size
	}
	return true
}
