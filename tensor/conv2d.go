package tensor

import (
	"cmp"
	"slices"

	"github.com/wick/wick/internal/backend"
)

// Conv2dOptions configures [Conv2d] and [ConvTranspose2d]. A pair is for the height, then the width. The zero value is
// PyTorch's default.
type Conv2dOptions struct {
	// Stride, Dilation and Groups are as in PyTorch. Zero means 1.
	Stride, Dilation [2]int
	Groups           int
	// Padding is the number of zeros that Conv2d adds to each side of its input, and the number of positions that
	// ConvTranspose2d drops from each side of its output.
	Padding [2]int
	// OutputPadding enlarges the output of ConvTranspose2d below and on the right. It is less than Stride or Dilation.
	OutputPadding [2]int

	// Residual, if not nil, has the result's shape and is added to it. Then comes the Activation.
	Residual   *Tensor
	Activation Activation
}

// Conv2d returns the cross-correlation of x, [batch, in, height, width] or one image, with weight,
// [out, in/groups, rows, columns], in F32. The bias, [out], may be nil.
//
// The result is a view whose memory has the channels last. Operands that are laid out so are not copied.
func Conv2d(x, weight, bias *Tensor, opts Conv2dOptions) *Tensor {
	op := begin("Conv2d", x, weight)
	defer op.end()
	c, spans := op.conv2dGeometry(x, weight, opts)
	if opts.OutputPadding != [2]int{} {
		op.fail("output padding is only for ConvTranspose2d")
	}
	if x.Dim(-3)%c.Groups != 0 || x.Dim(-3)/c.Groups != weight.Dim(1) {
		op.fail("input %v does not match weight %v with groups=%d", x.view.Shape, weight.view.Shape, c.Groups)
	}
	var size [2]int
	for axis, span := range spans {
		padded := x.Dim(axis-2) + 2*c.Padding[axis]
		if padded < span {
			op.fail("input %v, padded by %v, is smaller than the kernel's span of %v", x.view.Shape, c.Padding, spans)
		}
		size[axis] = (padded-span)/c.Stride[axis] + 1
	}
	op.useTerms(x, bias, opts.Residual, weight.Dim(0), size)

	in := op.channelsLast(x)
	out := op.result(F32, in.Dim(0), size[0], size[1], weight.Dim(0))
	if out.Len() > 0 {
		var residual backend.View
		if opts.Residual != nil {
			residual = op.channelsLast(opts.Residual).view
		}
		op.backend.Conv2d(out.view, in.view, op.channelsLast(weight).view, op.optionalRow(bias), residual, c)
	}
	return channelsFirst(out, x)
}

// ConvTranspose2d is the transpose of [Conv2d], which enlarges x by the stride. Its weight is
// [in, out/groups, rows, columns].
func ConvTranspose2d(x, weight, bias *Tensor, opts Conv2dOptions) *Tensor {
	op := begin("ConvTranspose2d", x, weight)
	defer op.end()
	c, spans := op.conv2dGeometry(x, weight, opts)
	if x.Dim(-3) != weight.Dim(0) {
		op.fail("input %v does not match weight %v", x.view.Shape, weight.view.Shape)
	}
	var size [2]int
	for axis, span := range spans {
		if opts.OutputPadding[axis] >= max(c.Stride[axis], c.Dilation[axis]) {
			op.fail("output padding %v is not less than stride %v or dilation %v", opts.OutputPadding, c.Stride, c.Dilation)
		}
		size[axis] = countElements(op.name, []int{x.Dim(axis-2) - 1, c.Stride[axis]}) + span
		if size[axis] += opts.OutputPadding[axis] - 2*c.Padding[axis]; size[axis] < 1 {
			op.fail("input %v and weight %v leave no output with padding %v", x.view.Shape, weight.view.Shape, c.Padding)
		}
	}
	op.useTerms(x, bias, opts.Residual, countElements(op.name, []int{weight.Dim(1), c.Groups}), size)

	out := op.overlapPatches(op.channelsLast(x), weight, c, size)
	if bias != nil {
		op.update(backend.Add, out, op.dense(bias, F32))
	}
	if opts.Residual != nil {
		op.update(backend.Add, out, op.channelsLast(opts.Residual))
	}
	if opts.Activation != Identity {
		out.ActivateInPlace(opts.Activation)
	}
	return channelsFirst(out, x)
}

