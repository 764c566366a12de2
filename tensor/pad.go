package tensor

// Pad returns t with elements of the given value added before and after a dimension. A negative count removes
// elements instead.
func (t *Tensor) Pad(dim, before, after int, value float64) *Tensor {
	op := begin("Pad", t)
	defer op.end()
	fill := filler(&op, t.DType(), value)
	return op.pad(t, dim, before, after, func(int, int, bool) *Tensor { return fill })
}

// PadReplicate is [Tensor.Pad] with copies of the first and the last element: 1 1 | 1 2 3 | 3 3.
func (t *Tensor) PadReplicate(dim, before, after int) *Tensor {
	op := begin("PadReplicate", t)
	defer op.end()
	return op.pad(t, dim, before, after, func(axis, _ int, atEnd bool) *Tensor {
		size := t.view.Shape[axis]
		if size == 0 {
			op.fail("dimension %d of shape %v has no element to replicate", dim, t.view.Shape)
		}
		if atEnd {
			return t.stepped(axis, size-1, 1, 1)
		}
		return t.stepped(axis, 0, 1, 1)
	})
}

// PadReflect is [Tensor.Pad] with t's mirror image: 3 2 | 1 2 3 | 2 1. Each count is less than the dimension's size.
func (t *Tensor) PadReflect(dim, before, after int) *Tensor {
	op := begin("PadReflect", t)
	defer op.end()
	return op.pad(t, dim, before, after, func(axis, count int, atEnd bool) *Tensor {
		size := t.view.Shape[axis]
		if count >= size {
			op.fail("dimension %d of shape %v is too short to reflect %d elements", dim, t.view.Shape, count)
		}
		if atEnd {
			return t.stepped(axis, size-2, count, -1)
		}
		return t.stepped(axis, count, count, -1)
	})
}

// pad surrounds t with the margins that a function gives, which broadcast to count elements along the axis.
func (o *op) pad(t *Tensor, dim, before, after int, margin func(axis, count int, atEnd bool) *Tensor) *Tensor {
	axis := t.axis(o.name, dim)
	size := t.view.Shape[axis]
	if min(before, after) < -size || max(before, after) > maxElements || size+min(before, 0)+min(after, 0) < 0 {
		o.fail("cannot pad dimension %d of shape %v by %d and %d", dim, t.view.Shape, before, after)
	}
	shape := t.Shape()
	shape[axis] += before + after
	out := o.result(t.DType(), shape...)
	start, kept := max(before, 0), size+min(before, 0)+min(after, 0)
	o.assign(out.stepped(axis, start, kept, 1), t.stepped(axis, max(-before, 0), kept, 1))
	if before > 0 {
		o.assign(out.stepped(axis, 0, before, 1), margin(axis, before, false))
	}
	if after > 0 {
		o.assign(out.stepped(axis, start+kept, after, 1), margin(axis, after, true))
	}
	return out
}
