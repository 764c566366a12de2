package strided

import (
	"math"

	"github.com/wick/wick/device/internal/cpu/pool"
	"github.com/wick/wick/device/internal/cpu/portable"
	"github.com/wick/wick/device/internal/cpu/vec"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/internal/raw"
)

// Arithmetic computes on views of the types that share a wide type. Its methods are those of backend.Math.
type Arithmetic interface {
	Unary(p *pool.Pool, f backend.Unary, dst, x backend.View)
	Binary(p *pool.Pool, op backend.BinaryOp, dst, a, b backend.View, scalar float64)
	Reduce(p *pool.Pool, op backend.ReduceOp, dst, x backend.View)
	Scan(p *pool.Pool, op backend.ReduceOp, dst, indices, x backend.View)
	MatMul(p *pool.Pool, dst, a, b backend.View)

	cast(p *pool.Pool, w *walk)
}

// For returns the arithmetic for operands of type d.
func For(d dtype.DType) Arithmetic { return arithmetics[backend.Wide(d)] }

// arithmetic holds the slice kernels for W.
type arithmetic[W portable.Number] struct {
	wide    dtype.DType
	unary   func(f backend.Unary, dst, src []W)
	binary  func(op backend.BinaryOp, dst, a, b []W)
	compare func(op backend.BinaryOp, dst []bool, a, b []W)
	fold    func(op backend.ReduceOp, src []W) W
}

var arithmetics = [...]Arithmetic{
	dtype.F32: &arithmetic[float32]{dtype.F32, vec.Unary, vec.Binary, vec.Compare, vec.Fold},
	dtype.F64: &arithmetic[float64]{
		dtype.F64, portable.UnaryFloat[float64], portable.BinaryFloat[float64], portable.Compare[float64], portable.Fold[float64],
	},
	dtype.I64: integerArithmetic[int64](dtype.I64),
	dtype.U64: integerArithmetic[uint64](dtype.U64),
}

func integerArithmetic[W portable.Integer](wide dtype.DType) Arithmetic {
	return &arithmetic[W]{wide, portable.UnaryInteger[W], portable.BinaryInteger[W], portable.Compare[W], portable.Fold[W]}
}

func (a *arithmetic[W]) Unary(p *pool.Pool, f backend.Unary, dst, x backend.View) {
	w := newWalk(dst, x)
	p.Range(w.len, Share(p, w.len, 1), func(lo, hi int, s *pool.Scratch) {
		st := newStage[W](a.wide, s)
		w.each(lo, hi, w.longestRun(a.wide), func(runs *[3]run, n int) {
			out := st.slot(&runs[0], n)
			a.unary(f, out, st.read(&runs[1], n))
			st.flush(&runs[0], out)
		})
	})
}

func (a *arithmetic[W]) Binary(p *pool.Pool, op backend.BinaryOp, dst, x, y backend.View, scalar float64) {
	w := newWalk(dst, x, y)
	affine := a.wide.IsFloat() && (op == backend.Add || op == backend.Sub || op == backend.Mul) && w.first[2].stride == 0
	if affine && y.Buf == nil {
		a.Unary(p, scaleAdd(op, scalar), dst, x)
		return
	}
	p.Range(w.len, Share(p, w.len, 1), func(lo, hi int, s *pool.Scratch) {
		left, right := newStage[W](a.wide, s), newStage[W](a.wide, s)
		limit := w.longestRun(a.wide)
		if y.Buf == nil {
			limit = block
			fill(right.buffer[:min(block, hi-lo)], W(scalar))
		}
		w.each(lo, hi, limit, func(runs *[3]run, n int) {
			xs, ys := left.read(&runs[1], n), right.buffer
			if affine {
				out := left.slot(&runs[0], n)
				a.unary(scaleAdd(op, float64(right.read(&runs[2], 1)[0])), out, xs)
				left.flush(&runs[0], out)
				return
			}
			if y.Buf != nil {
				ys = right.read(&runs[2], n)
			}
			if op.IsComparison() {
				a.compare(op, raw.As[bool](runs[0].memory)[runs[0].offset:][:n], xs, ys)
				return
			}
			out := left.slot(&runs[0], n)
			a.binary(op, out, xs, ys)
			left.flush(&runs[0], out)
		})
	})
}

// scaleAdd returns the function that gives exactly x+y, x-y or x*y, without a run of copies of y to read.
func scaleAdd(op backend.BinaryOp, y float64) backend.Unary {
	switch op {
	case backend.Mul:
		return backend.Unary{Op: backend.ScaleAdd, Alpha: y, Beta: math.Copysign(0, -1)}
	case backend.Sub:
		y = -y
	}
	return backend.Unary{Op: backend.ScaleAdd, Alpha: 1, Beta: y}
}
