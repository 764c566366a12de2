package llama

import (
	"fmt"
	"slices"

	"github.com/wick/wick/models/internal/decoder"
	"github.com/wick/wick/models/internal/settings"
	"github.com/wick/wick/nn"
)

// The values of layer_types that every family has.
const (
	fullAttention      = "full_attention"
	slidingAttention   = "sliding_attention"
	olderFullAttention = "attention"
)

// A layer holds what differs between the blocks of one model.
type layer struct {
	index  int
	kind   string // its entry of layer_types
	window int    // 0 if it sees every earlier token

	// These are set by Load.
	rope  *nn.RoPE
	below []*decoder.Block
}

func layersOf(family family) ([]layer, error) {
	f := family.file()
	if f.LayerTypes != nil && len(f.LayerTypes) != f.Layers {
		return nil, fmt.Errorf("layer_types names %d layers, but num_hidden_layers is %d", len(f.LayerTypes), f.Layers)
	}
	layers := make([]layer, f.Layers)
	for i := range layers {
		l := layer{index: i, kind: fullAttention}
		if f.LayerTypes != nil {
			l.kind = f.LayerTypes[i]
		} else if family.slides(i) {
			l.kind = slidingAttention
		}
		var err error
		switch l.kind {
		case fullAttention, olderFullAttention:
		case slidingAttention:
			l.window, err = f.window(i)
		default:
			err = settings.Refuse(fmt.Sprintf("layer_types %q", l.kind), !slices.Contains(f.obeys, l.kind))
		}
		if err != nil {
			return nil, err
		}
		layers[i] = l
	}
	return layers, nil
}

func (f *configFile) window(layer int) (int, error) {
	if f.Window == nil {
		return 0, fmt.Errorf("layer %d has %s, but sliding_window is not set", layer, slidingAttention)
	}
	return *f.Window, settings.Size("sliding_window", *f.Window, settings.MaxContext)
}
