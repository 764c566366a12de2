package tensor

import "github.com/wick/wick/internal/backend"

// Softmax returns exp(t) divided by its sum along a dimension. Integers give F32.
func (t *Tensor) Softmax(dim int) *Tensor { return t.softmax("Softmax", dim, false) }

// LogSoftmax returns the logarithm of [Tensor.Softmax], which stays finite where that rounds to 0.
func (t *Tensor) LogSoftmax(dim int) *Tensor { return t.softmax("LogSoftmax", dim, true) }

func (t *Tensor) softmax(name string, dim int, log bool) *Tensor {
	op := begin(name, t)
	defer op.end()
	x := t.atLeastVector()
	dim = x.axis(name, dim)
	if t.DType() == F64 && t.Len() > 0 {
		return op.composeSoftmax(x, dim, log).reshaped(t.view.Shape)
	}
	rows := x.Transpose(dim, -1)
	out := op.result(F32, rows.view.Shape...)
	if out.Len() > 0 {
		op.backend.Softmax(out.view, op.dense(rows, F32).view, log)
	}
	return op.dense(out.Transpose(dim, -1), floatType(t.DType())).reshaped(t.view.Shape)
}

// composeSoftmax serves F64, for which back ends have no fused kernel.
func (o *op) composeSoftmax(x *Tensor, dim int, log bool) *Tensor {
	x = o.combine(backend.Sub, x, x.Max(dim, KeepDim))
	powers := x.Exp()
	total := powers.Sum(dim, KeepDim)
	if log {
		return x.Sub(total.Log())
	}
	return powers.Div(total)
}
