package tensor

import "slices"

// Flip returns a copy of t with the given dimensions reversed. [Tensor.Slice] with a step of -1 does so as a view.
func (t *Tensor) Flip(dims ...int) *Tensor {
	op := begin("Flip", t)
	defer op.end()
	v := t.atLeastVector()
	for _, axis := range v.distinctAxes(op.name, dims) {
		v = v.stepped(axis, v.view.Shape[axis]-1, v.view.Shape[axis], -1)
	}
	return op.copyAs(v, t.DType()).reshaped(t.view.Shape)
}

// Roll returns a copy of t with its elements moved shift places along a dimension. Those that leave one end come
// back at the other.
func (t *Tensor) Roll(shift, dim int) *Tensor {
	op := begin("Roll", t)
	defer op.end()
	axis := t.axis(op.name, dim)
	size := t.view.Shape[axis]
	wrapped := 0
	if size > 0 {
		wrapped = (shift%size + size) % size
	}
	return op.cat(axis, []*Tensor{t.stepped(axis, size-wrapped, wrapped, 1), t.stepped(axis, 0, size-wrapped, 1)})
}

// Repeat returns t tiled counts[i] times along dimension i. Extra leading counts add dimensions.
func (t *Tensor) Repeat(counts ...int) *Tensor {
	op := begin("Repeat", t)
	defer op.end()
	if len(counts) < t.Rank() || slices.ContainsFunc(counts, func(n int) bool { return n < 0 }) {
		op.fail("cannot repeat shape %v by %v", t.view.Shape, slices.Clone(counts))
	}
	for t.Rank() < len(counts) {
		t = t.withAxis(0, 1, 0)
	}
	shape := t.Shape()
	for i, count := range slices.Backward(counts) {
		t = t.withAxis(i, count, 0)
		shape[i] *= count // copyAs refuses a product that overflows.
	}
	return op.copyAs(t, t.DType()).reshaped(shape)
}

// RepeatInterleave returns t with each slice along a dimension repeated count times in a row.
func (t *Tensor) RepeatInterleave(count, dim int) *Tensor {
	op := begin("RepeatInterleave", t)
	defer op.end()
	axis := t.axis(op.name, dim)
	if count < 0 {
		op.fail("cannot repeat shape %v by %d", t.view.Shape, count)
	}
	shape := t.Shape()
	shape[axis] *= count
	return op.copyAs(t.withAxis(axis+1, count, 0), t.DType()).reshaped(shape)
}
