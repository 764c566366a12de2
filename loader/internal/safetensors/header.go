package safetensors

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	format "github.com/nlpodyssey/safetensors"

	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/internal/quant"
	"github.com/wick/wick/loader/internal/array"
)

var float8 = map[string]*quant.Float8{"F8_E4M3": quant.E4M3, "F8_E5M2": quant.E5M2, "F8_E8M0": quant.E8M0}

const maxHeader = 100_000_000 // the format's own limit

// ReadHeader returns the arrays of a file without their data, which it does not read.
func ReadHeader(file *io.SectionReader) (array.Set, error) {
	start := make([]byte, headerStart+1)
	if _, err := file.ReadAt(start, 0); err != nil && err != io.EOF {
		return nil, err
	}
	size := binary.LittleEndian.Uint64(start)
	if !Detect(start) || size > uint64(min(file.Size()-headerStart, maxHeader)) {
		return nil, errors.New("not a safetensors file, or one that is cut short")
	}
	header := make([]byte, size)
	if _, err := file.ReadAt(header, headerStart); err != nil && err != io.EOF {
		return nil, err
	}
	entries, err := parseHeader(header)
	if err != nil {
		return nil, err
	}
	arrays := make(array.Set, len(entries))
	for _, e := range entries {
		arrays[e.name] = e.with(nil)
	}
	return arrays, nil
}

// An entry describes one tensor. The library's own reader knows no 8-bit floats.
type entry struct {
	DType   string
	Shape   []uint64
	Offsets [2]uint64 `json:"data_offsets"`

	name   string
	stored array.Array // in which an 8-bit float is a U8
}

// parseHeader returns the entries in the order of their data.
func parseHeader(header []byte) ([]entry, error) {
	var texts map[string]json.RawMessage
	if err := json.Unmarshal(header, &texts); err != nil {
		return nil, damaged(err)
	}
	delete(texts, "__metadata__")
	entries := make([]entry, 0, len(texts))
	for name, text := range texts {
		e := entry{name: name, stored: array.Array{DType: dtype.U8, Shape: []int{}}}
		if err := json.Unmarshal(text, &e); err != nil || e.Shape == nil {
			return nil, damaged(fmt.Errorf("the header does not describe tensor %q", name))
		}
		if known, err := format.ParseDType(e.DType); err == nil {
			e.stored.DType = dtypes[known]
		} else if float8[e.DType] == nil {
			return nil, typeError(e.DType)
		}
		for _, n := range e.Shape {
			e.stored.Shape = append(e.stored.Shape, int(n))
		}
		if _, ok := array.Size(e.stored.DType, e.stored.Shape); !ok {
			return nil, fmt.Errorf("tensor %q has the impossible shape %v", name, e.Shape)
		}
		entries = append(entries, e)
	}
	slices.SortFunc(entries, func(a, b entry) int {
		return cmp.Or(slices.Compare(a.Offsets[:], b.Offsets[:]), cmp.Compare(a.name, b.name))
	})
	return entries, nil
}

// with returns the array that has the given bytes, which are nil if it is only described.
func (e entry) with(data []byte) array.Array {
	e.stored.Data = data
	if table := float8[e.DType]; table != nil {
		e.stored.Unscaled = true
		return e.stored.Recode(dtype.BF16, table.Widen)
	}
	return e.stored
}

func damaged(cause error) error {
	return fmt.Errorf("the file is cut short or damaged (%w); delete it and download it again", cause)
}

// A typeError names a type of tensor that Wick lacks.
type typeError string

func (typeError) Unwrap() error { return errors.ErrUnsupported }

func (e typeError) Error() string {
	return fmt.Sprintf("tensors of type %.20s are not supported; use a bf16, f16 or f32 release of the model", string(e))
}
