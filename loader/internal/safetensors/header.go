package safetensors

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	format "github.com/nlpodyssey/safetensors"

	"github.com/wick/wick/loader/internal/array"
)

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
	var entries map[string]json.RawMessage
	if err := json.Unmarshal(header, &entries); err != nil {
		return nil, fmt.Errorf("the header is damaged (%w)", err)
	}
	delete(entries, "__metadata__")
	arrays := make(array.Set, len(entries))
	for name, text := range entries {
		var entry struct {
			DType string
			Shape []int
		}
		if err := json.Unmarshal(text, &entry); err != nil {
			return nil, fmt.Errorf("the header is damaged (%w)", err)
		}
		stored, err := format.ParseDType(entry.DType)
		if err != nil {
			return nil, typeError(entry.DType)
		}
		if _, ok := array.Size(dtypes[stored], entry.Shape); !ok {
			return nil, fmt.Errorf("tensor %q has the impossible shape %v", name, entry.Shape)
		}
		arrays[name] = array.Array{DType: dtypes[stored], Shape: entry.Shape}
	}
	return arrays, nil
}

// A typeError names a type of tensor that Wick lacks.
type typeError string

func (typeError) Unwrap() error { return errors.ErrUnsupported }

func (e typeError) Error() string {
	return fmt.Sprintf("tensors of type %.20s are not supported; use a bf16, f16 or f32 release of the model", string(e))
}
