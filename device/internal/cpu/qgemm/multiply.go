package qgemm

import (
	"unsafe"

	"github.com/wick/wick/device/internal/cpu/gemm"
	"github.com/wick/wick/device/internal/cpu/pool"
	"github.com/wick/wick/device/internal/cpu/simd"
	"github.com/wick/wick/internal/round"
)

// streams is how many distant groups a kernel takes by turns. Memory is fastest when read in a few long streams.
const streams = 4

type lanes = [GroupRows]float32

// A kernel adds to sums, [groups][tokens], the products of a tile of x with groups of weights that start stride
// bytes apart and have the given number of units.
type kernel func(sums *lanes, x *int8, tokens int, w *byte, stride, groups, units int)

// Multiply sets c, [m, n], to x·wᵀ for the n rows of w from first on. x is m rows in tiles from QuantizeTile.
func Multiply(c gemm.Matrix, x []Block, w Weights, m, first, n int, s *pool.Scratch) {
	lo, hi := first/GroupRows, (first+n+GroupRows-1)/GroupRows
	size, blocks := w.groupSize(), w.Cols/BlockLen
	_, _ = x[m*blocks-1], w.Data[hi*size-1]
	memory := unsafe.Slice((*lanes)(s.Floats(streams*TileRows*GroupRows)), streams*TileRows)

	gap := round.DivUp(hi-lo, streams)
	for group := lo; group < lo+gap; group++ {
		groups := round.DivUp(hi-group, gap)
		for row := 0; row < m; row += TileRows {
			tokens := min(TileRows, m-row)
			sums, tile := memory[:groups*tokens], x[row*blocks:]
			clear(sums)
			if simd.Active != simd.Portable {
				vectorKernels[w.DType](&sums[0], &tile[0].values[0], tokens, &w.Data[group*size], gap*size, groups, w.Cols/w.DType.BlockLen())
			} else {
				w.multiplyGo(sums, tile, tokens, w.Data[group*size:], gap*size)
			}
			for g := range groups {
				scatter(c.From(row, 0), sums[g*tokens:][:tokens], (group+g*gap)*GroupRows-first, n)
			}
		}
	}
}

// scatter copies a group's sums to the columns of c from col on, as far as they are in [0, n).
func scatter(c gemm.Matrix, sums []lanes, col, n int) {
	if col >= 0 && col+GroupRows <= n {
		for token, sum := range sums {
			*(*lanes)(c.Data[token*c.Stride+col:]) = sum
		}
		return
	}
	for token := range sums {
		copy(c.Row(token, n)[max(col, 0):], sums[token][max(-col, 0):])
	}
}

// multiplyGo is the kernels' portable twin.
func (w Weights) multiplyGo(sums []lanes, x []Block, tokens int, data []byte, stride int) {
	var d decoded
	for g := range len(sums) / tokens {
		for block := range w.Cols / BlockLen {
			for lane := range GroupRows {
				d.decode(w.DType, data[g*stride:], lane, block)
				for token := range tokens {
					sums[g*tokens+token][lane] += d.dot(&x[block*tokens+token])
				}
			}
		}
	}
}

func (d *decoded) dot(x *Block) float32 {
	var first, second int32
	for i := range BlockLen / 2 {
		first += int32(d.values[i]) * int32(x.values[i])
		second += int32(d.values[i+16]) * int32(x.values[i+16])
	}
	return (d.scales[0]*float32(first)+d.scales[1]*float32(second))*x.scale + d.offset*x.sum
}
