package tensor

import "slices"

// Transpose returns a view with two dimensions exchanged.
func (t *Tensor) Transpose(dim0, dim1 int) *Tensor {
	t.checkViewable("Transpose")
	vector := t.atLeastVector()
	a, b := vector.axis("Transpose", dim0), vector.axis("Transpose", dim1)
	v := t.alias()
	if a != b {
		v.view.Shape[a], v.view.Shape[b] = v.view.Shape[b], v.view.Shape[a]
		v.view.Strides[a], v.view.Strides[b] = v.view.Strides[b], v.view.Strides[a]
	}
	return v
}

// Permute returns a view whose dimension i is t's dimension dims[i].
func (t *Tensor) Permute(dims ...int) *Tensor {
	t.checkViewable("Permute")
	if len(dims) != t.Rank() {
		fail("Permute", "order %v does not name every dimension of shape %v", slices.Clone(dims), t.view.Shape)
	}
	v := t.alias()
	for i, axis := range t.distinctAxes("Permute", dims) {
		v.view.Shape[i], v.view.Strides[i] = t.view.Shape[axis], t.view.Strides[axis]
	}
	return v
}

// Expand returns a view that repeats dimensions of size 1, and may add leading ones, without copying. A size of
// -1 keeps t's.
func (t *Tensor) Expand(shape ...int) *Tensor {
	t.checkViewable("Expand")
	sizes := append(make([]int, 0, 8), shape...)
	added := len(sizes) - t.Rank()
	for i := max(added, 0); i < len(sizes); i++ {
		if sizes[i] == -1 {
			sizes[i] = t.view.Shape[i-added]
		}
	}
	return t.expanded("Expand", sizes)
}

// expanded broadcasts t to a shape.
func (t *Tensor) expanded(op string, shape []int) *Tensor {
	countElements(op, shape)
	added := len(shape) - t.Rank()
	v := t.reshaped(shape)
	clear(v.view.Strides)
	for i, size := range t.view.Shape {
		switch {
		case added >= 0 && size == shape[added+i]:
			v.view.Strides[added+i] = t.view.Strides[i]
		case added < 0 || size != 1:
			fail(op, "cannot expand %v to %v", t.view.Shape, v.view.Shape)
		}
	}
	return v
}

// Unfold returns a view of the windows of the given size that start every step elements along a dimension. That
// dimension counts the windows, and a new last one runs through each.
func (t *Tensor) Unfold(dim, size, step int) *Tensor {
	t.checkViewable("Unfold")
	vector := t.atLeastVector()
	axis := vector.axis("Unfold", dim)
	length, stride := vector.view.Shape[axis], vector.view.Strides[axis]
	if size < 0 || size > length || step < 1 {
		fail("Unfold", "no windows of %d with step %d in dimension %d of shape %v", size, step, dim, t.view.Shape)
	}
	v := t.withAxis(t.Rank(), size, stride)
	if t.Rank() > 0 {
		v.view.Shape[axis], v.view.Strides[axis] = (length-size)/step+1, stride*min(step, length)
	}
	countElements("Unfold", v.view.Shape)
	return v
}
