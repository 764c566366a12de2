package nn

import "github.com/wick/wick/tensor"

// Sequential applies its layers in turn. Each runs in a scope of its own, so a long chain takes little memory.
type Sequential []Layer

// Forward returns the last layer's output, or x if there are no layers.
func (s Sequential) Forward(x *tensor.Tensor) *tensor.Tensor {
	return tensor.Chain(x, s, Layer.Forward)
}

// Func makes a [Layer] of a function, such as (*tensor.Tensor).Tanh.
type Func func(x *tensor.Tensor) *tensor.Tensor

// Forward calls f.
func (f Func) Forward(x *tensor.Tensor) *tensor.Tensor { return f(x) }
