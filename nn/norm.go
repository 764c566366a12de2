package nn

import "github.com/wick/wick/tensor"

// RMSNorm divides each vector along the last dimension by its root mean square, and multiplies it by Weight.
type RMSNorm struct {
	Weight *tensor.Tensor // [size], or nil
	Eps    float64
}

// LoadRMSNorm loads "weight".
func LoadRMSNorm(p Params, size int, eps float64) *RMSNorm {
	return &RMSNorm{Weight: p.Get("weight", size).To(tensor.F32), Eps: eps}
}

// Forward maps [..., size] to [..., size].
func (n *RMSNorm) Forward(x *tensor.Tensor) *tensor.Tensor { return tensor.RMSNorm(x, n.Weight, n.Eps) }

// LayerNorm gives each vector along the last dimension mean 0 and variance 1, multiplies it by Weight and adds Bias.
type LayerNorm struct {
	Weight, Bias *tensor.Tensor // [size], or nil
	Eps          float64
	KeepMean     bool // only divide by the deviation, leaving the mean in
}

// LoadLayerNorm loads "weight", and "bias" if the checkpoint has one. Older checkpoints call them "gamma" and "beta".
func LoadLayerNorm(p Params, size int, eps float64) *LayerNorm {
	n := &LayerNorm{Eps: eps}
	n.Weight, n.Bias = loadAffine(p, size)
	return n
}

// Forward maps [..., size] to [..., size].
func (n *LayerNorm) Forward(x *tensor.Tensor) *tensor.Tensor {
	return tensor.LayerNorm(x, n.Weight, n.Bias, tensor.LayerNormOptions{Eps: n.Eps, KeepMean: n.KeepMean})
}

// GroupNorm normalises groups of channels over all positions, multiplies each channel by Weight and adds Bias.
type GroupNorm struct {
	Groups       int
	Weight, Bias *tensor.Tensor // [channels], or nil
	Eps          float64
}

// LoadGroupNorm loads the same names as [LoadLayerNorm].
func LoadGroupNorm(p Params, groups, channels int, eps float64) *GroupNorm {
	n := &GroupNorm{Groups: groups, Eps: eps}
	n.Weight, n.Bias = loadAffine(p, channels)
	return n
}

// Forward maps [batch, channels, ...] to the same shape.
func (n *GroupNorm) Forward(x *tensor.Tensor) *tensor.Tensor {
	return tensor.GroupNorm(x, n.Groups, n.Weight, n.Bias, n.Eps)
}

func loadAffine(p Params, size int) (weight, bias *tensor.Tensor) {
	weightName, biasName := "weight", "bias"
	if p.Has("gamma") {
		weightName, biasName = "gamma", "beta"
	}
	return p.Get(weightName, size).To(tensor.F32), loadBias(p, biasName, size)
}
