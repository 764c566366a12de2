package qgemm

import (
	"cmp"

	"github.com/wick/wick/device/internal/cpu/gemm"
	"github.com/wick/wick/device/internal/cpu/pool"
	"github.com/wick/wick/internal/round"
)

// usualStreams is how many distant groups a kernel takes by turns. Memory is fastest when read in a few long streams.
const usualStreams = 4

// Multiply sets c, [m, n], to x·wᵀ for the n rows of w from first on. x is m rows in tiles from the QuantizeTile of
// w's kernels.
func Multiply(c gemm.Matrix, x []Block, w Weights, m, first, n int, s *pool.Scratch) {
	width, streams := w.Kernels.GroupRows, cmp.Or(w.Kernels.streams, usualStreams)
	lo, hi := first/width, round.DivUp(first+n, width)
	size, blocks := w.groupSize(), w.Cols/BlockLen
	_, _ = x[m*blocks-1], w.Data[hi*size-1]
	if single := w.Kernels.single; m == 1 && single != nil && single[w.DType] != nil && first%width == 0 && n%width == 0 {
		single[w.DType](&c.Row(0, n)[0], &x[0].values[0], &w.Data[lo*size], hi-lo, w.Cols/w.DType.BlockLen())
		return
	}
	memory := s.Floats(streams * TileRows * width)
	clear(memory[:streams*min(m, TileRows)*width])

	gap := round.DivUp(hi-lo, streams)
	for group := lo; group < lo+gap; group++ {
		groups := round.DivUp(hi-group, gap)
		for row := 0; row < m; row += TileRows {
			tokens := min(TileRows, m-row)
			sums, tile := memory[:groups*tokens*width], x[row*blocks:]
			if kernels := w.Kernels.multiply; kernels != nil {
				kernels[w.DType](&sums[0], &tile[0].values[0], tokens, &w.Data[group*size], gap*size, groups, w.Cols/w.DType.BlockLen())
			} else {
				w.multiplyGo(sums, tile, tokens, w.Data[group*size:], gap*size)
			}
			for g := range groups {
				w.Kernels.scatter(c.From(row, 0), sums[g*tokens*width:][:tokens*width], (group+g*gap)*width-first, n)
			}
		}
	}
}

// scatter moves a group's sums to the columns of c from col on, as far as they are in [0, n), and leaves zeros.
func (k *Kernels) scatter(c gemm.Matrix, sums []float32, col, n int) {
	const narrow = 8 // A copy of so few is quickest inline.
	width, tokens := k.GroupRows, len(sums)/k.GroupRows
	switch whole := col >= 0 && col+width <= n; {
	case whole && k.drain != nil:
		_ = c.Row(tokens-1, n)
		k.drain(&c.Data[col], 4*c.Stride, &sums[0], tokens)
		return
	case whole && width == narrow:
		for token := range tokens {
			sum := [narrow]float32(sums[token*narrow:])
			*(*[narrow]float32)(c.Data[token*c.Stride+col:]) = sum
		}
	default:
		for token := range tokens {
			copy(c.Row(token, n)[max(col, 0):], sums[token*width:][max(-col, 0):width])
		}
	}
	clear(sums)
}

// multiplyGo is the kernels' portable twin.
func (w Weights) multiplyGo(sums []float32, x []Block, tokens int, data []byte, stride int) {
	var d decoded
	f := w.layout()
	for g := range len(sums) / (tokens * f.rows) {
		for block := range w.Cols / BlockLen {
			for lane := range f.rows {
				d.decode(w.DType, f, data[g*stride:], lane, block)
				for token := range tokens {
					sums[(g*tokens+token)*f.rows+lane] += d.dot(&x[block*tokens+token])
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
	offsets := d.offsets[1]*x.sum + (d.offsets[0]-d.offsets[1])*x.firstSum
	return (d.scales[0]*float32(first)+d.scales[1]*float32(second))*x.scale + offsets
}
