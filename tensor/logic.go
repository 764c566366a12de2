package tensor

import "github.com/wick/wick/internal/backend"

// And returns t & u, for integers or Bool.
func (t *Tensor) And(u *Tensor) *Tensor { return t.binary("And", backend.And, u) }

// Or returns t | u, for integers or Bool.
func (t *Tensor) Or(u *Tensor) *Tensor { return t.binary("Or", backend.Or, u) }

// Xor returns t ^ u, for integers or Bool.
func (t *Tensor) Xor(u *Tensor) *Tensor { return t.binary("Xor", backend.Xor, u) }

// AndScalar returns t & s.
func (t *Tensor) AndScalar(s int) *Tensor { return t.bitwise("AndScalar", backend.And, s) }

// OrScalar returns t | s.
func (t *Tensor) OrScalar(s int) *Tensor { return t.bitwise("OrScalar", backend.Or, s) }

// XorScalar returns t ^ s.
func (t *Tensor) XorScalar(s int) *Tensor { return t.bitwise("XorScalar", backend.Xor, s) }

// Not flips every bit of an integer, or negates a Bool.
func (t *Tensor) Not() *Tensor {
	if t.checkLive("Not"); t.DType() == Bool {
		return t.compare("Not", backend.Equal, 0)
	}
	return t.bitwise("Not", backend.Xor, -1)
}

// LogicalAnd returns Bool: whether both t and u are other than zero.
func (t *Tensor) LogicalAnd(u *Tensor) *Tensor { return t.logical("LogicalAnd", backend.And, u) }

// LogicalOr returns Bool: whether t or u is other than zero.
func (t *Tensor) LogicalOr(u *Tensor) *Tensor { return t.logical("LogicalOr", backend.Or, u) }

// LogicalXor returns Bool: whether just one of t and u is other than zero.
func (t *Tensor) LogicalXor(u *Tensor) *Tensor { return t.logical("LogicalXor", backend.Xor, u) }

// LogicalNot returns Bool: whether t is zero.
func (t *Tensor) LogicalNot() *Tensor { return t.compare("LogicalNot", backend.Equal, 0) }

// bitwise passes s as a tensor, because a float64 could not hold all its bits.
func (t *Tensor) bitwise(name string, f backend.BinaryOp, s int) *Tensor {
	op := begin(name, t)
	defer op.end()
	d := typeWith(t.DType())
	return op.combine(f, t, constant(&op, d, s))
}

func (t *Tensor) logical(name string, f backend.BinaryOp, u *Tensor) *Tensor {
	op := begin(name, t, u)
	defer op.end()
	return op.combine(f, op.convert(t, Bool), op.convert(u, Bool))
}
