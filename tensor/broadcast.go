package tensor

import (
	"slices"

	"github.com/wick/wick/internal/backend"
)

// broadcastShape returns the shape that two shapes both stretch to. The caller must not change it.
func (o *op) broadcastShape(a, b []int) []int {
	if slices.Equal(a, b) {
		return a
	}
	long, short := a, b
	if len(a) < len(b) {
		long, short = b, a
	}
	shape := slices.Clone(long)
	tail := shape[len(long)-len(short):]
	for i, size := range short {
		if tail[i] == 1 {
			tail[i] = size
		} else if size != 1 && size != tail[i] {
			o.fail("shapes %v and %v do not broadcast", a, b)
		}
	}
	return shape
}

// stretch returns a view of an operand broadcast to the given shape, which the view keeps.
func (o *op) stretch(t *Tensor, shape []int) backend.View {
	v := t.view
	if slices.Equal(v.Shape, shape) {
		return v
	}
	added := len(shape) - t.Rank()
	v.Shape, v.Strides = shape, make([]int, len(shape))
	for i, size := range t.view.Shape {
		if added < 0 || size != 1 && size != shape[added+i] {
			o.fail("shape %v does not broadcast to %v", t.view.Shape, shape)
		}
		if size != 1 {
			v.Strides[added+i] = t.view.Strides[i]
		}
	}
	return v
}
