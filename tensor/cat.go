package tensor

import "slices"

// Cat joins tensors along a dimension, in which alone their shapes may differ. Their types are promoted.
func Cat(dim int, tensors ...*Tensor) *Tensor {
	op := begin("Cat", tensors...)
	defer op.end()
	if len(tensors) == 0 {
		op.fail("there are no tensors")
	}
	return op.cat(tensors[0].axis(op.name, dim), tensors)
}

// Stack joins tensors of one shape along a new dimension. Their types are promoted.
func Stack(dim int, tensors ...*Tensor) *Tensor {
	op := begin("Stack", tensors...)
	defer op.end()
	if len(tensors) == 0 {
		op.fail("there are no tensors")
	}
	axis := tensors[0].newAxis(op.name, dim)
	layers := make([]*Tensor, len(tensors))
	for i, t := range tensors {
		if !slices.Equal(t.view.Shape, tensors[0].view.Shape) {
			op.fail("shapes %v and %v differ", tensors[0].view.Shape, t.view.Shape)
		}
		layers[i] = t.withAxis(axis, 1, 1)
	}
	return op.cat(axis, layers)
}

func (o *op) cat(axis int, tensors []*Tensor) *Tensor {
	d, shape := tensors[0].DType(), tensors[0].Shape()
	for _, t := range tensors[1:] {
		if !equalBut(axis, t.view.Shape, shape) {
			o.fail("shapes %v and %v differ outside dimension %d", tensors[0].view.Shape, t.view.Shape, axis)
		}
		d = promote(d, t.DType())
		shape[axis] += t.view.Shape[axis]
		countElements(o.name, shape)
	}
	out, start := o.result(d, shape...), 0
	for _, t := range tensors {
		o.assign(out.stepped(axis, start, t.view.Shape[axis], 1), t)
		start += t.view.Shape[axis]
	}
	return out
}

// equalBut reports whether two shapes have one rank and differ in at most the given axis.
func equalBut(axis int, a, b []int) bool {
	return len(a) == len(b) && slices.Equal(a[:axis], b[:axis]) && slices.Equal(a[axis+1:], b[axis+1:])
}
