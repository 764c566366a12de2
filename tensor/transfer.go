package tensor

import (
	"slices"
	"unsafe"

	"github.com/wick/wick/device"
	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/internal/raw"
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
	return upload("FromSlice", on, dtypeOf[T](), raw.Bytes(data), shape)
}

// FromBytes returns a tensor that holds a copy of little-endian elements, or of quantised blocks as GGUF stores them.
// Any Bool but 0 is true.
func FromBytes(on Place, d DType, data []byte, shape ...int) *Tensor {
	checkBytes("FromBytes", d, data, shape)
	if d.IsQuantized() {
		return importBytes("FromBytes", on, d, data, nil, shape)
	}
	return upload("FromBytes", on, d, canonical(d, data), shape)
}

// canonical returns data, or a copy in which every true Bool is 1, as the kernels and Go assume.
func canonical(d DType, data []byte) []byte {
	if d != Bool || len(data) == 0 || slices.Max(data) <= 1 {
		return data
	}
	flags := make([]byte, len(data))
	for i, b := range data {
		flags[i] = min(b, 1)
	}
	return flags
}

func checkBytes(op string, d DType, data []byte, shape []int) {
	count := countElements(op, shape)
	switch {
	case !dtype.Valid(d):
		fail(op, "%v is not a type", d)
	case d.IsQuantized() && (len(shape) < 2 || len(shape) > 3 || shape[len(shape)-1]%d.BlockLen() != 0):
		fail(op, "a %v tensor is a matrix with rows of whole blocks of %d, or a stack of them, not %v",
			d, d.BlockLen(), slices.Clone(shape))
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

// ToSlice returns a copy of t's elements in row-major order, converted to T.
func ToSlice[T Element](t *Tensor) []T { return AppendTo([]T{}, t) }

// AppendTo appends t's elements to dst as [ToSlice] returns them. It allocates nothing if dst has room.
func AppendTo[T Element](dst []T, t *Tensor) []T {
	op := op{name: "ToSlice"}
	defer op.end()
	op.use(t)
	t = op.dense(t, dtypeOf[T]()) // First, because a device that has no room for a broadcast says so, and Go crashes.
	start := len(dst)
	dst = slices.Grow(dst, t.Len())[:start+t.Len()]
	op.download(raw.Bytes(dst[start:]), t)
	return dst
}

// Bytes returns a copy of t's elements in row-major order, as [FromBytes] takes them. t must not be quantised.
func (t *Tensor) Bytes() []byte {
	op := begin("Bytes", t)
	defer op.end()
	t = op.dense(t, t.DType())
	data := make([]byte, t.DType().Bytes(t.Len()))
	op.download(data, t)
	return data
}

// download fills dst from a contiguous operand.
func (o *op) download(dst []byte, t *Tensor) {
	if len(dst) > 0 {
		o.backend.Download(dst, t.view.Buf, t.DType().Bytes(t.view.Offset))
	}
}

// Scalar returns a tensor of rank 0 that holds value.
func Scalar[T Element](on Place, value T) *Tensor {
	return upload("Scalar", on, dtypeOf[T](), raw.Bytes([]T{value}), nil)
}

// Item returns the only element of t, converted to T.
func Item[T Element](t *Tensor) T {
	t.checkLive("Item")
	if t.Len() != 1 {
		fail("Item", "shape %v is not one element", t.view.Shape)
	}
	return ToSlice[T](t)[0]
}

// ToDevice returns t itself if it is on dev, and otherwise a copy there, outside every scope. A quantised tensor
// cannot move, because each device lays out its blocks in its own way: load it where it is needed.
func (t *Tensor) ToDevice(dev *device.Device) *Tensor {
	t.checkLive("ToDevice")
	if t.Device() == dev {
		return t
	}
	t.checkViewable("ToDevice")
	return upload("ToDevice", dev, t.DType(), t.Bytes(), t.view.Shape)
}
