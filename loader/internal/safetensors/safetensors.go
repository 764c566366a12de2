// Package safetensors reads and writes the safetensors format.
package safetensors

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	format "github.com/nlpodyssey/safetensors"

	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/loader/internal/array"
)

var dtypes = map[format.DType]dtype.DType{
	format.BOOL: dtype.Bool,
	format.U8:   dtype.U8, format.U16: dtype.U16, format.U32: dtype.U32, format.U64: dtype.U64,
	format.I8: dtype.I8, format.I16: dtype.I16, format.I32: dtype.I32, format.I64: dtype.I64,
	format.F16: dtype.F16, format.BF16: dtype.BF16, format.F32: dtype.F32, format.F64: dtype.F64,
}

const headerStart = 8 // after the header's length

// Detect reports whether data starts as a safetensors file does.
func Detect(data []byte) bool { return len(data) > headerStart && data[headerStart] == '{' }

// Parse returns the arrays in a file's bytes, which they refer to. 8-bit floats become BF16.
func Parse(data []byte) (array.Set, error) {
	if len(data) > headerStart && !Detect(data) {
		return nil, errors.New("not a safetensors file; name one, a GGUF file or a model's folder")
	}
	if len(data) <= headerStart || binary.LittleEndian.Uint64(data) > uint64(len(data)-headerStart) {
		return nil, fmt.Errorf("the file is cut short at %d bytes; delete it and download it again", len(data))
	}
	size := binary.LittleEndian.Uint64(data)
	if size > maxHeader {
		return nil, damaged(errors.New("the header is too large"))
	}
	entries, err := parseHeader(data[headerStart:][:size])
	if err != nil {
		return nil, err
	}
	arrays, elements, at := make(array.Set, len(entries)), data[headerStart+size:], uint64(0)
	for _, e := range entries {
		end := at + uint64(e.stored.Bytes())
		if e.Offsets != [2]uint64{at, end} || end > uint64(len(elements)) {
			return nil, damaged(fmt.Errorf("tensor %q is not where the header places it", e.name))
		}
		arrays[e.name], at = e.with(elements[at:end]), end
	}
	if at != uint64(len(elements)) {
		return nil, damaged(errors.New("bytes follow the last tensor"))
	}
	return arrays, nil
}

// Tensor is what Write needs of a tensor.
type Tensor interface {
	DType() dtype.DType
	Shape() []int
	Bytes() []byte
}

// Write writes tensors as a file, asking for the bytes of one at a time.
func Write[T Tensor](w io.Writer, tensors map[string]T) error {
	views := make(map[string]view, len(tensors))
	for name, t := range tensors {
		if name == "__metadata__" {
			return errors.New("safetensors reserves the name __metadata__")
		}
		for stored, d := range dtypes {
			if d == t.DType() {
				views[name] = view{t, stored}
			}
		}
		if _, ok := views[name]; !ok {
			return fmt.Errorf("safetensors cannot hold %q, which is %v; convert it to a float type", name, t.DType())
		}
	}
	return format.SerializeToWriter(views, map[string]string{"format": "pt"}, w) // transformers looks for the format
}

// view stands in for the library's own, which refuses scalars and wants all bytes up front.
type view struct {
	tensor Tensor
	stored format.DType
}

func (v view) DType() format.DType { return v.stored }
func (v view) Data() []byte        { return v.tensor.Bytes() }

func (v view) DataLen() uint64 {
	size, _ := array.Size(v.tensor.DType(), v.tensor.Shape())
	return uint64(size)
}

func (v view) Shape() []uint64 {
	shape := []uint64{}
	for _, n := range v.tensor.Shape() {
		shape = append(shape, uint64(n))
	}
	return shape
}
