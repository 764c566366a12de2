package tensor

import (
	"slices"
	"unsafe"

	"github.com/wick/wick/device"
	"github.com/wick/wick/internal/dtype"
)

// An int is stored as an I64, so Wick needs a 64-bit platform.
var _ [unsafe.Sizeof(int(0)) - 8]struct{}

// FromSlice returns a tensor that holds a copy of data, in row-major order. Without a shape it is a vector.
func FromSlice[T Element](on Place, data []T, shape ...int) *Tensor {
	if len(shape) == 0 {
		shape = []int{len(data)}
	}
	if countElements("FromSlice", shape) != len(data) {
		fail("FromSlice", "shape %v does not hold %d elements", slices.Clone(shape), len(data))
	}
	return upload("FromSlice", on, dtypeOf[T](), bytesOf(data), shape)
}

// FromBytes returns a tensor that holds a copy of little-endian elements, or of quantised blocks as GGUF stores them.
func FromBytes(on Place, d DType, data []byte, shape ...int) *Tensor {
	checkBytes("FromBytes", d, data, shape)
	if d.IsQuantized() {
		return importBytes("FromBytes", on, d, data, nil, shape)
	}
	return upload("FromBytes", on, d, data, shape)
}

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

func checkBytes(op string, d DType, data []byte, shape []int) {
	count := countElements(op, shape)
	switch {
	case !dtype.Valid(d):
		fail(op, "%v is not a type", d)
	case d.IsQuantized() && (len(shape) != 2 || shape[1]%d.BlockLen() != 0):
		fail(op, "a %v tensor is a matrix with rows of whole blocks of %d, not %v", d, d.BlockLen(), slices.Clone(shape))
	case d.Bytes(count) != len(data):
		fail(op, "a %v tensor of shape %v takes %d bytes, not %d", d, slices.Clone(shape), d.Bytes(count), len(data))
	}
}

func upload(name string, on Place, d DType, data []byte, shape []int) *Tensor {
	op := beginOn(name, on)
	defer op.end()
	t := op.result(d, shape...)
	if len(data) > 0 {
		op.backend.Upload(t.view.Buf, data)
	}
	return t
}

func importBytes(name string, on Place, d DType, data []byte, lender Lender, shape []int) *Tensor {
	op := beginOn(name, on)
	defer op.end()
	op.hold(header(&storage{lender: lender}, nil, d, shape))
	buf, shared := op.backend.Import(d, slices.Clone(shape), data, lender != nil)
	s := &storage{device: op.device, buf: buf, readOnly: true}
	if shared {
		s.lender = lender
	}
	return header(s, nil, d, shape)
}

// ToSlice returns a copy of t's elements in row-major order, converted to T.
func ToSlice[T Element](t *Tensor) []T { return AppendTo([]T{}, t) }

// AppendTo appends t's elements to dst as [ToSlice] returns them. It allocates nothing if dst has room.
func AppendTo[T Element](dst []T, t *Tensor) []T {
	t.checkLive("ToSlice")
	start := len(dst)
	dst = slices.Grow(dst, t.Len())[:start+t.Len()]
	t.download("ToSlice", dtypeOf[T](), bytesOf(dst[start:]))
	return dst
}

// Bytes returns a copy of t's elements in row-major order, as [FromBytes] takes them. t must not be quantised.
func (t *Tensor) Bytes() []byte {
	op := begin("Bytes", t)
	defer op.end()
	data := make([]byte, t.DType().Bytes(t.Len()))
	t.download(op.name, t.DType(), data)
	return data
}

func (t *Tensor) download(name string, d DType, dst []byte) {
	op := op{name: name}
	defer op.end()
	op.use(t)
	if len(dst) > 0 {
		src := op.dense(t, d).view
		op.backend.Download(dst, src.Buf, d.Bytes(src.Offset))
	}
}

// To returns t converted to another element type, or t itself if it has that type. A quantised result is a
// weight: read-only and outside every scope.
func (t *Tensor) To(d DType) *Tensor {
	op := op{name: "To"}
	defer op.end()
	op.use(t)
	if t.DType() == d {
		return t
	}
	if d.IsQuantized() {
		return t.quantize(d)
	}
	return op.copyAs(t, d)
}

func bytesOf[T Element](data []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(data))), dtypeOf[T]().Bytes(len(data)))
}
