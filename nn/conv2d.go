package nn

import "github.com/wick/wick/tensor"

// Conv2d is a convolution over images, and the activation in its options.
type Conv2d struct {
	Weight  *tensor.Tensor // [out, in/groups, rows, columns]
	Bias    *tensor.Tensor // [out], or nil
	Options tensor.Conv2dOptions
}

// LoadConv2d loads "weight", for a square kernel, and "bias" if the checkpoint has one.
func LoadConv2d(p Params, in, out, kernel int, opts tensor.Conv2dOptions) *Conv2d {
	return &Conv2d{Weight: loadKernel2d(p, out, in, kernel, opts), Bias: loadBias(p, "bias", out), Options: opts}
}

// Forward maps [batch, in, height, width] to [batch, out, height', width']. The batch dimension may be left out.
func (c *Conv2d) Forward(x *tensor.Tensor) *tensor.Tensor { return c.ForwardResidual(x, nil) }

// ForwardResidual is Forward with a residual, of the result's shape, added before the activation.
func (c *Conv2d) ForwardResidual(x, residual *tensor.Tensor) *tensor.Tensor {
	opts := c.Options
	opts.Residual = residual
	return tensor.Conv2d(x, c.Weight, c.Bias, opts)
}

// Fold returns a convolution that does the work of c and then of norm, before its activation.
func (c *Conv2d) Fold(norm *BatchNorm) *Conv2d {
	folded := *c
	folded.Weight, folded.Bias = c.Weight.Permute(0, 2, 3, 1).Mul(norm.Scale.Reshape(-1, 1, 1, 1)).Permute(0, 3, 1, 2), norm.Shift
	if c.Bias != nil {
		folded.Bias = c.Bias.Mul(norm.Scale).Add(norm.Shift)
	}
	return &folded
}

// ConvTranspose2d is a transposed convolution over images, which upsamples by its stride.
type ConvTranspose2d struct {
	Weight  *tensor.Tensor // [in, out/groups, rows, columns]
	Bias    *tensor.Tensor // [out], or nil
	Options tensor.Conv2dOptions
}

// LoadConvTranspose2d loads the same names as [LoadConv2d].
func LoadConvTranspose2d(p Params, in, out, kernel int, opts tensor.Conv2dOptions) *ConvTranspose2d {
	return &ConvTranspose2d{Weight: loadKernel2d(p, in, out, kernel, opts), Bias: loadBias(p, "bias", out), Options: opts}
}

// Forward maps [batch, in, height, width] to [batch, out, height', width']. The batch dimension may be left out.
func (c *ConvTranspose2d) Forward(x *tensor.Tensor) *tensor.Tensor {
	return tensor.ConvTranspose2d(x, c.Weight, c.Bias, c.Options)
}

// loadKernel2d widens a weight and lays it out with the channels last, once rather than on every call.
func loadKernel2d(p Params, whole, grouped, kernel int, opts tensor.Conv2dOptions) *tensor.Tensor {
	problems := len(p.problems)
	weight := p.Get("weight", whole, channelsInGroup("Conv2d", whole, grouped, opts.Groups), kernel, kernel)
	if len(p.problems) > problems {
		return weight
	}
	return weight.To(tensor.F32).Permute(0, 2, 3, 1).Contiguous().Permute(0, 3, 1, 2)
}

// BatchNorm multiplies each channel by Scale and adds Shift, which is what is left of it once training is over.
type BatchNorm struct {
	Scale, Shift *tensor.Tensor // [channels]
}

// LoadBatchNorm loads "running_mean", "running_var" and, if the checkpoint has them, "weight" and "bias".
func LoadBatchNorm(p Params, channels int, eps float64) *BatchNorm {
	get := func(name string) *tensor.Tensor { return p.Get(name, channels).To(tensor.F32) }
	scale := get("running_var").AddScalar(eps).Rsqrt()
	if p.Has("weight") {
		scale = scale.Mul(get("weight"))
	}
	shift := get("running_mean").Mul(scale).Neg()
	if p.Has("bias") {
		shift = shift.Add(get("bias"))
	}
	return &BatchNorm{scale, shift}
}

// Forward maps [batch, channels, ...] to the same shape.
func (n *BatchNorm) Forward(x *tensor.Tensor) *tensor.Tensor {
	if x.Rank() < 2 || x.Dim(1) != n.Scale.Len() {
		fail("BatchNorm", "input %v does not have %d channels", x.Shape(), n.Scale.Len())
	}
	if x.Rank() == 4 { // Images keep their channels last.
		return x.Permute(0, 2, 3, 1).Mul(n.Scale).Add(n.Shift).Permute(0, 3, 1, 2)
	}
	scale, shift := n.Scale, n.Shift
	for range x.Rank() - 2 {
		scale, shift = scale.Unsqueeze(-1), shift.Unsqueeze(-1)
	}
	return x.Mul(scale).Add(shift)
}
