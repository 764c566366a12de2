package tensor

import "github.com/wick/wick/internal/backend"

// CumSum returns the running sums along a dimension. Its type is that of [Tensor.Sum].
func (t *Tensor) CumSum(dim int) *Tensor {
	sums, _ := t.scan("CumSum", backend.Sum, dim)
	return sums
}

// CumProd returns the running products along a dimension. Its type is that of [Tensor.Sum].
func (t *Tensor) CumProd(dim int) *Tensor {
	products, _ := t.scan("CumProd", backend.Prod, dim)
	return products
}

// CumMin returns the least element so far along a dimension, and its I64 position: the last, if several are equal.
func (t *Tensor) CumMin(dim int) (values, indices *Tensor) { return t.scan("CumMin", backend.Min, dim) }

// CumMax is [Tensor.CumMin] for the greatest element.
func (t *Tensor) CumMax(dim int) (values, indices *Tensor) { return t.scan("CumMax", backend.Max, dim) }

func (t *Tensor) scan(name string, f backend.ReduceOp, dim int) (values, indices *Tensor) {
	op := begin(name, t)
	defer op.end()
	x := t.atLeastVector()
	axis, sizes := x.axis(name, dim), x.view.Shape
	shape := []int{countElements(name, sizes[:axis]), sizes[axis], countElements(name, sizes[axis+1:])}
	values = op.result(backend.Wide(t.DType()), t.view.Shape...)
	var positions backend.View
	if f == backend.Min || f == backend.Max {
		indices = op.result(I64, t.view.Shape...)
		positions = indices.reshaped(shape).view
	}
	if t.Len() > 0 {
		op.backend.Scan(f, values.reshaped(shape).view, positions, op.dense(t, t.DType()).reshaped(shape).view)
	}
	return op.convert(values, foldType(f, t.DType())), indices
}
