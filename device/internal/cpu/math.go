package cpu

import (
	"slices"

	"github.com/wick/wick/device/internal/cpu/pool"
	"github.com/wick/wick/device/internal/cpu/strided"
	"github.com/wick/wick/device/internal/cpu/vec"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/dtype"
)

// oneThread is the number of elements up to which simple arithmetic is not worth sharing out.
const oneThread = 16 << 10

// Copy implements backend.Backend.
func (b *Backend) Copy(dst, src backend.View) {
	if src.DType.IsQuantized() {
		b.dequantize(dst, src)
		return
	}
	strided.Copy(b.pool, dst, src)
}

// Unary implements backend.Math.
func (b *Backend) Unary(f backend.Unary, dst, x backend.View) {
	if isCrosswise(x, dst) {
		b.Copy(dst, x)
		x = dst
	}
	strided.For(x.DType).Unary(b.pool, f, dst, x)
}

// Binary implements backend.Math.
func (b *Backend) Binary(op backend.BinaryOp, dst, x, y backend.View, scalar float64) {
	// A decoder adds two short rows in every layer, which takes less time than planning a walk would.
	if dst.DType == dtype.F32 && y.Buf != nil && dst.Len() <= oneThread && dst.IsContiguous() && x.IsContiguous() && y.IsContiguous() {
		vec.Binary(op, floats(dst), floats(x), floats(y))
		return
	}
	if isCrosswise(x, dst) {
		x = b.contiguousCopy(x)
		defer b.Free(x.Buf)
	}
	if isCrosswise(y, dst) {
		y = b.contiguousCopy(y)
		defer b.Free(y.Buf)
	}
	strided.For(x.DType).Binary(b.pool, op, dst, x, y, scalar)
}

// isCrosswise reports whether a large operand is transposed, and dst is not. Copying it in tiles first is then
// quicker than missing the cache on every element.
func isCrosswise(v, dst backend.View) bool {
	return v.Len() > oneThread && v.Strides[len(v.Strides)-1] > 8 && slices.Contains(v.Strides, 1) && dst.IsContiguous() && !v.IsContiguous()
}

// Reduce implements backend.Math.
func (b *Backend) Reduce(op backend.ReduceOp, dst, x backend.View) {
	strided.For(x.DType).Reduce(b.pool, op, dst, x)
}

// Scan implements backend.Math.
func (b *Backend) Scan(op backend.ReduceOp, dst, indices, x backend.View) {
	strided.For(x.DType).Scan(b.pool, op, dst, indices, x)
}

// MatMul implements backend.Math.
func (b *Backend) MatMul(dst, x, y backend.View) {
	if dst.DType == dtype.F32 {
		b.matMulF32(dst, x, y)
		return
	}
	strided.For(x.DType).MatMul(b.pool, dst, x, y)
}

// Softmax implements backend.Math.
func (b *Backend) Softmax(dst, x backend.View, log bool) {
	b.eachRow(dst, x, func(dst, src []float32) { vec.Softmax(dst, src, log) })
}

// Norm implements backend.Math.
func (b *Backend) Norm(kind backend.NormKind, dst, x, weight, bias backend.View, eps float32) {
	weights, biases := floats(weight), floats(bias)
	if rows, _ := x.Rows(); rows == 1 { // a decoder's step, spared the closures
		vec.Norm(kind, floats(dst), floats(x), weights, biases, eps)
		return
	}
	b.eachRow(dst, x, func(dst, src []float32) { vec.Norm(kind, dst, src, weights, biases, eps) })
}

// GroupNorm implements backend.Math.
func (b *Backend) GroupNorm(dst, x, weight, bias backend.View, eps float32) {
	groups, channels, positions := x.Shape[1], x.Shape[2], x.Shape[3]
	rows, cols := x.Shape[0]*groups, channels*positions
	out, in, weights, biases := floats(dst), floats(x), floats(weight), floats(bias)
	b.pool.Range(rows, strided.Share(b.pool, rows, cols), func(lo, hi int, _ *pool.Scratch) {
		for row := lo; row < hi; row++ {
			from := func(values []float32) []float32 { return values[min(row%groups*channels, len(values)):] }
			vec.GroupNorm(out[row*cols:][:cols], in[row*cols:], from(weights), from(biases), positions, eps)
		}
	})
}

func (b *Backend) eachRow(dst, x backend.View, kernel func(dst, src []float32)) {
	rows, cols := x.Rows()
	out, in := floats(dst), floats(x)
	b.pool.Range(rows, strided.Share(b.pool, rows, cols), func(lo, hi int, _ *pool.Scratch) {
		for row := lo; row < hi; row++ {
			kernel(out[row*cols:][:cols], in[row*cols:][:cols])
		}
	})
}
