package tensor

import (
	"math"
	"slices"

	"github.com/wick/wick/internal/backend"
)

// KeepDim among the dimensions of a reduction keeps the reduced ones, with size 1: x.Sum(-1, KeepDim).
const KeepDim = math.MinInt

// Sum adds up the elements along the given dimensions, and drops those unless one of them is [KeepDim]. Like every
// reduction, it takes all dimensions if none is given. Integers and Bool give I64, or U64 for U64.
func (t *Tensor) Sum(dims ...int) *Tensor { return t.reduce("Sum", backend.Sum, dims) }

// Prod multiplies the elements along the given dimensions. Its type is that of [Tensor.Sum].
func (t *Tensor) Prod(dims ...int) *Tensor { return t.reduce("Prod", backend.Prod, dims) }

// Min returns the least element along the given dimensions, or NaN if there is one.
func (t *Tensor) Min(dims ...int) *Tensor { return t.reduce("Min", backend.Min, dims) }

// Max returns the greatest element along the given dimensions, or NaN if there is one.
func (t *Tensor) Max(dims ...int) *Tensor { return t.reduce("Max", backend.Max, dims) }

// ArgMin returns the I64 position of the first element that equals [Tensor.Min]. Over several dimensions,
// positions count in row-major order.
func (t *Tensor) ArgMin(dims ...int) *Tensor { return t.reduce("ArgMin", backend.ArgMin, dims) }

// ArgMax is [Tensor.ArgMin] for [Tensor.Max].
func (t *Tensor) ArgMax(dims ...int) *Tensor { return t.reduce("ArgMax", backend.ArgMax, dims) }

// Mean averages the elements along the given dimensions. Integers give F32.
func (t *Tensor) Mean(dims ...int) *Tensor {
	op := begin("Mean", t)
	defer op.end()
	d := floatType(t.DType())
	total, n := op.fold(backend.Sum, op.convert(t, d), dims)
	return op.convert(op.combineScalar(backend.Div, total, float64(n)), d)
}

// Any returns Bool: whether any element along the given dimensions is other than zero.
func (t *Tensor) Any(dims ...int) *Tensor { return t.quantify("Any", backend.Sum, dims) }

// All returns Bool: whether every element along the given dimensions is other than zero.
func (t *Tensor) All(dims ...int) *Tensor { return t.quantify("All", backend.Prod, dims) }

func (t *Tensor) quantify(name string, f backend.ReduceOp, dims []int) *Tensor {
	op := begin(name, t)
	defer op.end()
	count, _ := op.fold(f, op.convert(t, Bool), dims)
	return op.convert(count, Bool)
}

func (t *Tensor) reduce(name string, f backend.ReduceOp, dims []int) *Tensor {
	op := begin(name, t)
	defer op.end()
	out, _ := op.fold(f, t, dims)
	return op.convert(out, foldType(f, t.DType()))
}

func foldType(f backend.ReduceOp, d DType) DType {
	switch {
	case f == backend.ArgMin || f == backend.ArgMax:
		return I64
	case f == backend.Min || f == backend.Max || d.IsFloat():
		return d
	}
	return backend.Wide(d)
}

// fold reduces an operand to a tensor of a wide type, and says how many elements went into each of its own.
func (o *op) fold(f backend.ReduceOp, t *Tensor, dims []int) (out *Tensor, n int) {
	if slices.Contains(dims, Biased) {
		o.fail("Biased is only for Var and Std")
	}
	x := t.atLeastVector()
	axes := x.distinctAxes(o.name, slices.DeleteFunc(slices.Clone(dims), func(dim int) bool { return dim == KeepDim }))
	var folded, kept, shape []int
	n = 1
	for axis, size := range x.view.Shape {
		if len(axes) > 0 && !slices.Contains(axes, axis) {
			kept, shape = append(kept, axis), append(shape, size)
			continue
		}
		folded, n = append(folded, axis), n*size
		if t.Rank() > 0 && slices.Contains(dims, KeepDim) {
			shape = append(shape, 1)
		}
	}

	out = o.result(backend.Wide(foldType(f, t.DType())), shape...)
	switch {
	case n == 0 && f == backend.Sum:
		o.assign(out, constant(o, out.DType(), 0))
	case n == 0 && f == backend.Prod:
		o.assign(out, constant(o, out.DType(), 1))
	case n == 0:
		o.fail("shape %v has no elements along dimensions %v", t.view.Shape, folded)
	case out.Len() > 0:
		// The folded dimensions gather at the last of them, which moves nothing if they are neighbours.
		last := folded[len(folded)-1]
		before := last + 1 - len(folded)
		inner := countElements(o.name, x.view.Shape[last+1:])
		x = o.dense(x.Permute(slices.Concat(kept[:before], folded, kept[before:])...), x.DType())
		outer := out.Len() / inner
		o.backend.Reduce(f, out.reshaped([]int{outer, inner}).view, x.reshaped([]int{outer, n, inner}).view)
	}
	return out, n
}
