package nn

import (
	"cmp"
	"slices"

	"github.com/wick/wick/tensor"
)

// Conv1d is a convolution over time.
type Conv1d struct {
	Weight  *tensor.Tensor // [out, in/groups, kernel]
	Bias    *tensor.Tensor // [out], or nil
	Options tensor.ConvOptions
}

// LoadConv1d loads "weight", and "bias" if the checkpoint has one. A weight that was saved with weight
// normalisation, as "weight_g" and "weight_v" or under "parametrizations", is put together once.
func LoadConv1d(p Params, in, out, kernel int, opts tensor.ConvOptions) *Conv1d {
	return &Conv1d{Weight: loadKernel(p, out, in, kernel, opts), Bias: loadBias(p, "bias", out), Options: opts}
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
func LoadConvTranspose1d(p Params, in, out, kernel int, opts tensor.ConvOptions) *ConvTranspose1d {
	return &ConvTranspose1d{Weight: loadKernel(p, in, out, kernel, opts), Bias: loadBias(p, "bias", out), Options: opts}
}

// Forward maps [batch, in, length] to [batch, out, length']. The batch dimension may be left out.
func (c *ConvTranspose1d) Forward(x *tensor.Tensor) *tensor.Tensor {
	return tensor.ConvTranspose1d(x, c.Weight, c.Bias, c.Options)
}

// loadKernel loads a weight of shape [whole, grouped/groups, kernel], and widens it once rather than on every call.
func loadKernel(p Params, whole, grouped, kernel int, opts tensor.ConvOptions) *tensor.Tensor {
	shape := []int{whole, channelsInGroup("Conv1d", whole, grouped, opts.Groups), kernel}
	switch {
	case p.Has("weight_v"):
		return loadWeightNorm(p, "weight_g", "weight_v", shape)
	case p.Has("parametrizations.weight.original1"):
		return loadWeightNorm(p.Sub("parametrizations.weight"), "original0", "original1", shape)
	}
	return p.Get("weight", shape...).To(tensor.F32)
}

// channelsInGroup checks that both numbers of channels divide into the groups, and returns a group's share of grouped.
func channelsInGroup(layer string, whole, grouped, groups int) int {
	groups = cmp.Or(groups, 1)
	if groups < 0 || whole%groups != 0 || grouped%groups != 0 {
		fail(layer, "%d and %d channels do not divide into %d groups", whole, grouped, groups)
	}
	return grouped / groups
}

// loadWeightNorm returns magnitude × direction / ‖direction‖. The magnitude's shape tells which dimension, if
// any, PyTorch left out of the norm.
func loadWeightNorm(p Params, magnitude, direction string, shape []int) *tensor.Tensor {
	kept := []int{shape[0], 1, 1}
	if g, err := p.fetch(p.prefix + magnitude); err == nil {
		for _, other := range [][]int{{}, {1, shape[1], 1}, {1, 1, shape[2]}} {
			if slices.Equal(g.Shape(), other) {
				kept = other
			}
		}
	}
	problems := len(p.problems)
	g, v := p.Get(magnitude, kept...), p.Get(direction, shape...)
	if len(p.problems) > problems {
		return v
	}
	return tensor.Scoped(v, func(v *tensor.Tensor) *tensor.Tensor {
		v = v.To(tensor.F32)
		squares := v.Square()
		for dim := range shape {
			if len(kept) == 0 || kept[dim] == 1 {
				squares = squares.Sum(dim, tensor.KeepDim)
			}
		}
		return v.Mul(g.To(tensor.F32).Div(squares.Sqrt()))
	})
}
