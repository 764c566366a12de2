package tensor

import "slices"

// Narrow returns a view of length elements along a dimension, from start, which may count from the end.
func (t *Tensor) Narrow(dim, start, length int) *Tensor {
	axis := t.sliceAxis("Narrow", dim)
	size, first := t.view.Shape[axis], start
	if first < 0 {
		first += size
	}
	if first < 0 || length < 0 || length > size-first {
		fail("Narrow", "%d elements from %d do not fit dimension %d of shape %v", length, start, dim, t.view.Shape)
	}
	return t.stepped(axis, first, length, 1)
}

// Slice returns a view of every step-th element from start up to end along a dimension. As in Python, the bounds
// may count from the end and are clamped to the dimension, so math.MaxInt means "to the end". A negative step
// walks the same range from its end: 1 to 6 by -2 is 5, 3, 1.
func (t *Tensor) Slice(dim, start, end, step int) *Tensor {
	return t.slice("Slice", dim, start, end, step)
}

func (t *Tensor) slice(op string, dim, start, end, step int) *Tensor {
	axis := t.sliceAxis(op, dim)
	if step == 0 {
		fail(op, "the step is zero")
	}
	if step != 1 {
		t.checkViewable(op)
	}
	size := t.view.Shape[axis]
	clamp := func(bound int) int {
		if bound < 0 {
			return max(bound+size, 0)
		}
		return min(bound, size)
	}
	start, end = clamp(start), clamp(end)
	if start >= end {
		return t.stepped(axis, 0, 0, 1)
	}
	step = max(-size, min(step, size)) // A longer one takes one element too, but its stride could overflow.
	if step < 0 {
		return t.stepped(axis, end-1, (end-start-1)/-step+1, step)
	}
	return t.stepped(axis, start, (end-start-1)/step+1, step)
}

// Select returns a view of one index of a dimension, without that dimension. The index may count from the end.
func (t *Tensor) Select(dim, index int) *Tensor {
	axis := t.sliceAxis("Select", dim)
	if t.Rank() != 3 { // A quantised stack gives up its matrices.
		t.checkViewable("Select")
	}
	size := t.view.Shape[axis]
	if index < -size || index >= size {
		fail("Select", "index %d is out of range for dimension %d of shape %v", index, dim, t.view.Shape)
	}
	v := t.stepped(axis, (index+size)%size, 1, 1)
	v.dropAxis(axis)
	return v
}

// Split returns views of size elements each along a dimension. The last may be shorter.
func (t *Tensor) Split(size, dim int) []*Tensor {
	axis := t.sliceAxis("Split", dim)
	length := t.view.Shape[axis]
	if size < min(length, 1) {
		fail("Split", "cannot split shape %v into pieces of %d", t.view.Shape, size)
	}
	pieces := []*Tensor{t.stepped(axis, 0, min(size, length), 1)}
	for start := size; start < length; start += size {
		pieces = append(pieces, t.stepped(axis, start, min(size, length-start), 1))
	}
	return pieces
}

// SplitSizes returns views of the given sizes along a dimension, to whose own size they must add up.
func (t *Tensor) SplitSizes(sizes []int, dim int) []*Tensor {
	axis := t.sliceAxis("SplitSizes", dim)
	pieces := make([]*Tensor, 0, len(sizes))
	start, length := 0, t.view.Shape[axis]
	for _, size := range sizes {
		if size >= 0 && size <= length-start {
			pieces = append(pieces, t.stepped(axis, start, size, 1))
			start += size
		}
	}
	if len(pieces) < len(sizes) || start < length {
		fail("SplitSizes", "sizes %v do not add up to dimension %d of shape %v", slices.Clone(sizes), dim, t.view.Shape)
	}
	return pieces
}

// Chunk returns count views along a dimension, whose sizes differ by at most 1, the longer first: 7 into 3 is
// 3, 2, 2. Empty pieces are dropped. This is PyTorch's tensor_split; its chunk would give 3, 3, 1.
func (t *Tensor) Chunk(count, dim int) []*Tensor {
	axis := t.sliceAxis("Chunk", dim)
	if count < 1 {
		fail("Chunk", "cannot split shape %v into %d pieces", t.view.Shape, count)
	}
	length := t.view.Shape[axis]
	sizes := make([]int, min(count, length))
	for i := range sizes {
		sizes[i] = length / count
		if i < length%count {
			sizes[i]++
		}
	}
	return t.SplitSizes(sizes, axis)
}

// sliceAxis resolves a dimension along which t may be cut. A quantised matrix is cut only between rows.
func (t *Tensor) sliceAxis(op string, dim int) int {
	t.checkLive(op)
	axis := t.axis(op, dim)
	if axis > 0 {
		t.checkViewable(op)
	}
	return axis
}

// stepped returns a view of count elements along an axis, which the caller knows to be in range.
func (t *Tensor) stepped(axis, first, count, step int) *Tensor {
	v := t.alias()
	v.view.Shape[axis] = count
	v.view.Strides[axis] *= step
	if v.Len() > 0 { // An empty view's offset stays inside the buffer.
		v.view.Offset += first * t.view.Strides[axis]
	}
	return v
}
