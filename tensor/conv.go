package tensor

import (
	"cmp"

	"github.com/wick/wick/internal/backend"
)

// ConvOptions configures [Conv1d] and [ConvTranspose1d]. The zero value is PyTorch's default.
type ConvOptions struct {
	// Stride, Dilation and Groups are as in PyTorch. Zero means 1.
	Stride, Dilation, Groups int
	// Padding is the number of zeros that Conv1d adds to each end of its input, and the number of positions that
	// ConvTranspose1d drops from each end of its output.
	Padding int
	// PadLeft and PadRight add to Padding at one end only.
	PadLeft, PadRight int
	// OutputPadding lengthens the output of ConvTranspose1d on the right. It is less than Stride or Dilation.
	OutputPadding int
}

// Conv1d returns the cross-correlation of x, [batch, in, length] or [in, length], with weight,
// [out, in/groups, kernel], in F32: [batch, out, length'] or [out, length']. The bias, [out], may be nil.
func Conv1d(x, weight, bias *Tensor, opts ConvOptions) *Tensor {
	op := begin("Conv1d", x, weight)
	defer op.end()
	c, span := op.convGeometry(x, weight, opts)
	if opts.OutputPadding != 0 {
		op.fail("output padding is only for ConvTranspose1d")
	}
	if x.Dim(-2)%c.Groups != 0 || x.Dim(-2)/c.Groups != weight.Dim(1) {
		op.fail("input %v does not match weight %v with groups=%d", x.view.Shape, weight.view.Shape, c.Groups)
	}
	padded := c.PadLeft + x.Dim(-1) + opts.Padding + opts.PadRight
	if padded < span {
		op.fail("input %v, padded to %d, is shorter than the kernel's span of %d", x.view.Shape, padded, span)
	}
	return op.convolve(op.backend.Conv1d, x, weight, bias, c, weight.Dim(0), (padded-span)/c.Stride+1)
}

// ConvTranspose1d is the transpose of [Conv1d], which lengthens x by the stride. Its weight is
// [in, out/groups, kernel].
func ConvTranspose1d(x, weight, bias *Tensor, opts ConvOptions) *Tensor {
	op := begin("ConvTranspose1d", x, weight)
	defer op.end()
	c, span := op.convGeometry(x, weight, opts)
	if opts.OutputPadding >= max(c.Stride, c.Dilation) {
		op.fail("output padding %d is not less than stride %d or dilation %d", opts.OutputPadding, c.Stride, c.Dilation)
	}
	if x.Dim(-2) != weight.Dim(0) {
		op.fail("input %v does not match weight %v", x.view.Shape, weight.view.Shape)
	}
	length := countElements(op.name, []int{x.Dim(-1), c.Stride}) - c.Stride + span
	length += opts.OutputPadding - c.PadLeft - opts.Padding - opts.PadRight
	if length < 1 || x.Dim(-1) == 0 {
		op.fail("input %v and weight %v leave no output with %+v", x.view.Shape, weight.view.Shape, opts)
	}
	channels := countElements(op.name, []int{weight.Dim(1), c.Groups})
	return op.convolve(op.backend.ConvTranspose1d, x, weight, bias, c, channels, length)
}

// convGeometry checks what both convolutions ask, and returns the number of positions that the kernel spans.
func (o *op) convGeometry(x, weight *Tensor, options ConvOptions) (c backend.Conv, span int) {
	if x.Rank() != 2 && x.Rank() != 3 || weight.Rank() != 3 || weight.Dim(2) == 0 {
		o.fail("needs input [batch, channels, length] and a kernel of rank 3, not %v and %v", x.view.Shape, weight.view.Shape)
	}
	c = backend.Conv{Stride: cmp.Or(options.Stride, 1), Dilation: cmp.Or(options.Dilation, 1), Groups: cmp.Or(options.Groups, 1)}
	for _, n := range []int{c.Stride, c.Dilation, c.Groups, options.Padding, options.PadLeft, options.PadRight, options.OutputPadding} {
		if n < 0 || n > 1<<30 {
			o.fail("an option is negative or too large in %+v", options)
		}
	}
	if weight.Dim(0)%c.Groups != 0 {
		o.fail("weight %v does not divide into %d groups", weight.view.Shape, c.Groups)
	}
	c.PadLeft = options.Padding + options.PadLeft
	return c, countElements(o.name, []int{weight.Dim(2) - 1, c.Dilation}) + 1
}

type convKernel func(dst, x, weight, bias backend.View, c backend.Conv)

func (o *op) convolve(kernel convKernel, x, weight, bias *Tensor, c backend.Conv, channels, length int) *Tensor {
	var biasView backend.View
	if bias != nil {
		o.use(bias)
		if bias.Rank() != 1 || bias.Dim(0) != channels {
			o.fail("bias %v does not match weight %v", bias.view.Shape, weight.view.Shape)
		}
		biasView = o.dense(bias, F32).view
	}
	batched := x
	if x.Rank() == 2 {
		batched = x.withAxis(0, 1, 0)
	}
	out := o.result(F32, batched.Dim(0), channels, length)
	switch {
	case out.Len() == 0:
	case x.Len() > 0:
		kernel(out.view, o.dense(batched, F32).view, o.dense(weight, F32).view, biasView, c)
	case bias != nil: // Every sum has no terms.
		o.assign(out, bias.withAxis(1, 1, 0))
	default:
		o.assign(out, constant(o, F32, 0))
	}
	if x.Rank() == 2 {
		out.dropAxis(0)
	}
	return out
}
