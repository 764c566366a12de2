package nn

import (
	"cmp"

	"github.com/wick/wick/tensor"
)

// CausalConv1d is a convolution whose output never depends on later input, as in EnCodec and Mimi. It pads the
// start of the signal by the kernel's span less the stride, and the end up to a whole stride, so that n positions
// become ⌈n/stride⌉.
type CausalConv1d struct {
	Conv       *Conv1d // without padding of its own, and with a kernel that spans at least the stride
	Replicate  bool    // pad with the first and the last position instead of zeros
	Activation tensor.Activation
}

// LoadShortConv loads the convolution of a language model, which treats each channel alone: "weight", [channels, 1,
// kernel], and "bias" if the checkpoint has one. It lays the weight out as [CausalConv1d.Step] reads it.
func LoadShortConv(p Params, channels, kernel int, a tensor.Activation) *CausalConv1d {
	problems := len(p.problems)
	conv := LoadConv1d(p, channels, channels, kernel, tensor.ConvOptions{Groups: channels})
	if len(p.problems) == problems {
		conv.Weight = conv.Weight.Transpose(0, 2).Contiguous().Transpose(0, 2)
	}
	return &CausalConv1d{Conv: conv, Activation: a}
}

// Forward maps [batch, in, length] to [batch, out, ⌈length/stride⌉]. The batch dimension may be left out.
func (c *CausalConv1d) Forward(x *tensor.Tensor) *tensor.Tensor { return c.Stream(x, nil) }

// Stream is Forward for the next piece of a signal, of any length. It returns the outputs that are complete.
func (c *CausalConv1d) Stream(x *tensor.Tensor, s *StreamState) *tensor.Tensor {
	o := c.Conv.Options
	stride, span := causalGeometry("CausalConv1d", x, c.Conv.Weight, o, c.Conv.Weight.Dim(1)*cmp.Or(o.Groups, 1))
	kept := &carry{ended: true}
	if s != nil {
		kept = s.carryOf("CausalConv1d", addressOf(c), c.Conv)
	}
	before, after := 0, 0
	switch {
	case kept.store == nil && x.Dim(-1) == 0:
		return noOutput(x, c.Conv.Weight.Dim(0))
	case kept.store == nil:
		before = span - stride
	case kept.length > 0:
		x = tensor.Cat(-1, kept.recall(), x)
	}
	fresh := before + x.Dim(-1) - (span - stride) // positions that no output has covered
	if kept.ended {
		after = (stride - fresh%stride) % stride
	}
	switch {
	case before+after == 0:
	case c.Replicate:
		x = x.PadReplicate(-1, before, after)
	case kept.ended: // Nothing is kept, so the convolution can pad without a copy.
		o.PadLeft, o.PadRight = before, after
		return c.convolve(x, o)
	default:
		x = x.Pad(-1, before, after, 0)
	}
	outputs := (fresh + after) / stride
	if !kept.ended {
		kept.keep(x.Slice(-1, outputs*stride, x.Dim(-1), 1), span-1)
	}
	if outputs == 0 {
		return noOutput(x, c.Conv.Weight.Dim(0))
	}
	return c.convolve(x, o)
}

func (c *CausalConv1d) convolve(x *tensor.Tensor, o tensor.ConvOptions) *tensor.Tensor {
	y := tensor.Conv1d(x, c.Conv.Weight, c.Conv.Bias, o)
	y.ActivateInPlace(c.Activation)
	return y
}

