package tensor

import "github.com/wick/wick/internal/backend"

// Add returns t + u. Like every element-wise operation on two tensors, it broadcasts them to one shape and
// promotes them to one type, by PyTorch's rules.
func (t *Tensor) Add(u *Tensor) *Tensor { return t.binary("Add", backend.Add, u) }

// Sub returns t - u.
func (t *Tensor) Sub(u *Tensor) *Tensor { return t.binary("Sub", backend.Sub, u) }

// Mul returns t * u.
func (t *Tensor) Mul(u *Tensor) *Tensor { return t.binary("Mul", backend.Mul, u) }

// Div returns t / u. Integers give F32.
func (t *Tensor) Div(u *Tensor) *Tensor { return t.binary("Div", backend.Div, u) }

// FloorDiv returns t / u rounded down. Dividing an integer by 0 is an error.
func (t *Tensor) FloorDiv(u *Tensor) *Tensor { return t.binary("FloorDiv", backend.FloorDiv, u) }

// Remainder returns what [Tensor.FloorDiv] leaves over, which has the sign of u.
func (t *Tensor) Remainder(u *Tensor) *Tensor { return t.binary("Remainder", backend.Remainder, u) }

// Pow returns t to the power u.
func (t *Tensor) Pow(u *Tensor) *Tensor { return t.binary("Pow", backend.Pow, u) }

// Minimum returns the lesser of t and u, or NaN where either is.
func (t *Tensor) Minimum(u *Tensor) *Tensor { return t.binary("Minimum", backend.Minimum, u) }

// Maximum returns the greater of t and u, or NaN where either is.
func (t *Tensor) Maximum(u *Tensor) *Tensor { return t.binary("Maximum", backend.Maximum, u) }

// Atan2 returns the angle of the point (u, t), from -π to π: the arctangent of t / u, in the quadrant of their signs.
// Integers give F32.
func (t *Tensor) Atan2(u *Tensor) *Tensor { return t.binary("Atan2", backend.Atan2, u) }

// AddScalar returns t + s. Like every operation with a scalar it keeps t's type, except that integers give F32
// when s is not a whole number, and that Bool counts as I64.
func (t *Tensor) AddScalar(s float64) *Tensor { return t.binaryScalar("AddScalar", backend.Add, s) }

// SubScalar returns t - s.
func (t *Tensor) SubScalar(s float64) *Tensor { return t.binaryScalar("SubScalar", backend.Sub, s) }

// MulScalar returns t * s.
func (t *Tensor) MulScalar(s float64) *Tensor { return t.binaryScalar("MulScalar", backend.Mul, s) }

// DivScalar returns t / s. Integers give F32.
func (t *Tensor) DivScalar(s float64) *Tensor { return t.binaryScalar("DivScalar", backend.Div, s) }

// FloorDivScalar returns t / s rounded down.
func (t *Tensor) FloorDivScalar(s float64) *Tensor {
	return t.binaryScalar("FloorDivScalar", backend.FloorDiv, s)
}

// RemainderScalar returns what [Tensor.FloorDivScalar] leaves over, which has the sign of s.
func (t *Tensor) RemainderScalar(s float64) *Tensor {
	return t.binaryScalar("RemainderScalar", backend.Remainder, s)
}

// PowScalar returns t to the power s. Integers give F32 if s is negative.
func (t *Tensor) PowScalar(s float64) *Tensor {
	const name = "PowScalar"
	t.checkLive(name)
	switch {
	case s == 2 && t.DType() != Bool:
		return t.binary(name, backend.Mul, t)
	case s == 0.5:
		return t.unary(name, backend.Sqrt)
	case s == -0.5:
		return t.unary(name, backend.Rsqrt)
	case s == -1:
		return t.unary(name, backend.Recip)
	case s == 3 && backend.Wide(t.DType()) == t.DType():
		return t.binary(name, backend.Mul, t).binary(name, backend.Mul, t)
	}
	return t.binaryScalar(name, backend.Pow, s)
}

func (t *Tensor) binary(name string, f backend.BinaryOp, u *Tensor) *Tensor {
	op := begin(name, t, u)
	defer op.end()
	return op.combine(f, t, u)
}

func (t *Tensor) binaryScalar(name string, f backend.BinaryOp, s float64) *Tensor {
	op := begin(name, t)
	defer op.end()
	return op.combineScalar(f, t, s)
}

// combine applies f to two operands.
func (o *op) combine(f backend.BinaryOp, a, b *Tensor) *Tensor {
	d := o.operandType(f, commonType(a, b))
	out := o.result(resultType(f, d), o.broadcastShape(a.view.Shape, b.view.Shape)...)
	if shape := out.view.Shape; out.Len() > 0 {
		o.backend.Binary(f, out.view, o.stretch(o.convert(a, d), shape), o.stretch(o.convert(b, d), shape), 0)
	}
	return out
}

// combineScalar applies f to an operand and a scalar.
func (o *op) combineScalar(f backend.BinaryOp, t *Tensor, s float64) *Tensor {
	d := o.operandType(f, typeWith(t.DType(), s))
	if f == backend.Pow && s < 0 {
		d = floatType(d)
	}
	out := o.result(resultType(f, d), t.view.Shape...)
	if out.Len() > 0 {
		o.backend.Binary(f, out.view, o.convert(t, d).view, backend.View{}, s)
	}
	return out
}

// operandType returns the type in which f takes operands that have been promoted to d.
func (o *op) operandType(f backend.BinaryOp, d DType) DType {
	switch f {
	case backend.Div, backend.Atan2:
		return floatType(d)
	case backend.Sub, backend.FloorDiv, backend.Remainder, backend.Pow:
		if d == Bool {
			o.fail("is not defined for bool: convert it with To")
		}
	case backend.And, backend.Or, backend.Xor:
		if d.IsFloat() {
			o.fail("needs integers or bool, not %v", d)
		}
	}
	return d
}

func resultType(f backend.BinaryOp, operands DType) DType {
	if f.IsComparison() {
		return Bool
	}
	return operands
}
