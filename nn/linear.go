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

// Split returns layers that compute consecutive runs of l's outputs, of the given sizes. They share l's weights,
// quantised ones too. It takes apart a checkpoint's fused projection, such as queries, keys and values in one.
func (l *Linear) Split(sizes ...int) []*Linear {
	parts, start := make([]*Linear, len(sizes)), 0
	for i, size := range sizes {
		parts[i] = &Linear{Weight: l.Weight.Narrow(0, start, size)}
		if l.Bias != nil {
			parts[i].Bias = l.Bias.Narrow(0, start, size)
		}
		start += size
	}
	if start != l.Weight.Dim(0) {
		fail("Linear.Split", "sizes %v do not add up to the outputs of weight %v", sizes, l.Weight.Shape())
	}
	return parts
}
