package tensor

import "github.com/wick/wick/internal/backend"

// Equal returns t == u as Bool.
func (t *Tensor) Equal(u *Tensor) *Tensor { return t.binary("Equal", backend.Equal, u) }

// NotEqual returns t != u as Bool.
func (t *Tensor) NotEqual(u *Tensor) *Tensor { return t.binary("NotEqual", backend.NotEqual, u) }

// Less returns t < u as Bool.
func (t *Tensor) Less(u *Tensor) *Tensor { return t.binary("Less", backend.Less, u) }

// LessEqual returns t <= u as Bool.
func (t *Tensor) LessEqual(u *Tensor) *Tensor { return t.binary("LessEqual", backend.LessEqual, u) }

// Greater returns t > u as Bool.
func (t *Tensor) Greater(u *Tensor) *Tensor { return t.binary("Greater", backend.Greater, u) }

// GreaterEqual returns t >= u as Bool.
func (t *Tensor) GreaterEqual(u *Tensor) *Tensor {
	return t.binary("GreaterEqual", backend.GreaterEqual, u)
}

// EqualScalar returns t == s as Bool.
func (t *Tensor) EqualScalar(s float64) *Tensor { return t.compare("EqualScalar", backend.Equal, s) }

// NotEqualScalar returns t != s as Bool.
func (t *Tensor) NotEqualScalar(s float64) *Tensor {
	return t.compare("NotEqualScalar", backend.NotEqual, s)
}

// LessScalar returns t < s as Bool.
func (t *Tensor) LessScalar(s float64) *Tensor { return t.compare("LessScalar", backend.Less, s) }

// LessEqualScalar returns t <= s as Bool.
func (t *Tensor) LessEqualScalar(s float64) *Tensor {
	return t.compare("LessEqualScalar", backend.LessEqual, s)
}

// GreaterScalar returns t > s as Bool.
func (t *Tensor) GreaterScalar(s float64) *Tensor {
	return t.compare("GreaterScalar", backend.Greater, s)
}

// GreaterEqualScalar returns t >= s as Bool.
func (t *Tensor) GreaterEqualScalar(s float64) *Tensor {
	return t.compare("GreaterEqualScalar", backend.GreaterEqual, s)
}

func (t *Tensor) compare(name string, f backend.BinaryOp, s float64) *Tensor {
	op := begin(name, t)
	defer op.end()
	if d := t.DType(); d == F16 || d == BF16 { // The scalar is rounded as the elements were, so 0.1 equals 0.1.
		return op.combine(f, t, constant(&op, d, s))
	}
	return op.combineScalar(f, t, s)
}
