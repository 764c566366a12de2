package tensor

import (
	"math"

	"github.com/wick/wick/internal/backend"
)

// Neg returns -t.
func (t *Tensor) Neg() *Tensor {
	op := begin("Neg", t)
	defer op.end()
	d := op.operandType(backend.Sub, t.DType())
	if d == U64 { // It cannot hold the scalar, and wraps around just as I64 does.
		return op.convert(op.combineScalar(backend.Mul, op.convert(t, I64), -1), d)
	}
	return op.combineScalar(backend.Mul, t, -1)
}

// Abs returns the magnitude of each element.
func (t *Tensor) Abs() *Tensor { return t.unary("Abs", backend.Abs) }

// Sign returns 1 where t is positive, -1 where it is negative, and 0 elsewhere.
func (t *Tensor) Sign() *Tensor { return t.unary("Sign", backend.Sign) }

// Square returns t * t.
func (t *Tensor) Square() *Tensor { return t.binary("Square", backend.Mul, t) }

// Recip returns 1 / t. Like every function whose results are not whole numbers, it gives F32 for integers.
func (t *Tensor) Recip() *Tensor { return t.unary("Recip", backend.Recip) }

// Sqrt returns the square root of each element.
func (t *Tensor) Sqrt() *Tensor { return t.unary("Sqrt", backend.Sqrt) }

// Rsqrt returns 1 / √t.
func (t *Tensor) Rsqrt() *Tensor { return t.unary("Rsqrt", backend.Rsqrt) }

// Exp returns e to the power of each element.
func (t *Tensor) Exp() *Tensor { return t.unary("Exp", backend.Exp) }

// Expm1 returns exp(t) - 1, accurately also near 0.
func (t *Tensor) Expm1() *Tensor { return t.unary("Expm1", backend.Expm1) }

// Log returns the natural logarithm of each element.
func (t *Tensor) Log() *Tensor { return t.unary("Log", backend.Log) }

// Log1p returns log(1 + t), accurately also near 0.
func (t *Tensor) Log1p() *Tensor { return t.unary("Log1p", backend.Log1p) }

// Sin returns the sine of each element, in radians.
func (t *Tensor) Sin() *Tensor { return t.unary("Sin", backend.Sin) }

// Cos returns the cosine of each element, in radians.
func (t *Tensor) Cos() *Tensor { return t.unary("Cos", backend.Cos) }

// Asin returns the arcsine of each element, from -π/2 to π/2.
func (t *Tensor) Asin() *Tensor { return t.unary("Asin", backend.Asin) }

// Acos returns the arccosine of each element, from 0 to π.
func (t *Tensor) Acos() *Tensor { return t.unary("Acos", backend.Acos) }

// Atan returns the arctangent of each element, from -π/2 to π/2.
func (t *Tensor) Atan() *Tensor { return t.unary("Atan", backend.Atan) }

// Tanh returns the hyperbolic tangent of each element.
func (t *Tensor) Tanh() *Tensor { return t.unary("Tanh", backend.Tanh) }

// Erf returns the error function of each element.
func (t *Tensor) Erf() *Tensor { return t.unary("Erf", backend.Erf) }

// Floor rounds each element down.
func (t *Tensor) Floor() *Tensor { return t.unary("Floor", backend.Floor) }

// Ceil rounds each element up.
func (t *Tensor) Ceil() *Tensor { return t.unary("Ceil", backend.Ceil) }

// Round rounds each element to the nearest whole number, and halves to the even one.
func (t *Tensor) Round() *Tensor { return t.unary("Round", backend.Round) }

// Sigmoid returns 1 / (1 + exp(-t)).
func (t *Tensor) Sigmoid() *Tensor { return t.unary("Sigmoid", backend.Sigmoid) }

// Softplus returns log(1 + exp(t)), and above 20 t itself, as PyTorch does by default.
func (t *Tensor) Softplus() *Tensor { return t.unary("Softplus", backend.Softplus) }

