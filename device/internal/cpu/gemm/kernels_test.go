package gemm

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/wick/wick/device/internal/cpu/pool"
	"github.com/wick/wick/device/internal/cpu/simd"
	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/internal/quant"
)

// integers returns a matrix with a gap after each row. Its elements are so small that every type holds them, and
// that their products add up exactly in any order.
func integers(rows, cols int) Matrix {
	r := rand.New(rand.NewPCG(uint64(rows), uint64(cols)))
	m := Matrix{make([]float32, rows*(cols+3)), cols + 3}
	for i := range m.Data {
		m.Data[i] = float32(r.IntN(201) - 100)
	}
	return m
}

func packedAs(d dtype.DType, m Matrix) Packed {
	p := Packed{Data: make([]byte, d.Bytes(len(m.Data))), DType: d, Stride: d.Bytes(m.Stride)}
	if d != dtype.I8 {
		quant.Quantize(d, p.Data, m.Data)
		return p
	}
	for i, v := range m.Data {
		p.Data[i] = byte(int8(v))
	}
	return p
}

// compare checks that f makes the same of a matrix, gaps included, at every level as in plain Go.
func compare(t *testing.T, what string, rows, cols int, f func(dst Matrix)) {
	t.Helper()
	if len(simd.Available) == 1 {
		t.Skip("there are no vector kernels to compare")
	}
	want := integers(rows, cols)
	simd.With(simd.Portable, func() { f(want) })
	for _, level := range simd.Available[1:] {
		got := integers(rows, cols)
		simd.With(level, func() { f(got) })
		if !slices.Equal(got.Data, want.Data) {
			t.Errorf("%v: %s: got %v, want %v", level, what, got.Data, want.Data)
		}
	}
}

func TestTilesMatchPlainGo(t *testing.T) {
	const panels = 11 // enough for a run of tiles of every width
	for _, d := range []dtype.DType{dtype.F32, dtype.F16, dtype.I8} {
		for m := 1; m <= TileRows; m++ {
			for _, k := range []int{1, 4, 23} {
				a, b := integers(m, k), packedAs(d, integers(panels, k*PanelWidth))
				const n = panels * PanelWidth
				compare(t, fmt.Sprint(d, m, k), m, n, func(c Matrix) { Multiply(c, a, b, Matrix{}, m, n, k) })
				compare(t, fmt.Sprint(d, m, k, " plus itself"), m, n, func(c Matrix) { Multiply(c, a, b, c, m, n, k) })
				compare(t, fmt.Sprint(d, m, k, " plus biases"), m, n, func(c Matrix) { Multiply(c, a, b, Matrix{Data: integers(1, n).Data}, m, n, k) })
			}
		}
	}
}

func TestPairsMultiplyAsTheirHalvesDo(t *testing.T) {
	const n = 11*PanelWidth + 5
	s := new(pool.Scratch)
	for _, k := range []int{16, 80, 2*blockDepth + 48} {
		w, bias := integers(n, k+1), integers(1, n).Data[:n]
		pairs := packedAs(dtype.BF16, w)
		pairs.DType = Pairs
		for m := 1; m <= TileRows+1; m++ {
			x := integers(m, k)
			rounded := Matrix{make([]float32, m*k/2), k / 2}
			RoundToPairs(rounded, x, m, k)
			for name, multiply := range map[string]func(c, x Matrix, w Packed, k int){
				"Dot":     func(c, x Matrix, w Packed, k int) { Dot(c, x, w, m, n, k, s) },
				"Blocked": func(c, x Matrix, w Packed, k int) { BlockedTransposed(c, x, w, m, n, k, Matrix{Data: bias}, nil, s) },
			} {
				want := integers(m, n)
				multiply(want, x, w.Pack(), k)
				for _, level := range simd.Available {
					simd.With(level, func() {
						if sets.Active().tiles[Pairs] == nil {
							return
						}
						got := integers(m, n)
						if multiply(got, rounded, pairs, k/2); !slices.Equal(got.Data, want.Data) {
							t.Errorf("%v: %s of %d rows and depth %d differs from that of floats", level, name, m, k)
						}
					})
				}
			}
		}
	}
}

func TestDotsAndTransposesMatchPlainGo(t *testing.T) {
	const n = 25
	for _, d := range []dtype.DType{dtype.F32, dtype.F16, dtype.BF16} {
		for _, k := range []int{8, 32, 88} {
			w := packedAs(d, integers(n, k))
			for m := 1; m <= 2*mostDotTokens; m++ {
				compare(t, fmt.Sprint("Dot ", d, m, k), m, n, func(c Matrix) { Dot(c, integers(m, k), w, m, n, k, new(pool.Scratch)) })
			}
			compare(t, fmt.Sprint("PackTransposed ", d, k), 2, k*PanelWidth, func(panels Matrix) { PackTransposed(panels, w, n, k) })
		}
	}
}
