package gguf

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"math/bits"
	"slices"

	"github.com/wick/wick/loader/internal/array"
)

// Parse returns a file's metadata, which is copied, and its tensors, which refer to data. It checks every count and
// offset against the size of data before it allocates.
func Parse(data []byte) (Metadata, array.Set, error) {
	r := &reader{data: data, size: len(data)}
	metadata, tensors := r.header()
	if r.err != nil {
		return nil, nil, r.err
	}
	arrays := array.Set{}
	for name, t := range tensors {
		t.Data = data[t.offset:][:t.Bytes()]
		arrays[name] = t.values()
	}
	return metadata, arrays, nil
}

// ReadHeader is Parse for a file that is costly to read, and makes the same checks. It reads the header from the
// start, in pieces that double in size, and then only the tensors named in with; the others have no Data.
// An error of the file's ReadAt is returned as it is.
func ReadHeader(file *io.SectionReader, with ...string) (Metadata, array.Set, error) {
	r := &reader{file: file, size: int(file.Size())}
	metadata, tensors := r.header()
	arrays := array.Set{}
	for name, t := range tensors {
		if slices.Contains(with, name) && r.err == nil {
			t.Data = r.fetch(nil, t.offset, t.Bytes())
		}
		arrays[name] = t.values()
	}
	if r.err != nil {
		return nil, nil, r.err
	}
	return metadata, arrays, nil
}

// header returns the metadata, and the tensors without their data.
func (r *reader) header() (Metadata, map[string]stored) {
	if start := r.take(uint64(len(magic))); start != nil && string(start) != magic {
		r.fail(errors.New("not a GGUF file; check the download"))
	}
	switch version := r.uint32(); {
	case r.err != nil || version == 2 || version == 3:
	case bits.ReverseBytes32(version) <= 3:
		r.fail(Unsupported("the file is big-endian; use a little-endian one"))
	default:
		r.fail(Unsupported("GGUF version %d is not supported; use a file of version 2 or 3", version))
	}
	const smallestTensor, smallestPair = 24, 13
	tensorCount, pairCount := r.count(smallestTensor), r.count(smallestPair)
	metadata := r.metadata(pairCount)
	fields := Fields{Metadata: metadata}
	alignment := fields.Int(alignmentKey, defaultAlignment)
	if alignment <= 0 || alignment&(alignment-1) != 0 {
		r.damaged("the alignment is not a power of two")
	}
	return metadata, r.tensors(tensorCount, alignment)
}

func (r *reader) metadata(count int) Metadata {
	metadata := Metadata{}
	for i := 0; i < count && r.err == nil; i++ {
		key, code := r.string(), r.uint32()
		if metadata[key] != nil {
			r.damaged("the key %.80q appears twice", key)
		}
		list := code == arrayCode
		if list {
			code = r.uint32()
		}
		if read := valueReaders[code]; read != nil {
			metadata[key] = read(r, list)
		} else {
			r.damaged("the value of %.80q has the unsupported type %d", key, code)
		}
	}
	return metadata
}

var valueReaders = map[uint32]func(r *reader, list bool) any{
	uint8Code: fixed[uint8], uint16Code: fixed[uint16], uint32Code: fixed[uint32], uint64Code: fixed[uint64],
	int8Code: fixed[int8], int16Code: fixed[int16], int32Code: fixed[int32], int64Code: fixed[int64],
	float32Code: fixed[float32], float64Code: fixed[float64], boolCode: fixed[bool], stringCode: text,
}

func fixed[T any](r *reader, list bool) any {
	size, n := binary.Size(*new(T)), 1
	if list {
		n = r.count(size)
	}
	values := make([]T, n)
	_, _ = binary.Decode(r.take(uint64(n*size)), binary.LittleEndian, values) // fails only if take did
	if list {
		return values
	}
	return values[0]
}

func text(r *reader, list bool) any {
	if !list {
		return r.string()
	}
	values := make([]string, r.count(8))
	for i := 0; i < len(values) && r.err == nil; i++ {
		values[i] = r.string()
	}
	return values
}

func (r *reader) tensors(count, alignment int) map[string]stored {
	arrays, offsets := map[string]stored{}, map[string]uint64{}
	for i := 0; i < count && r.err == nil; i++ {
		name := r.string()
		if _, ok := arrays[name]; ok {
			r.damaged("the tensor %.80q appears twice", name)
		}
		arrays[name] = r.describeTensor(name)
		offsets[name] = r.uint64()
	}
	if count == 0 || r.err != nil {
		return nil
	}
	r.skip(uint64(padding(r.offset, alignment)))
	start := r.offset
	// Tensors may not overlap, or a small file could stand for any amount of memory.
	for _, name := range slices.SortedFunc(maps.Keys(arrays), func(a, b string) int {
		return cmp.Or(cmp.Compare(offsets[a], offsets[b]), arrays[a].Bytes()-arrays[b].Bytes())
	}) {
		offset, reached := offsets[name], uint64(r.offset-start)
		if offset < reached || offset%uint64(alignment) != 0 {
			r.damaged("the tensor %.80q is out of place", name)
		}
		r.skip(offset - reached)
		t := arrays[name]
		t.offset = r.offset
		arrays[name] = t
		r.skip(uint64(t.Bytes()))
	}
	return arrays
}

func (r *reader) describeTensor(name string) stored {
	rank := r.uint32()
	if rank > maxRank {
		r.damaged("the tensor %.80q has %d dimensions", name, rank)
		return stored{}
	}
	shape := make([]int, rank)
	for i := range shape {
		shape[len(shape)-1-i] = int(r.uint64()) // GGUF puts the innermost dimension first
	}
	code := r.uint32()
	if rare := rareTypes[code]; rare != nil {
		t, ok := rareBytes(rare, shape)
		if !ok {
			r.damaged("the %s tensor %.80q has the impossible shape %v", rare.Name, name, shape)
		}
		return t
	}
	d, ok := dtypes[code]
	if !ok {
		r.fail(refuseType(name, code))
	} else if _, ok := array.Size(d, shape); !ok {
		r.damaged("the %v tensor %.80q has the impossible shape %v", d, name, shape)
	}
	return stored{Array: array.Array{DType: d, Shape: shape}}
}
