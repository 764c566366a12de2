package tensor

// Gather returns the elements that index picks along a dimension: for dim 0 of a matrix, out[i][j] is
// t[index[i][j]][j]. The result has index's shape, which is no larger than t's in the other dimensions.
//
// Here and in the other operations that take indices, those may be of any integer type, but not negative.
func (t *Tensor) Gather(dim int, index *Tensor) *Tensor {
	op := begin("Gather", t, index)
	defer op.end()
	out := op.result(t.DType(), index.view.Shape...)
	t, index = t.atLeastVector(), op.indices(index).atLeastVector()
	axis := t.axis(op.name, dim)
	op.gather(axis, out.atLeastVector(), op.corner(t, index, axis), index)
	return out
}

// IndexSelect returns the slices along a dimension that the vector index names, in its order.
func (t *Tensor) IndexSelect(dim int, index *Tensor) *Tensor {
	op := begin("IndexSelect", t, index)
	defer op.end()
	src := t.atLeastVector()
	axis := src.axis(op.name, dim)
	index = op.spread(index, src, axis)
	out := op.result(t.DType(), index.view.Shape...)
	op.gather(axis, out, src, index)
	if t.Rank() == 0 && out.Len() == 1 {
		out.dropAxis(0)
	}
	return out
}

// Scatter returns a copy of t with the elements of src stored where index says, as the reverse of
// [Tensor.Gather]. src is no smaller than index. Where an index repeats, the last one wins.
func (t *Tensor) Scatter(dim int, index, src *Tensor) *Tensor {
	op := begin("Scatter", t, index, src)
	defer op.end()
	return op.scatter(t, dim, op.indices(index), src, false)
}

// ScatterAdd is [Tensor.Scatter], but adds to t's elements. It gives the same sums on every run.
func (t *Tensor) ScatterAdd(dim int, index, src *Tensor) *Tensor {
	op := begin("ScatterAdd", t, index, src)
	defer op.end()
	return op.scatter(t, dim, op.indices(index), src, true)
}

// IndexAdd returns a copy of t with slice i of src along a dimension added to its slice index[i].
func (t *Tensor) IndexAdd(dim int, index, src *Tensor) *Tensor {
	op := begin("IndexAdd", t, index, src)
	defer op.end()
	return op.scatter(t, dim, op.sliceIndices(t, dim, index, src), src, true)
}

// IndexAddInPlace is [Tensor.IndexAdd] on t itself. For F32, F64 and I64 it touches only the slices that index names.
// After an index that is out of range, some of the others may have been added.
func (t *Tensor) IndexAddInPlace(dim int, index, src *Tensor) {
	op := begin("IndexAddInPlace", t, index, src)
	defer op.end()
	op.checkWritable(t)
	index = op.sliceIndices(t, dim, op.apart(index, t), src)
	if t.DType() == sumType(t.DType()) && src.DType() == t.DType() {
		op.scatterInto(t, dim, index, op.apart(src, t), true)
	} else {
		op.assign(t, op.scatter(t, dim, index, src, true))
	}
}

// sliceIndices checks that src has a slice of t for each index, and returns an index for each of its elements.
func (o *op) sliceIndices(t *Tensor, dim int, index, src *Tensor) *Tensor {
	dst, src := t.atLeastVector(), src.atLeastVector()
	axis := dst.axis(o.name, dim)
	if !equalBut(axis, dst.view.Shape, src.view.Shape) || src.Dim(axis) != index.Len() {
		o.fail("source %v does not match %v and index %v in dimension %d",
			src.view.Shape, t.view.Shape, index.view.Shape, dim)
	}
	return o.spread(index, dst, axis)
}

func (o *op) gather(axis int, dst, src, index *Tensor) {
	if o.indexesAny(index, src, axis) {
		o.backend.Gather(o.name, dst.Transpose(axis, -1).view, src.Transpose(axis, -1).view, index.Transpose(axis, -1).view)
	}
}

func (o *op) scatter(t *Tensor, dim int, index, src *Tensor, add bool) *Tensor {
	d := t.DType()
	if src.DType() != d {
		o.fail("the source is %v, not %v", src.DType(), d)
	}
	if add {
		d = sumType(d)
	}
	out := o.copyAs(t, d)
	o.scatterInto(out, dim, index, src, add)
	return o.dense(out, t.DType())
}

// scatterInto changes dst, which shares no storage with the other operands.
func (o *op) scatterInto(dst *Tensor, dim int, index, src *Tensor, add bool) {
	dst, index = dst.atLeastVector(), index.atLeastVector()
	axis := dst.axis(o.name, dim)
	dst, src = o.corner(dst, index, axis), o.corner(src.atLeastVector(), index, -1)
	src = o.convert(src, dst.DType())
	if o.indexesAny(index, dst, axis) {
		o.backend.Scatter(o.name, dst.Transpose(axis, -1).view, src.Transpose(axis, -1).view, index.Transpose(axis, -1).view, add)
	}
}

// indexesAny reports whether there is work to do, and refuses indices into nothing.
func (o *op) indexesAny(index, t *Tensor, axis int) bool {
	if index.Len() > 0 && t.view.Shape[axis] == 0 {
		o.fail("every index is out of range for dimension %d of shape %v", axis, t.view.Shape)
	}
	return index.Len() > 0
}

// indices returns an operand as I64.
func (o *op) indices(index *Tensor) *Tensor {
	if !index.DType().IsInteger() {
		o.fail("indices are integers, not %v", index.DType())
	}
	return o.convert(index, I64)
}

// spread lays a vector of indices along an axis, and repeats it over t's other dimensions.
func (o *op) spread(index, t *Tensor, axis int) *Tensor {
	if index.Rank() > 1 {
		o.fail("the index is a vector, not %v", index.view.Shape)
	}
	index = o.indices(index).atLeastVector()
	shape := t.Shape()
	shape[axis] = index.Len()
	countElements(o.name, shape)
	v := index.reshaped(shape)
	clear(v.view.Strides)
	v.view.Strides[axis] = index.view.Strides[0]
	return v
}

// corner returns the part of t that index covers: a view with index's sizes, but for the free axis.
func (o *op) corner(t, index *Tensor, free int) *Tensor {
	v := t.alias()
	fits := t.Rank() == index.Rank()
	for i := 0; fits && i < t.Rank(); i++ {
		if i != free {
			v.view.Shape[i] = index.view.Shape[i]
			fits = index.view.Shape[i] <= t.view.Shape[i]
		}
	}
	if !fits {
		o.fail("index %v does not fit in shape %v", index.view.Shape, t.view.Shape)
	}
	return v
}