// LeakyReLU returns t where it is positive, and slope * t elsewhere. PyTorch's default slope is 0.01.
func (t *Tensor) LeakyReLU(slope float64) *Tensor {
	op := begin("LeakyReLU", t)
	defer op.end()
	return op.apply(backend.Unary{Op: backend.LeakyReLU, Alpha: slope}, t)
}

// ELU returns t where it is positive, and alpha * (exp(t) - 1) elsewhere.
func (t *Tensor) ELU(alpha float64) *Tensor {
	op := begin("ELU", t)
	defer op.end()
	return op.apply(backend.Unary{Op: backend.ELU, Alpha: alpha}, t)
}

// Activate applies an activation to each element.
func (t *Tensor) Activate(a Activation) *Tensor {
	op := begin("Activate", t)
	defer op.end()
	switch {
	case a == Identity:
		return t
	case a == ReLU && !t.DType().IsFloat():
		return op.combineScalar(backend.Maximum, t, 0)
	}
	return op.apply(backend.Unary{Op: op.activation(a).Op()}, t)
}

// Forward returns x.Activate(a), which makes an Activation a layer.
func (a Activation) Forward(x *Tensor) *Tensor { return x.Activate(a) }

// ScaleAdd returns t*scale + shift.
func (t *Tensor) ScaleAdd(scale, shift float64) *Tensor {
	op := begin("ScaleAdd", t)
	defer op.end()
	if typeWith(t.DType(), scale, shift).IsInteger() {
		return op.combineScalar(backend.Add, op.combineScalar(backend.Mul, t, scale), shift)
	}
	return op.apply(backend.Unary{Op: backend.ScaleAdd, Alpha: scale, Beta: shift}, t)
}

// Clamp limits each element to the range from low to high. If low is the greater, every element becomes high.
// A bound that every value of an integer type meets, such as an infinite one, leaves that type as it is.
func (t *Tensor) Clamp(low, high float64) *Tensor { return t.clamp("Clamp", low, high) }

// ClampMin raises the elements below low to low. It is the scalar form of [Tensor.Maximum].
func (t *Tensor) ClampMin(low float64) *Tensor { return t.clamp("ClampMin", low, math.Inf(1)) }

// ClampMax lowers the elements above high to high. It is the scalar form of [Tensor.Minimum].
func (t *Tensor) ClampMax(high float64) *Tensor { return t.clamp("ClampMax", math.Inf(-1), high) }

func (t *Tensor) clamp(name string, low, high float64) *Tensor {
	op := begin(name, t)
	defer op.end()
	d := t.DType()
	if d.IsFloat() && !math.IsNaN(low) && !math.IsNaN(high) {
		return op.apply(backend.Unary{Op: backend.Clamp, Alpha: low, Beta: high}, t)
	}
	beyond := func(bound float64) bool { return !fits(typeWith(d), bound) }
	raises, lowers := !(low < 0 && beyond(low)), !(high > 0 && beyond(high))
	if !raises && !lowers {
		return op.copyAs(t, d)
	}
	if raises {
		t = op.combineScalar(backend.Maximum, t, low)
	}
	if lowers {
		t = op.combineScalar(backend.Minimum, t, high)
	}
	return t
}

func (t *Tensor) unary(name string, f backend.UnaryOp) *Tensor {
	op := begin(name, t)
	defer op.end()
	return op.apply(backend.Unary{Op: f}, t)
}

// apply applies f to an operand.
func (o *op) apply(f backend.Unary, t *Tensor) *Tensor {
	d := floatType(t.DType())
	switch f.Op {
	case backend.Abs, backend.Sign:
		d = t.DType()
	case backend.Floor, backend.Ceil, backend.Round:
		if d != t.DType() {
			return o.copyAs(t, t.DType())
		}
	}
	out := o.result(d, t.view.Shape...)
	if out.Len() > 0 {
		o.backend.Unary(f, out.view, o.convert(t, d).view)
	}
	return out
}
