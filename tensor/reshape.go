package tensor

import "slices"

// Contiguous returns t if its elements lie in row-major order without gaps, and otherwise a copy in which they do.
func (t *Tensor) Contiguous() *Tensor {
	t.checkLive("Contiguous")
	if t.IsContiguous() {
		return t
	}
	op := begin("Contiguous", t)
	defer op.end()
	return op.copyAs(t, t.DType())
}

// Reshape returns the same elements in another shape, of which one size may be -1 to have it inferred. The result
// is a view unless no strides can describe it.
func (t *Tensor) Reshape(shape ...int) *Tensor {
	t.checkViewable("Reshape")
	sizes := append(make([]int, 0, 8), shape...)
	if free := slices.Index(sizes, -1); free >= 0 {
		sizes[free] = 1
		if slices.Contains(sizes, -1) || slices.Contains(sizes, 0) {
			fail("Reshape", "cannot infer a size of %v from %v", slices.Clone(shape), t.view.Shape)
		}
		sizes[free] = t.Len() / countElements("Reshape", sizes)
	}
	if countElements("Reshape", sizes) != t.Len() {
		fail("Reshape", "cannot reshape %v to %v", t.view.Shape, slices.Clone(shape))
	}
	v := t.reshaped(sizes)
	if t.IsContiguous() || v.borrowStrides(t) {
		return v
	}
	return t.Contiguous().reshaped(sizes)
}

// borrowStrides makes t walk the elements of from, which is not empty, in their order, and reports whether it
// could. It can if none of its dimensions straddles a gap between two of from's.
func (t *Tensor) borrowStrides(from *Tensor) bool {
	next := from.Rank() - 1
	left, stride := 1, 1 // the evenly spaced run of from that is still to be shared out
	for i := t.Rank() - 1; i >= 0; i-- {
		size := t.view.Shape[i]
		for ; left%size != 0; next-- {
			switch {
			case from.view.Shape[next] == 1:
			case left == 1:
				stride = from.view.Strides[next]
			case from.view.Strides[next] != left*stride:
				return false
			}
			left *= from.view.Shape[next]
		}
		t.view.Strides[i] = stride
		left, stride = left/size, stride*size
	}
	return true
}

// Flatten joins the dimensions from first to last, both included, as [Tensor.Reshape] would.
func (t *Tensor) Flatten(first, last int) *Tensor {
	t.checkViewable("Flatten")
	t = t.atLeastVector()
	lo, hi := t.axis("Flatten", first), t.axis("Flatten", last)+1
	if lo >= hi {
		fail("Flatten", "dimension %d comes after %d in shape %v", first, last, t.view.Shape)
	}
	return t.Reshape(slices.Replace(t.Shape(), lo, hi, countElements("Flatten", t.view.Shape[lo:hi]))...)
}

// Squeeze returns a view without those of the given dimensions whose size is 1. With none given, it drops every
// dimension of size 1.
func (t *Tensor) Squeeze(dims ...int) *Tensor {
	t.checkViewable("Squeeze")
	t = t.atLeastVector()
	chosen := t.distinctAxes("Squeeze", dims)
	v := t.alias()
	for i := t.Rank() - 1; i >= 0; i-- {
		if t.view.Shape[i] == 1 && (len(dims) == 0 || slices.Contains(chosen, i)) {
			v.dropAxis(i)
		}
	}
	return v
}

// Unsqueeze returns a view with a dimension of size 1 at the given place in the result.
func (t *Tensor) Unsqueeze(dim int) *Tensor {
	t.checkViewable("Unsqueeze")
	return t.withAxis(t.newAxis("Unsqueeze", dim), 1, 1)
}

// newAxis resolves the place of a dimension that is to be added.
func (t *Tensor) newAxis(op string, dim int) int {
	rank := t.Rank() + 1
	if dim < -rank || dim >= rank {
		fail(op, "cannot add dimension %d to shape %v", dim, t.view.Shape)
	}
	return (dim + rank) % rank
}

// distinctAxes resolves a list of dimensions, none of which may come twice.
func (t *Tensor) distinctAxes(op string, dims []int) []int {
	axes := make([]int, len(dims))
	for i, dim := range dims {
		axes[i] = t.axis(op, dim)
		if slices.Contains(axes[:i], axes[i]) {
			fail(op, "dimensions %v of shape %v name one twice", slices.Clone(dims), t.view.Shape)
		}
	}
	return axes
}

// withAxis returns a view with one more dimension.
func (t *Tensor) withAxis(axis, size, stride int) *Tensor {
	v := t.reshaped(slices.Insert(append(make([]int, 0, 8), t.view.Shape...), axis, size))
	copy(v.view.Strides, t.view.Strides[:axis])
	v.view.Strides[axis] = stride
	copy(v.view.Strides[axis+1:], t.view.Strides[axis:])
	return v
}

// dropAxis removes a dimension from a header that nothing else has seen yet.
func (t *Tensor) dropAxis(axis int) {
	t.view.Shape = slices.Clip(slices.Delete(t.view.Shape, axis, axis+1))
	t.view.Strides = slices.Clip(slices.Delete(t.view.Strides, axis, axis+1))
}

// atLeastVector views a scalar as one element, because PyTorch lets dimensions 0 and -1 name a scalar's.
func (t *Tensor) atLeastVector() *Tensor {
	if t.Rank() > 0 {
		return t
	}
	return t.withAxis(0, 1, 1)
}

// checkViewable refuses a tensor whose elements cannot be rearranged by strides.
func (t *Tensor) checkViewable(op string) {
	t.checkLive(op)
	if t.DType().IsQuantized() {
		fail(op, "a %v tensor allows only Linear, Embedding, row slices and casts", t.DType())
	}
}
