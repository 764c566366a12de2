package tensor

import "github.com/wick/wick/internal/backend"

// Order is the direction of a sort. NaN counts as above every number.
type Order uint8

// The directions.
const (
	Ascending Order = iota
	Descending
)

// ArgSort returns the I64 indices that sort t along a dimension. Equal elements keep their order.
func (t *Tensor) ArgSort(dim int, order Order) *Tensor {
	op := begin("ArgSort", t)
	defer op.end()
	vector := t.atLeastVector()
	return op.argSort(t, dim, vector.view.Shape[vector.axis(op.name, dim)], order)
}

// TopK returns the first k elements along a dimension in sorted order, and their I64 indices: the largest with
// [Descending], the smallest with [Ascending]. Of equal elements, the earlier comes first.
func (t *Tensor) TopK(k, dim int, order Order) (values, indices *Tensor) {
	op := begin("TopK", t)
	defer op.end()
	indices = op.argSort(t, dim, k, order)
	return t.Gather(dim, indices), indices
}

func (o *op) argSort(t *Tensor, dim, k int, order Order) *Tensor {
	x := t.atLeastVector()
	axis := x.axis(o.name, dim)
	x = x.Transpose(axis, -1)
	rows, cols := x.view.Rows()
	if k < 0 || k > cols {
		o.fail("cannot take %d elements from dimension %d of shape %v", k, dim, t.view.Shape)
	}
	if order > Descending {
		o.fail("the order is neither Ascending nor Descending")
	}
	out := o.result(I64, append(x.Shape()[:x.Rank()-1], k)...)
	if out.Len() > 0 {
		key := backend.Wide(x.DType())
		o.backend.ArgSort(out.reshaped([]int{rows, k}).view, o.dense(x, key).reshaped([]int{rows, cols}).view, order == Descending)
	}
	if t.Rank() == 0 && k == 1 {
		return out.reshaped(nil)
	}
	return o.dense(out.Transpose(axis, -1), I64)
}
