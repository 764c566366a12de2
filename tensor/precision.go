package tensor

// Precision says how much accuracy [Linear], [Linears], [GatedLinear] and [KVAttention] may trade for speed.
type Precision uint8

const (
	// Exact multiplies float weights of any type in F32. It holds unless another is asked for.
	Exact Precision = iota
	// Fast allows a product with F16 or BF16 weights to round its input to that type, and so the products of attention
	// with an F16 cache, or with [KVAttentionOptions.BF16]. Sums and results are still F32.
	// A device rounds only where that saves time, so the result may be the exact one.
	Fast
)

// WithPrecision is [Scoped] at the given precision, which holds for whatever f computes from x, in nested scopes too.
// The result goes back to the precision of x's own scope.
func WithPrecision(x *Tensor, p Precision, f func(x *Tensor) *Tensor) *Tensor {
	if p > Fast {
		fail("WithPrecision", "unknown precision %d", p)
	}
	return Scoped(x, func(x *Tensor) *Tensor {
		x.scope.precision = p
		return f(x)
	})
}

// inherited returns the precision of the operations and scopes inside s.
func (s *scope) inherited() Precision {
	if s == nil {
		return Exact
	}
	return s.precision
}
