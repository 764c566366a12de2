package cpu

import (
	"github.com/wick/wick/device/internal/cpu/gemm"
	"github.com/wick/wick/device/internal/cpu/pool"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/raw"
	"github.com/wick/wick/internal/round"
)

// matMulF32 multiplies [batch..., m, k] by [batch..., k, n], with any strides, into a contiguous dst.
func (b *Backend) matMulF32(dst, x, y backend.View) {
	rowDim, colDim := len(dst.Shape)-2, len(dst.Shape)-1
	m, n, k := dst.Shape[rowDim], dst.Shape[colDim], x.Shape[colDim]
	runsAlong := func(v backend.View, dim, other int) bool {
		return (v.Strides[dim] == 1 || v.Shape[dim] == 1) && v.Strides[other] >= 0
	}
	if !runsAlong(x, colDim, rowDim) {
		x = b.contiguousCopy(x)
		defer b.Free(x.Buf)
	}
	transposed := runsAlong(y, rowDim, colDim)
	if !transposed && !runsAlong(y, colDim, rowDim) {
		y = b.contiguousCopy(y)
		defer b.Free(y.Buf)
	}

	batches := dst.Len() / (m * n)
	blocks := cutBlocks(m, []int{n}, round.DivUp(b.Threads(), batches))
	grain := round.DivUp(len(blocks)<<17, m*n*k)
	b.pool.Range(batches*len(blocks), grain, func(lo, hi int, s *pool.Scratch) {
		for task := lo; task < hi; task++ {
			batch, at := task/len(blocks), blocks[task%len(blocks)]
			c := gemm.Matrix{Data: floats(dst)[batch*m*n:], Stride: n}.From(at.row, at.col)
			a := gemm.Matrix{Data: matrixAt(x, batch), Stride: x.Strides[rowDim]}.From(at.row, 0)
			if transposed {
				w := gemm.Matrix{Data: matrixAt(y, batch), Stride: y.Strides[colDim]}.From(at.col, 0)
				multiplyTransposed(c, a, w.Pack(), at, m, k, nil, nil, s)
				continue
			}
			w := gemm.Matrix{Data: matrixAt(y, batch), Stride: y.Strides[rowDim]}
			gemm.Blocked(c, a, at.rows, at.cols, k, gemm.Matrix{}, nil, s, func(panels gemm.Matrix, lo, hi int) {
				gemm.PackRows(panels, w.From(lo, at.col), hi-lo, at.cols)
			})
		}
	})
}

// multiplyTransposed computes a block of x·wᵀ, from the block's rows of x and of w. The whole of x is [m, k].
func multiplyTransposed(c, x gemm.Matrix, w gemm.Packed, at block, m, k int, bias []float32, then func(row int), s *pool.Scratch) {
	if m <= dotRows && k%gemm.DotStep == 0 {
		gemm.Dot(c, x, w, at.rows, at.cols, k, s)
		gemm.Finish(c, at.rows, at.cols, bias, then)
		return
	}
	for col := 0; col < at.cols; col += gemm.BlockWidth() {
		cols := min(gemm.BlockWidth(), at.cols-col)
		var finished func(row int)
		if col+cols == at.cols {
			finished = then
		}
		biases := gemm.Matrix{Data: bias}.From(0, col)
		gemm.BlockedTransposed(c.From(0, col), x, w.From(col, 0), at.rows, cols, k, biases, finished, s)
	}
}

// matrixAt returns the memory of an F32 view from the start of one of its matrices.
func matrixAt(v backend.View, batch int) []float32 {
	offset := v.Offset
	for dim := len(v.Shape) - 3; dim >= 0; dim-- {
		offset += batch % v.Shape[dim] * v.Strides[dim]
		batch /= v.Shape[dim]
	}
	return raw.As[float32](v.Buf.Host)[offset:]
}

// contiguousCopy copies a view to a pooled buffer, which the caller frees.
func (b *Backend) contiguousCopy(v backend.View) backend.View {
	dst := backend.RowMajor(v.DType, v.Shape)
	dst.Buf = b.AllocPooled(v.DType.Bytes(v.Len()))
	b.Copy(dst, v)
	return dst
}
