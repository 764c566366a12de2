package tensor

import (
	"slices"

	"github.com/wick/wick/internal/backend"
)

// AddInPlace adds u to t, and so changes every tensor that shares t's elements.
//
// In this and the other in-place operations, u is broadcast to t's shape and may overlap t. The result must be of
// t's kind, so a float cannot be added to integers. t must not be a weight, nor a view that names an element twice.
func (t *Tensor) AddInPlace(u *Tensor) { t.binaryInPlace("AddInPlace", backend.Add, u) }

// SubInPlace subtracts u from t.
func (t *Tensor) SubInPlace(u *Tensor) { t.binaryInPlace("SubInPlace", backend.Sub, u) }

// MulInPlace multiplies t by u.
func (t *Tensor) MulInPlace(u *Tensor) { t.binaryInPlace("MulInPlace", backend.Mul, u) }

// DivInPlace divides t by u.
func (t *Tensor) DivInPlace(u *Tensor) { t.binaryInPlace("DivInPlace", backend.Div, u) }

// ScaleAddInPlace replaces t with t*scale + shift.
func (t *Tensor) ScaleAddInPlace(scale, shift float64) {
	op := begin("ScaleAddInPlace", t)
	defer op.end()
	op.checkWritable(t)
	op.transform(backend.Unary{Op: backend.ScaleAdd, Alpha: scale, Beta: shift}, t, func() *Tensor { return t.ScaleAdd(scale, shift) })
}

// ActivateInPlace applies an activation to t.
func (t *Tensor) ActivateInPlace(a Activation) {
	op := begin("ActivateInPlace", t)
	defer op.end()
	if op.checkWritable(t); a != Identity {
		op.transform(backend.Unary{Op: op.activation(a).Op()}, t, func() *Tensor { return t.Activate(a) })
	}
}

func (t *Tensor) binaryInPlace(name string, f backend.BinaryOp, u *Tensor) {
	op := begin(name, t, u)
	defer op.end()
	op.checkWritable(t)
	op.update(f, t, u)
}

// update stores f(t, u) in t.
func (o *op) update(f backend.BinaryOp, t, u *Tensor) {
	shape, d := t.view.Shape, o.operandType(f, commonType(t, u))
	if !slices.Equal(o.broadcastShape(shape, u.view.Shape), shape) {
		o.fail("shape %v does not broadcast to %v", u.view.Shape, shape)
	}
	if d != t.DType() {
		o.overwrite(t, o.combine(f, t, u))
	} else if t.Len() > 0 {
		o.backend.Binary(f, t.view, t.view, o.stretch(o.apart(o.convert(u, d), t), shape), 0)
	}
}

// transform stores f(t) in t. Back ends apply f only to floats, so other types take the result of fresh.
func (o *op) transform(f backend.Unary, t *Tensor, fresh func() *Tensor) {
	if !t.DType().IsFloat() {
		o.overwrite(t, fresh())
	} else if t.Len() > 0 {
		o.backend.Unary(f, t.view, t.view)
	}
}

func (o *op) overwrite(t, result *Tensor) {
	if kindOf(result.DType()) > kindOf(t.DType()) {
		o.fail("a result of type %v cannot be stored in a tensor of type %v", result.DType(), t.DType())
	}
	o.assign(t, result)
}
