package nn

import "github.com/wick/wick/tensor"

// Linear computes x·Weightᵀ + Bias.
type Linear struct {
	Weight *tensor.Tensor // [out, in]
	Bias   *tensor.Tensor // [out], or nil
}

// LoadLinear loads "weight", and "bias" if the checkpoint has one.
func LoadLinear(p Params, in, out int) *Linear {
	return &Linear{Weight: p.Get("weight", out, in), Bias: loadBias(p, out)}
}

// loadBias widens the optional "bias" once, rather than on every call.
func loadBias(p Params, size int) *tensor.Tensor {
	if !p.Has("bias") {
		return nil
	}
	return p.Get("bias", size).To(tensor.F32)
}

// Forward maps [..., in] to [..., out].
func (l *Linear) Forward(x *tensor.Tensor) *tensor.Tensor { return tensor.Linear(x, l.Weight, l.Bias) }

func (l *Linear) projection() tensor.Projection { return tensor.Projection(*l) }
