package tensor

import (
	"cmp"
	"slices"

	"github.com/wick/wick/internal/backend"
)

// checkWritable refuses an operand that an in-place operation must not change.
func (o *op) checkWritable(t *Tensor) {
	if t.storage.readOnly {
		o.fail("the tensor of shape %v is a read-only weight: change a Clone of it", t.view.Shape)
	}
	if !t.IsContiguous() && repeatsElements(t.view) {
		o.fail("the view of shape %v is broadcast or overlaps itself: change a Clone of it", t.view.Shape)
	}
}

// apart returns src, or a copy of it if writing to dst could change it.
func (o *op) apart(src, dst *Tensor) *Tensor {
	if src.storage == dst.storage {
		return o.copyAs(src, src.DType())
	}
	return src
}

// repeatsElements reports whether two indices of a view that is not empty name the same element.
func repeatsElements(v backend.View) bool {
	type step struct{ size, stride int }
	var steps []step
	for i, size := range v.Shape {
		if size > 1 {
			steps = append(steps, step{size, max(v.Strides[i], -v.Strides[i])})
		}
	}
	slices.SortFunc(steps, func(a, b step) int { return cmp.Compare(a.stride, b.stride) })
	extent, nested := 1, true
	for _, s := range steps {
		nested = nested && s.stride >= extent
		extent += (s.size - 1) * s.stride
	}
	if nested || v.Len() > extent {
		return !nested
	}

	// Dimensions that interleave, as slices of unfolded windows can, may yet miss each other.
	seen := make([]bool, extent)
	var visit func(at int, steps []step) bool
	visit = func(at int, steps []step) (repeated bool) {
		if len(steps) == 0 {
			repeated, seen[at] = seen[at], true
			return repeated
		}
		for i := 0; i < steps[0].size && !repeated; i++ {
			repeated = visit(at+i*steps[0].stride, steps[1:])
		}
		return repeated
	}
	return visit(0, steps)
}
