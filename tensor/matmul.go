package tensor

import (
	"slices"

	"github.com/wick/wick/internal/backend"
)

// MatMul multiplies t, [..., m, k], by u, [..., k, n], broadcasting the leading dimensions and promoting the types.
// A vector counts as one row of t or one column of u, and that dimension is left out of the result.
// For a layer's weights, [Linear] is faster.
func (t *Tensor) MatMul(u *Tensor) *Tensor {
	op := begin("MatMul", t, u)
	defer op.end()
	return op.matMul(t, u, false)
}

// MatMulTransposed is [Tensor.MatMul] for u of shape [..., n, k], whose last two dimensions it exchanges.
func (t *Tensor) MatMulTransposed(u *Tensor) *Tensor {
	op := begin("MatMulTransposed", t, u)
	defer op.end()
	return op.matMul(t, u, true)
}

func (o *op) matMul(t, u *Tensor, transposed bool) *Tensor {
	d := promote(t.DType(), u.DType())
	if d == Bool {
		o.fail("is not defined for bool: convert it with To")
	}
	wide := sumType(d)
	a, b := o.convert(t, wide), o.convert(u, wide)
	if a.Rank() == 1 {
		a = a.Unsqueeze(0)
	}
	if b.Rank() == 1 {
		b = b.Unsqueeze(1)
	} else if transposed && b.Rank() > 1 {
		b = b.Transpose(-2, -1)
	}
	if a.Rank() == 0 || b.Rank() == 0 || a.Dim(-1) != b.Dim(-2) {
		o.fail("cannot multiply %v by %v", t.view.Shape, u.view.Shape)
	}
	m, k, n := a.Dim(-2), a.Dim(-1), b.Dim(-1)
	batch := slices.Clip(o.broadcastShape(a.view.Shape[:a.Rank()-2], b.view.Shape[:b.Rank()-2]))
	out := o.result(wide, append(batch, m, n)...)
	switch {
	case out.Len() == 0 || k == 0:
		o.assign(out, constant(o, wide, 0))
	case b.Rank() == 2 && a.IsContiguous(): // One tall product packs b once.
		rows := out.Len() / n
		o.backend.MatMul(out.reshaped([]int{rows, n}).view, a.reshaped([]int{rows, k}).view, b.view)
	default:
		o.backend.MatMul(out.view, o.stretch(a, append(batch, m, k)), o.stretch(b, append(batch, k, n)))
	}
	if t.Rank() == 1 {
		out = out.Squeeze(-2)
	}
	if u.Rank() == 1 {
		out = out.Squeeze(-1)
	}
	return o.convert(out, d)
}

// Cross returns the cross products of the 3-vectors that lie along a dimension. The other dimensions broadcast.
func (t *Tensor) Cross(u *Tensor, dim int) *Tensor {
	op := begin("Cross", t, u)
	defer op.end()
	axis := t.axis(op.name, dim)
	if u.Rank() != t.Rank() || t.Dim(axis) != 3 || u.Dim(axis) != 3 {
		op.fail("shapes %v and %v do not both have 3 elements in dimension %d", t.view.Shape, u.view.Shape, dim)
	}
	d := op.operandType(backend.Sub, promote(t.DType(), u.DType()))
	a, b := op.convert(t, backend.Wide(d)), op.convert(u, backend.Wide(d))
	// Element i of the difference is a[i]·b[i+1] - a[i+1]·b[i], which belongs two places on.
	difference := op.combine(backend.Mul, a, b.Roll(-1, axis)).Sub(a.Roll(-1, axis).Mul(b))
	return op.convert(difference.Roll(-1, axis), d)
}