// overlapPatches multiplies each pixel by the whole kernel, and adds up the patches where they land.
func (o *op) overlapPatches(x, weight *Tensor, c backend.Conv2d, size [2]int) *Tensor {
	batch, height, width, in := x.Dim(0), x.Dim(1), x.Dim(2), x.Dim(3)/c.Groups
	out, rows, columns := weight.Dim(1), weight.Dim(2), weight.Dim(3)
	countElements(o.name, []int{batch, size[0], size[1], c.Groups, out})
	pixels := x.Reshape(batch*height*width, c.Groups, in).Permute(1, 0, 2)
	patches := o.matMul(pixels, o.channelsLast(weight).Reshape(c.Groups, in, rows*columns*out), false)
	patches = patches.Reshape(c.Groups, batch, height, width, rows, columns, out).Permute(1, 2, 4, 3, 5, 0, 6)

	overlaps := func(axis, length, taps int) filter {
		return filter{size: size[axis], taps: func(position int) (list []tap) {
			for k := range taps {
				from := position + c.Padding[axis] - k*c.Dilation[axis]
				if i := from / c.Stride[axis]; from >= 0 && from%c.Stride[axis] == 0 && i < length {
					list = append(list, tap{i*taps + k, 1})
				}
			}
			return list
		}}
	}
	channels := c.Groups * out
	t := o.filter(o.dense(patches, F32).Reshape(batch, height*rows, width*columns*channels), overlaps(0, height, rows))
	t = o.filter(t.Reshape(batch*size[0], width*columns, channels), overlaps(1, width, columns))
	return t.Reshape(batch, size[0], size[1], channels)
}

// conv2dGeometry checks what both convolutions ask, and returns the number of positions that the kernel spans.
func (o *op) conv2dGeometry(x, weight *Tensor, opts Conv2dOptions) (c backend.Conv2d, spans [2]int) {
	o.checkImage(x)
	o.checkPairs([]any{opts.Stride, opts.Dilation, opts.Padding, opts.OutputPadding, opts.Groups},
		opts.Stride, opts.Dilation, opts.Padding, opts.OutputPadding, [2]int{opts.Groups})
	c = backend.Conv2d{
		Stride: orOnes(opts.Stride), Dilation: orOnes(opts.Dilation), Padding: opts.Padding,
		Groups: cmp.Or(opts.Groups, 1), Activation: o.activation(opts.Activation),
	}
	if weight.Rank() != 4 || weight.Len() == 0 || weight.Dim(0)%c.Groups != 0 {
		o.fail("weight %v is not a kernel of rank 4 that divides into %d groups", weight.view.Shape, c.Groups)
	}
	for axis := range spans {
		spans[axis] = countElements(o.name, []int{weight.Dim(2+axis) - 1, c.Dilation[axis]}) + 1
	}
	return c, spans
}

// useTerms adds to the operands what is added to a convolution's result. Either may be nil.
func (o *op) useTerms(x, bias, residual *Tensor, channels int, size [2]int) {
	shape := slices.Concat(x.view.Shape[:x.Rank()-3], []int{channels}, size[:])
	if bias != nil {
		if o.use(bias); bias.Rank() != 1 || bias.Dim(0) != channels {
			o.fail("bias %v does not match the result, %v", bias.view.Shape, shape)
		}
	}
	if residual != nil {
		if o.use(residual); !slices.Equal(residual.view.Shape, shape) || residual.DType().IsQuantized() {
			o.fail("residual %v%v does not match the result, %v", residual.DType(), residual.view.Shape, shape)
		}
	}
}