// Step is Forward for a language model. It maps the tokens of a step, [tokens, in], to [tokens, out], and keeps the
// last of each sequence in its cache. The stride must be 1. A convolution such as [LoadShortConv] returns is one fused
// operation, [tensor.ShortConv].
func (c *CausalConv1d) Step(x *tensor.Tensor, step *Step) *tensor.Tensor {
	step.checkRows("CausalConv1d", x)
	o := c.Conv.Options
	stride, span := causalGeometry("CausalConv1d", x.Transpose(0, 1), c.Conv.Weight, o, c.Conv.Weight.Dim(1)*cmp.Or(o.Groups, 1))
	if stride != 1 {
		fail("CausalConv1d", "a stride of %d does not give a row for each token", stride)
	}
	if w := c.Conv.Weight; w.Dim(0) == x.Dim(1) && w.Dim(1) == 1 && w.Dim(2) == span && !c.Replicate {
		spans := step.stateSpans(c, func() *tensor.Tensor { return tensor.Zeros(x.Device(), tensor.F32, span-1, x.Dim(1)) })
		return tensor.ShortConv(x, w.Select(1, 0).Transpose(0, 1), c.Conv.Bias, c.Activation, spans...)
	}
	// One convolution serves every sequence, each behind its own past. The outputs that straddle two are dropped.
	var pieces []*tensor.Tensor
	var wanted []int
	carries := StatesOf(step, c, func() *carry { return new(carry) })
	for i, rows := range step.Split(x) {
		if rows.Dim(0) > 0 {
			wanted = appendRange(wanted, len(wanted)+len(pieces)*(span-1), rows.Dim(0))
			pieces = append(pieces, c.behindPast(rows, carries[i], span-1))
		}
	}
	if len(pieces) == 0 {
		return tensor.Empty(x, tensor.F32, 0, c.Conv.Weight.Dim(0))
	}
	y := c.convolve(tensor.Cat(0, pieces...).Transpose(0, 1), o).Transpose(0, 1)
	if len(pieces) == 1 {
		return y.Contiguous()
	}
	return y.IndexSelect(0, tensor.FromSlice(x, wanted))
}

// behindPast returns a sequence's rows behind the given number of earlier ones, and keeps as many for its next step.
func (c *CausalConv1d) behindPast(rows *tensor.Tensor, kept *carry, past int) *tensor.Tensor {
	switch {
	case kept.store != nil:
		rows = tensor.Cat(0, kept.store, rows)
	case c.Replicate:
		rows = rows.PadReplicate(0, past, 0)
	default:
		rows = rows.Pad(0, past, 0, 0)
	}
	kept.keep(rows.Narrow(0, rows.Dim(0)-past, past), rows.Dim(1))
	return rows
}

// CausalConvTranspose1d is a transposed convolution that drops the end of its output, which later input would
// add to. n positions become n×stride.
type CausalConvTranspose1d struct {
	Conv *ConvTranspose1d // without padding of its own, and with a kernel that spans at least the stride
}

// Forward maps [batch, in, length] to [batch, out, length×stride]. The batch dimension may be left out.
func (c *CausalConvTranspose1d) Forward(x *tensor.Tensor) *tensor.Tensor { return c.Stream(x, nil) }

// Stream is Forward for the next piece of a signal, of any length.
func (c *CausalConvTranspose1d) Stream(x *tensor.Tensor, s *StreamState) *tensor.Tensor {
	o := c.Conv.Options
	stride, span := causalGeometry("CausalConvTranspose1d", x, c.Conv.Weight, o, c.Conv.Weight.Dim(0))
	if x.Dim(-1) == 0 {
		return noOutput(x, c.Conv.Weight.Dim(1)*cmp.Or(o.Groups, 1))
	}
	o.PadRight = span - stride
	if s != nil {
		// Keeping the inputs that still reach ahead, rather than partial outputs, gives the sums of one pass.
		kept, reach := s.carryOf("CausalConvTranspose1d", addressOf(c), c.Conv), (span-1)/stride
		if kept.length > 0 {
			x, o.PadLeft = tensor.Cat(-1, kept.recall(), x), kept.length*stride
		}
		kept.keep(x.Slice(-1, max(0, x.Dim(-1)-reach), x.Dim(-1), 1), reach)
	}
	return tensor.ConvTranspose1d(x, c.Conv.Weight, c.Conv.Bias, o)
}

// causalGeometry returns the stride, and the number of positions that the kernel spans.
func causalGeometry(layer string, x, weight *tensor.Tensor, o tensor.ConvOptions, channels int) (stride, span int) {
	if x.Rank() != 2 && x.Rank() != 3 || x.Dim(-2) != channels { // A short piece reaches no convolution to refuse it.
		fail(layer, "input %v is not [batch, %d channels, length]", x.Shape(), channels)
	}
	stride, span = cmp.Or(o.Stride, 1), (weight.Dim(2)-1)*cmp.Or(o.Dilation, 1)+1
	if o != (tensor.ConvOptions{Stride: o.Stride, Dilation: o.Dilation, Groups: o.Groups}) {
		fail(layer, "the convolution has padding of its own: %+v", o)
	}
	if stride < 1 || span < stride {
		fail(layer, "a kernel that spans %d positions cannot take a stride of %d", span, stride)
	}
	return stride, span
}

func noOutput(x *tensor.Tensor, channels int) *tensor.Tensor {
	return tensor.Empty(x, tensor.F32, append(x.Shape()[:x.Rank()-2], channels, 0)...)
}
