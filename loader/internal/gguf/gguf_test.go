package gguf

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/loader/internal/array"
)

var (
	sampleMetadata = Metadata{
		"u8": uint8(1), "i8": int8(-1), "u16": uint16(2), "i16": int16(-2), "u32": uint32(3), "i32": int32(-3),
		"u64": uint64(4), "i64": int64(-4), "f32": float32(0.5), "f64": 0.25, "bool": true, "text": "é",
		"texts": []string{"a", "", "bc"}, "ints": []int32{1, 2}, "flags": []bool{true, false}, "none": []float32{},
	}
	sampleArrays = array.Set{
		"blocks": {DType: dtype.Q8_0, Shape: []int{2, 32}, Data: bytes.Repeat([]byte{7}, 68)},
		"vector": array.Vector([]float32{1, 2, 3}),
	}
)

func written(t testing.TB, metadata Metadata, arrays array.Set) []byte {
	var file bytes.Buffer
	if err := Write(&file, metadata, arrays); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func TestRoundTrip(t *testing.T) {
	metadata, arrays, err := Parse(written(t, sampleMetadata, sampleArrays))
	if err != nil || !reflect.DeepEqual(metadata, sampleMetadata) || !reflect.DeepEqual(arrays, sampleArrays) {
		t.Errorf("got %v, %v, error %v", metadata, arrays, err)
	}
}

// damagedFiles maps each to part of the error that it must give.
func damagedFiles(t testing.TB) map[string][]byte {
	file := written(t, sampleMetadata, sampleArrays)
	patch := func(after string, skip int, with ...byte) []byte {
		patched := slices.Clone(file)
		copy(patched[bytes.Index(file, []byte(after))+len(after)+skip:], with)
		return patched
	}
	huge := []byte{0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x7f}
	return map[string][]byte{
		"not a GGUF":               []byte("ggjt and so on"),
		"version 1":                patch("GGUF", 0, 1),
		"big-endian":               patch("GGUF", 0, 0, 0, 0, 3),
		"cut short|tensor count":   patch("GGUF", 4, huge...),
		"cut short|key count":      patch("GGUF", 12, huge...),
		"cut short|key length":     patch("GGUF", 20, huge...),
		"cut short|list of text":   patch("texts", 8, huge...),
		"cut short|list of ints":   patch("ints", 8, huge...),
		"cut short|offset":         patch("vector", 16, 0, 0, 0, 0, 0, 0, 0, 0x80),
		"unsupported type 9":       patch("ints", 4, 9),
		"appears twice":            bytes.Replace(file, []byte("u16"), []byte("i16"), 1),
		"200 dimensions":           patch("blocks", 0, 200),
		"impossible shape|huge":    patch("blocks", 12, huge...),
		"impossible shape|blocks":  patch("blocks", 4, 33),
		"of type Q8_K":             patch("blocks", 20, 15),
		"of type number 99":        patch("blocks", 20, 99),
		"out of place|overlapping": patch("vector", 16, 32),
		"out of place|unaligned":   patch("vector", 16, 97),
		"power of two":             bytes.Replace(written(t, Metadata{"general.alignmenT": uint32(0)}, nil), []byte("T"), []byte("t"), 1),
	}
}

func TestDamagedFilesAreRefused(t *testing.T) {
	for name, file := range damagedFiles(t) {
		cause, _, _ := strings.Cut(name, "|")
		if _, _, err := Parse(file); !strings.Contains(fmt.Sprint(err), cause) {
			t.Errorf("%s: got error %v", name, err)
		}
	}
	file := written(t, sampleMetadata, sampleArrays)
	for n := range len(file) - padding(12, defaultAlignment) {
		if _, _, err := Parse(file[:n]); !strings.Contains(fmt.Sprint(err), "cut short") {
			t.Errorf("the first %d bytes: got error %v", n, err)
		}
	}
}

// meteredFile fails past a number of bytes.
type meteredFile struct {
	data   []byte
	budget int
}

var errBudget = errors.New("too much was read")

func (m *meteredFile) ReadAt(p []byte, offset int64) (int, error) {
	if m.budget -= len(p); m.budget < 0 {
		return 0, errBudget
	}
	return copy(p, m.data[offset:]), nil
}

func readHeader(file []byte, budget int, with ...string) (Metadata, array.Set, error) {
	return ReadHeader(io.NewSectionReader(&meteredFile{file, budget}, 0, int64(len(file))), with...)
}

func TestReadHeaderLeavesTheWeights(t *testing.T) {
	want := Metadata{"tokens": slices.Repeat([]string{"word"}, 50_000)}
	file := written(t, want, array.Set{"large": array.Vector(make([]float32, 1<<20)), "vector": sampleArrays["vector"]})
	metadata, arrays, err := readHeader(file, 2*len(written(t, want, nil)), "vector", "absent")
	wantArrays := array.Set{"large": {DType: dtype.F32, Shape: []int{1 << 20}}, "vector": sampleArrays["vector"]}
	if err != nil || !reflect.DeepEqual(metadata, want) || !reflect.DeepEqual(arrays, wantArrays) {
		t.Errorf("got %v, error %v", arrays, err)
	}
	if _, _, err := readHeader(file, 300_000); !errors.Is(err, errBudget) {
		t.Errorf("a failed read gives %v", err)
	}
}

// Whatever Parse accepts must survive being written and read again, and ReadHeader must judge every file as it does.
func FuzzParse(f *testing.F) {
	f.Add(written(f, sampleMetadata, sampleArrays))
	for _, file := range damagedFiles(f) {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		metadata, arrays, err := Parse(file)
		_, described, headerErr := readHeader(file, 2*len(file))
		if fmt.Sprint(headerErr) != fmt.Sprint(err) || len(described) != len(arrays) {
			t.Errorf("ReadHeader gives %v, error %v; Parse %v, error %v", described, headerErr, arrays, err)
		}
		if err != nil {
			return
		}
		_, again, err := Parse(written(t, metadata, arrays))
		if err != nil || !reflect.DeepEqual(again, arrays) {
			t.Errorf("got %v, want %v; error %v", again, arrays, err)
		}
	})
}
