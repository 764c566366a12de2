package tensor

import "slices"

// PixelShuffle turns [..., channels·factor², height, width] into [..., channels, height·factor, width·factor].
func PixelShuffle(x *Tensor, factor int) *Tensor {
	op := begin("PixelShuffle", x)
	defer op.end()
	if x.Rank() < 3 || factor < 1 || factor > 1<<15 || x.Dim(-3)%(factor*factor) != 0 {
		op.fail("shape %v has no channels that divide into squares of side %d", x.view.Shape, factor)
	}
	c, h, w := x.Dim(-3)/(factor*factor), x.Dim(-2), x.Dim(-1)
	return op.shuffle(x, []int{c, factor, factor, h, w}, []int{0, 1, 4, 2, 5, 3}, c, h*factor, w*factor)
}

// PixelUnshuffle undoes [PixelShuffle].
func PixelUnshuffle(x *Tensor, factor int) *Tensor {
	op := begin("PixelUnshuffle", x)
	defer op.end()
	if x.Rank() < 3 || factor < 1 || factor > 1<<15 || x.Dim(-2)%factor != 0 || x.Dim(-1)%factor != 0 {
		op.fail("shape %v has no planes that divide into squares of side %d", x.view.Shape, factor)
	}
	c, h, w := x.Dim(-3), x.Dim(-2)/factor, x.Dim(-1)/factor
	return op.shuffle(x, []int{c, h, factor, w, factor}, []int{0, 1, 3, 5, 2, 4}, c*factor*factor, h, w)
}

// shuffle splits the last three dimensions, orders them after one that stands for the others, and joins them.
func (o *op) shuffle(x *Tensor, split, order []int, joined ...int) *Tensor {
	leading := x.view.Shape[:x.Rank()-3]
	out := o.result(x.DType(), slices.Concat(leading, joined)...)
	if out.Len() > 0 {
		parts := x.Reshape(slices.Concat([]int{-1}, split)...).Permute(order...)
		o.use(parts)
		o.assign(out.Reshape(parts.view.Shape...), parts)
	}
	return out
}
