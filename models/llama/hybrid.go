package llama

import (
	"fmt"
	"slices"

	"github.com/wick/wick/models/internal/settings"
)

// This file holds what the families share in which most layers are recurrent.

// maxKernel is the most taps of a short convolution. Published models have three or four.
const maxKernel = 256

// interleave completes the layer_types of a model whose layers either attend to everything or are of a recurrent kind.
// attends says which, if the config does not list them.
func (f *configFile) interleave(recurrent string, attends func(layer int) bool) error {
	if f.LayerTypes == nil {
		for layer := range min(f.Layers, settings.MaxLayers) {
			kind := recurrent
			if attends(layer) {
				kind = fullAttention
			}
			f.LayerTypes = append(f.LayerTypes, kind)
		}
	}
	return settings.Refuse(fmt.Sprintf("layer_types %q", slidingAttention), slices.Contains(f.LayerTypes, slidingAttention))
}
