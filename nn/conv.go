package nn

import (
	"cmp"

	"github.com/wick/wick/tensor"
)

// Conv1d is a convolution over time.
type Conv1d struct {
	Weight  *tensor.Tensor // [out, in/groups, kernel]
	Bias    *tensor.Tensor // [out], or nil
	Options tensor.ConvOptions
}

// LoadConv1d loads "weight", and "bias" if the checkpoint has one.
func LoadConv1d(p Params, in, out, kernel int, o tensor.ConvOptions) *Conv1d {
	return &Conv1d{Weight: loadKernel(p, out, in, kernel, o), Bias: loadBias(p, out), Options: o}
}

// Forward maps [batch, in, length] to [batch, out, length']. The batch dimension may be left out.
func (c *Conv1d) Forward(x *tensor.Tensor) *tensor.Tensor {
	return tensor.Conv1d(x, c.Weight, c.Bias, c.Options)
}

// ConvTranspose1d is a transposed convolution over time, which upsamples by its stride.
type ConvTranspose1d struct {
	Weight  *tensor.Tensor // [in, out/groups, kernel]
	Bias    *tensor.Tensor // [out], or nil
	Options tensor.ConvOptions
}

// LoadConvTranspose1d loads the same names as [LoadConv1d].
func LoadConvTranspose1d(p Params, in, out, kernel int, o tensor.ConvOptions) *ConvTranspose1d {
	return &ConvTranspose1d{Weight: loadKernel(p, in, out, kernel, o), Bias: loadBias(p, out), Options: o}
}

// Forward maps [batch, in, length] to [batch, out, length']. The batch dimension may be left out.
func (c *ConvTranspose1d) Forward(x *tensor.Tensor) *tensor.Tensor {
	return tensor.ConvTranspose1d(x, c.Weight, c.Bias, c.Options)
}

// loadKernel loads a weight of shape [whole, grouped/groups, kernel], and widens it once rather than on every call.
func loadKernel(p Params, whole, grouped, kernel int, o tensor.ConvOptions) *tensor.Tensor {
	groups := cmp.Or(o.Groups, 1)
	if groups < 0 || whole%groups != 0 || grouped%groups != 0 {
		fail("Conv1d", "%d and %d channels do not divide into %d groups", whole, grouped, groups)
	}
	return p.Get("weight", whole, grouped/groups, kernel).To(tensor.F32)
}
