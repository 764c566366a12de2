package array

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/internal/quant"
	"github.com/wick/wick/loader/internal/mapped"
)

const height, width = 4229, 256 // several parts, and a short piece

func element(row, column int) float32 { return float32((row*31+column*7)%251 - 125) } // exact in every float type

func matrix(d dtype.DType, rows, columns int, at func(row, column int) float32) Array {
	values := make([]float32, rows*columns)
	for i := range values {
		values[i] = at(i/columns, i%columns)
	}
	a := Array{DType: d, Shape: []int{rows, columns}, Data: make([]byte, d.Bytes(len(values)))}
	quant.Quantize(d, a.Data, values)
	return a
}

func setWorkers(t *testing.T, n int) {
	was := runtime.GOMAXPROCS(n)
	t.Cleanup(func() { runtime.GOMAXPROCS(was) })
}

func TestPiecesMakeTheWholeArray(t *testing.T) {
	stored := matrix(dtype.BF16, height, width, element)
	flip := func(row int) int { return height - 1 - row }
	edited := stored.Edit(dtype.F32, func(first int, values []float32) {
		for i := range values {
			values[i] += float32(first + i/width)
		}
	})
	editedAndFlipped := func(row, column int) float32 { return element(flip(row), column) + float32(flip(row)) }
	transposed := func(row, column int) float32 { return element(column, row) }
	cases := map[string]struct{ got, want Array }{
		"stored":    {stored, stored},
		"quantised": {stored.To(dtype.Q4_0), matrix(dtype.Q4_0, height, width, element)},
		"chained":   {edited.Reorder(flip).To(dtype.Q8_0), matrix(dtype.Q8_0, height, width, editedAndFlipped)},
		"empty":     {stored.Narrow(3, 0).To(dtype.F32), Array{}},
	}
	for _, d := range []dtype.DType{dtype.F16, dtype.F32, dtype.F64} {
		cases["transposed "+d.String()] = struct{ got, want Array }{
			matrix(d, height, width, element).Transpose(), matrix(d, width, height, transposed),
		}
	}
	for _, workers := range []int{1, 3} {
		setWorkers(t, workers)
		for name, c := range cases {
			filled := bytes.Repeat([]byte{0xff}, c.got.Bytes())
			if err := c.got.Fill(filled); err != nil || !bytes.Equal(filled, c.want.Data) {
				t.Errorf("%s, %d workers: Fill differs: %v", name, workers, err)
			}
			var visited []byte
			err := c.got.Each(func(piece []byte) error { visited = append(visited, piece...); return nil })
			if err != nil || !bytes.Equal(visited, c.want.Data) {
				t.Errorf("%s, %d workers: Each differs: %v", name, workers, err)
			}
		}
	}
}

func TestEachStopsAtAnError(t *testing.T) {
	setWorkers(t, 3)
	full, visits := errors.New("the disk is full"), 0
	err := matrix(dtype.F32, height, width, element).To(dtype.Q8_0).Each(func([]byte) error {
		if visits++; visits == 2 {
			return full
		}
		return nil
	})
	if !errors.Is(err, full) || visits != 2 {
		t.Errorf("got %v after %d visits", err, visits)
	}
}

func TestAFileCutShortIsAnError(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a mapped file cannot be cut short")
	}
	a, path := matrix(dtype.BF16, height, width, element), filepath.Join(t.TempDir(), "weights")
	err := os.WriteFile(path, a.Data, 0o600)
	if err == nil {
		a.File, err = mapped.Open(path)
	}
	if err != nil {
		t.Fatal(err)
	}
	defer a.File.Close()
	err = a.File.Read(func(data []byte) error { a.Data = data; return os.Truncate(path, int64(len(data)/2)) })
	if err != nil {
		t.Fatal(err)
	}
	a = a.To(dtype.Q8_0)
	for _, err := range []error{a.Fill(make([]byte, a.Bytes())), a.Each(func([]byte) error { return nil })} {
		if err == nil || !strings.Contains(err.Error(), "cut short") {
			t.Errorf("got %v", err)
		}
	}
}

// BenchmarkFill converts a bf16 matrix that is too large for the caches.
func BenchmarkFill(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	a := matrix(dtype.BF16, 8192, 2048, func(int, int) float32 { return float32(random.NormFloat64()) })
	for _, d := range []dtype.DType{dtype.F16, dtype.Q8_0, dtype.Q4_0, dtype.Q4_K, dtype.Q6_K} {
		b.Run(d.String(), func(b *testing.B) {
			converted := a.To(d)
			dst := make([]byte, converted.Bytes())
			b.SetBytes(int64(a.Bytes()))
			b.ReportAllocs()
			for b.Loop() {
				if err := converted.Fill(dst); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
