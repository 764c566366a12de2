package attention

import (
	"github.com/wick/wick/device/internal/cpu/gemm"
	"github.com/wick/wick/device/internal/cpu/pool"
	"github.com/wick/wick/device/internal/cpu/vec"
	"github.com/wick/wick/internal/round"
)

// takesPairs reports whether a task rounds its operands to BF16: if it may, and that saves time. Its queries then see
// every key.
func (a *Call) takesPairs(t *task) bool {
	allowed := a.BF16 && a.k != nil && !a.Causal && a.Window == 0 && a.HeadDim%2 == 0
	return allowed && gemm.PairsPay() && t.span.Len > 2*pageTokens
}

// packPairs is pack for Pairs. Keys are paired along the head, and values along the positions.
func (b *keyBlock) packPairs(k, v gemm.Matrix, headDim int, s *pool.Scratch) {
	pack := func(x gemm.Matrix, rows, depth int) gemm.Packed {
		panels := gemm.Matrix{Data: s.Floats(round.Up(rows, gemm.PanelWidth) * depth / 2), Stride: depth / 2 * gemm.PanelWidth}
		defer s.Rewind(s.Mark())
		rounded := gemm.Matrix{Data: s.Floats(rows * depth / 2), Stride: depth / 2}
		gemm.RoundToPairs(rounded, x, rows, depth)
		gemm.PackTransposed(panels, rounded.PackPairs(), rows, depth/2)
		return panels.PackPairs()
	}
	b.keys[0] = pack(k, b.hi, headDim)

	even := round.Up(b.hi, 2)
	transposed := gemm.Matrix{Data: s.Floats(headDim * even), Stride: even}
	if even > b.hi {
		clear(transposed.Data)
	}
	vec.Transpose(transposed.Data, v.Data, headDim, b.hi, even, v.Stride)
	b.values[0] = pack(transposed, headDim, even)
}

// addPairs is addValues for all the block's positions, up to hi.
func (b *keyBlock) addPairs(sums, weights gemm.Matrix, rows, hi int) {
	even := round.Up(hi, 2)
	for row := range rows {
		clear(weights.Row(row, even)[hi:])
	}
	gemm.RoundToPairs(b.pairs, weights, rows, even)
	gemm.Multiply(sums, b.pairs, b.values[0], sums, rows, sums.Stride, even/2)
}
