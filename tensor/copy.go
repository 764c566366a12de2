package tensor

// CopyFrom overwrites t's elements with those of src, broadcast and converted, and so changes every tensor that
// shares them. On a view it is slice assignment: t.Slice(0, 1, 6, 2).CopyFrom(src) is t[1:6:2] = src. The two may
// overlap, but t must not be a weight, nor a view that names an element twice.
func (t *Tensor) CopyFrom(src *Tensor) {
	op := begin("CopyFrom", t, src)
	defer op.end()
	op.checkWritable(t)
	op.assign(t, op.apart(src, t))
}

// SliceAssign returns a copy of t with src, broadcast and converted, in place of the elements that [Tensor.Slice]
// selects. To change t itself, call [Tensor.CopyFrom] on the slice.
func (t *Tensor) SliceAssign(dim, start, end, step int, src *Tensor) *Tensor {
	op := begin("SliceAssign", t, src)
	defer op.end()
	out := op.copyAs(t, t.DType())
	op.assign(out.slice(op.name, dim, start, end, step), src)
	return out
}

// Clone returns a contiguous copy of t, which shares nothing with it and can be written to.
func (t *Tensor) Clone() *Tensor {
	op := begin("Clone", t)
	defer op.end()
	return op.copyAs(t, t.DType())
}

// assign stores src, broadcast and converted, in dst. The two do not overlap.
func (o *op) assign(dst, src *Tensor) {
	if src = src.expanded(o.name, dst.view.Shape); dst.Len() > 0 {
		o.backend.Copy(dst.view, src.view)
	}
}
