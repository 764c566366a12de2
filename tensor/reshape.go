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

// Reshape returns the same elements in another shape, of which one size may be -1 to have it inferred.
func (t *Tensor) Reshape(shape ...int) *Tensor {
	t.checkLive("Reshape")
	v := t.Contiguous().reshaped(shape)
	if free := slices.Index(shape, -1); free >= 0 {
		v.view.Shape[free] = 1
		v.view.Shape[free] = t.Len() / max(1, countElements("Reshape", v.view.Shape))
		v = v.reshaped(v.view.Shape)
	}
	if countElements("Reshape", v.view.Shape) != t.Len() {
		fail("Reshape", "cannot reshape %v to %v", t.view.Shape, slices.Clone(shape))
	}
	return v
}
