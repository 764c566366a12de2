package llama

import (
	"fmt"

	"github.com/wick/wick/models/internal/settings"
)

// The values of layer_types.
const (
	fullAttention      = "full_attention"
	slidingAttention   = "sliding_attention"
	olderFullAttention = "attention"
)

// windows returns each layer's sliding window, or 0 for a layer that sees every earlier token.
func (f *configFile) windows() ([]int, error) {
	if f.LayerTypes != nil && len(f.LayerTypes) != f.Layers {
		return nil, fmt.Errorf("layer_types names %d layers, but num_hidden_layers is %d", len(f.LayerTypes), f.Layers)
	}
	windows := make([]int, f.Layers)
	for i := range windows {
		slides := f.slidesByDefault(i)
		if f.LayerTypes != nil {
			kind := f.LayerTypes[i]
			slides = kind == slidingAttention
			if !slides && kind != fullAttention && kind != olderFullAttention {
				return nil, settings.Refuse(fmt.Sprintf("layer_types %q", kind), true)
			}
		}
		if !slides {
			continue
		}
		if f.Window == nil {
			return nil, fmt.Errorf("layer %d has %s, but sliding_window is not set", i, slidingAttention)
		}
		if err := settings.Size("sliding_window", *f.Window, settings.MaxContext); err != nil {
			return nil, err
		}
		windows[i] = *f.Window
	}
	return windows, nil
}

// slidesByDefault reports whether a layer has a sliding window when the config has no layer_types.
func (f *configFile) slidesByDefault(layer int) bool {
	switch f.ModelType {
	case "llama":
		return false
	case "qwen2", "qwen3":
		return f.Window != nil && f.UseWindow && layer >= f.FirstWindowLayer
	case "gemma3_text":
		return f.FullLayerEvery < 1 || (layer+1)%f.FullLayerEvery != 0
	}
	return f.Window != nil
}
