package tensor

import (
	"math"
	"slices"

	"github.com/wick/wick/internal/backend"
)

// Biased among the dimensions of [Tensor.Var] or [Tensor.Std] divides by the number of elements rather than by one
// less, as PyTorch's correction=0 does: x.Var(-1, Biased, KeepDim).
const Biased = KeepDim + 1

// Var returns the variance along the given dimensions: the sum of the squared deviations from the mean, divided by one
// less than their number unless a dimension is [Biased]. Too few elements give NaN, and integers give F32.
func (t *Tensor) Var(dims ...int) *Tensor {
	op := begin("Var", t)
	defer op.end()
	return op.convert(op.variance(t, dims), floatType(t.DType()))
}

// Std returns the square root of [Tensor.Var].
func (t *Tensor) Std(dims ...int) *Tensor {
	op := begin("Std", t)
	defer op.end()
	return op.convert(op.apply(backend.Unary{Op: backend.Sqrt}, op.variance(t, dims)), floatType(t.DType()))
}

func (o *op) variance(t *Tensor, dims []int) *Tensor {
	correction := 1
	if slices.Contains(dims, Biased) {
		correction, dims = 0, slices.DeleteFunc(slices.Clone(dims), func(dim int) bool { return dim == Biased })
	}
	mean := func(x *Tensor) *Tensor {
		total, n := o.fold(backend.Sum, x, keeping(dims))
		return o.combineScalar(backend.Div, total, float64(n))
	}
	x := o.widen(t)
	deviations := o.combine(backend.Sub, x, mean(x))
	// A large mean is rounded by as much as the deviations themselves, so take out what it left in them.
	o.update(backend.Sub, deviations, mean(deviations))
	if deviations.Len() > 0 {
		o.backend.Binary(backend.Mul, deviations.view, deviations.view, deviations.view, 0)
	}
	total, n := o.fold(backend.Sum, deviations, dims)
	return o.combineScalar(backend.Div, total, float64(max(n-correction, 0)))
}

// LogSumExp returns log(sum(exp(t))) along the given dimensions, without overflow. No elements give -Inf, and
// integers give F32.
func (t *Tensor) LogSumExp(dims ...int) *Tensor {
	op := begin("LogSumExp", t)
	defer op.end()
	x := op.widen(t)
	if x.Len() == 0 {
		total, _ := op.fold(backend.Sum, x, dims)
		return op.convert(op.apply(backend.Unary{Op: backend.Log}, total), floatType(t.DType()))
	}
	limit := math.MaxFloat64
	if x.DType() == F32 {
		limit = math.MaxFloat32
	}
	top, _ := op.fold(backend.Max, x, keeping(dims))
	top = op.apply(backend.Unary{Op: backend.Clamp, Alpha: -limit, Beta: limit}, top) // Inf - Inf would be NaN.
	powers := op.combine(backend.Sub, x, top)
	op.backend.Unary(backend.Unary{Op: backend.Exp}, powers.view, powers.view)
	total, _ := op.fold(backend.Sum, powers, dims)
	out := op.apply(backend.Unary{Op: backend.Log}, total)
	op.update(backend.Add, out, top.reshaped(out.view.Shape))
	return op.convert(out, floatType(t.DType()))
}

// Normalize divides t by its p-norm along a dimension, or by eps if that is greater. p is positive, and may be
// infinite. PyTorch's defaults are 2, 1 and 1e-12. Integers give F32.
func (t *Tensor) Normalize(p float64, dim int, eps float64) *Tensor {
	op := begin("Normalize", t)
	defer op.end()
	if !(p > 0) {
		op.fail("the order of the norm is %v, not a positive number", p)
	}
	t.atLeastVector().axis(op.name, dim)
	x := op.widen(t)
	if x.Len() > 0 {
		x = op.combine(backend.Div, x, op.combineScalar(backend.Maximum, op.vectorNorm(x, p, dim), eps))
	}
	return op.convert(x, floatType(t.DType()))
}

// vectorNorm returns the p-norm of a wide operand along a dimension, which it keeps.
func (o *op) vectorNorm(x *Tensor, p float64, dim int) *Tensor {
	fold := func(f backend.ReduceOp, terms *Tensor) *Tensor {
		out, _ := o.fold(f, terms, []int{dim, KeepDim})
		return out
	}
	if p == 2 {
		return o.apply(backend.Unary{Op: backend.Sqrt}, fold(backend.Sum, o.combine(backend.Mul, x, x)))
	}
	x = o.apply(backend.Unary{Op: backend.Abs}, x)
	switch p {
	case 1:
		return fold(backend.Sum, x)
	case math.Inf(1):
		return fold(backend.Max, x)
	}
	return o.combineScalar(backend.Pow, fold(backend.Sum, o.combineScalar(backend.Pow, x, p)), 1/p)
}

// widen returns an operand as F32 or F64, so that a formula of several steps is rounded to a half type only once.
func (o *op) widen(t *Tensor) *Tensor { return o.convert(t, backend.Wide(floatType(t.DType()))) }

// keeping returns a reduction's dimensions with KeepDim.
func keeping(dims []int) []int { return append(slices.Clip(dims), KeepDim) }
