package llamacpp

import (
	"fmt"

	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/loader/internal/array"
)

// This file holds what the architectures share in which most layers are recurrent.

// recurrentLayers reports which of layer_types are the given kind. The others must attend to everything.
func (c *settings) recurrentLayers(kind string) ([]bool, error) {
	if len(c.LayerTypes) != c.Layers {
		return nil, fmt.Errorf("layer_types names %d layers, but num_hidden_layers is %d", len(c.LayerTypes), c.Layers)
	}
	recurrent := make([]bool, c.Layers)
	for i, stated := range c.LayerTypes {
		if recurrent[i] = stated == kind; !recurrent[i] && stated != fullLayer && stated != "attention" {
			return nil, cannotExpress(fmt.Sprintf("layer_types %.40q", stated))
		}
	}
	return recurrent, nil
}

// relayoutKernel converts a short convolution's weight, which is [channels, 1, taps] in transformers, and
// [channels, taps] of f32 in GGUF.
func relayoutKernel(a array.Array, toGGUF bool) array.Array {
	switch {
	case toGGUF && a.IsReal() && len(a.Shape) == 3 && a.Shape[1] == 1:
		return a.Reshape(a.Shape[0], a.Shape[2]).To(dtype.F32)
	case !toGGUF && len(a.Shape) == 2:
		return a.Reshape(a.Shape[0], 1, a.Shape[1])
	}
	return a
}
