package nn

import "github.com/wick/wick/tensor"

// Linear computes x·Weightᵀ + Bias.
type Linear struct {
	Weight *tensor.Tensor // [out, in]
	Bias   *tensor.Tensor // [out], or nil
}

// LoadLinear loads "weight", and "bias" if the checkpoint has one.
func LoadLinear(p Params, in, out int) *Linear {
	return &Linear{Weight: p.Get("weight", out, in), Bias: loadBias(p, "bias", out)}
}

// loadBias widens an optional bias once, rather than on every call.
func loadBias(p Params, name string, size int) *tensor.Tensor {
	if !p.Has(name) {
		return nil
	}
	return p.Get(name, size).To(tensor.F32)
}

// Forward maps [..., in] to [..., out].
func (l *Linear) Forward(x *tensor.Tensor) *tensor.Tensor {
	p := l.projection()
	return tensor.Linear(x, p.Weight, p.Bias)
}

func (l *Linear) projection() tensor.Projection {
	if l == nil {
		fail("Linear", "the layer is nil: set every *Linear of the layer that holds it")
	}
	return tensor.Projection(*l)
}
