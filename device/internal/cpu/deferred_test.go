package cpu

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/internal/hostmemory"
)

// useRows multiplies by some rows of a matrix, and reads them.
func useRows(b *Backend, buf *backend.Buffer, d dtype.DType, x backend.View, first, n int) []float32 {
	tokens, cols := x.Rows()
	p := backend.Product{Dst: floatView(nil, tokens, n), Weight: viewOn(buf, d, n, cols)}
	p.Weight.Offset = first * cols
	rows := floatView(nil, n, cols)
	b.Copy(rows, p.Weight)
	b.Linear(x, backend.Identity, []backend.Product{p})
	return slices.Concat(floats(p.Dst), floats(rows))
}

func TestDeferredWeightsGiveTheSameBits(t *testing.T) {
	const rows, cols = 203, 256
	r := rand.New(rand.NewPCG(5, 5))
	for _, d := range quantizedTypes {
		data, _ := encode(d, normals(r, rows*cols))
		for _, available := range []int{0, 900} {
			t.Run(fmt.Sprint(d, available), func(t *testing.T) {
				b := New(3)
				b.weights.Measure = func() hostmemory.Memory { return hostmemory.Memory{Total: 1000, Available: available} }
				eager, _ := b.Import(d, []int{rows, cols}, data, false)
				buf := b.ImportDeferred(d, rows, cols, data, func([]byte) {})
				var users sync.WaitGroup
				for _, part := range [][3]int{{1, 70, 9}, {30, 5, 100}, {2, 190, 13}, {1, 0, rows}, {25, 0, rows}} {
					x := floatView(normals(r, part[0]*cols), part[0], cols)
					want := useRows(b, eager, d, x, part[1], part[2])
					for range 3 {
						users.Go(func() {
							if !slices.Equal(useRows(b, buf, d, x, part[1], part[2]), want) {
								t.Errorf("%d tokens by %d rows from row %d differ", part[0], part[2], part[1])
							}
						})
					}
					users.Wait()
				}
				if copied := buf.Private.(*packing).deferred.home.Load() != nil; copied != (available > 0) {
					t.Errorf("made a copy: %v", copied)
				}
				b.Discard(buf)
			})
		}
	}
}

func TestPackedWeightsNoLongerNeedTheirPages(t *testing.T) {
	const rows, cols = 4096, 4096
	b, data := New(2), make([]byte, dtype.Q8_0.Bytes(rows*cols))
	b.weights.Measure = func() hostmemory.Memory { return hostmemory.Memory{Total: 1, Available: 1} }
	evicted := make(chan int, rows)
	buf := b.ImportDeferred(dtype.Q8_0, rows, cols, data, func(part []byte) { evicted <- len(part) })
	p := backend.Product{Dst: floatView(nil, 1, rows), Weight: viewOn(buf, dtype.Q8_0, rows, cols)}
	x := floatView(slices.Repeat([]float32{1}, cols), 1, cols)
	b.Linear(x, backend.Identity, []backend.Product{p})
	for i := range data {
		data[i] = 0x3c
	}
	b.Linear(x, backend.Identity, []backend.Product{p})
	if len(evicted) != 1 || slices.Max(floats(p.Dst)) != 0 {
		t.Errorf("the file was evicted %d times, and a product of zeros is %v", len(evicted), slices.Max(floats(p.Dst)))
	}
}
