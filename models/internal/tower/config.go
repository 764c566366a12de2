// Package tower is the transformer that ViT, DINOv2, CLIP and SigLIP are made of, and through which chat models see:
// patches with learned positions, and blocks that normalise before they attend.
package tower

import (
	"cmp"
	"fmt"

	"github.com/wick/wick/models/internal/settings"
)

// Config holds the keys of a stack of blocks. Fill in a family's defaults, decode over them, and call Check.
type Config struct {
	Hidden       int     `json:"hidden_size"`
	Intermediate int     `json:"intermediate_size"`
	Layers       int     `json:"num_hidden_layers"`
	Heads        int     `json:"num_attention_heads"`
	Epsilon      float64 `json:"layer_norm_eps"`
	Activation   string  `json:"hidden_act"`
}

const quickGELU = "quick_gelu"

// Check refuses values that are out of range or not implemented.
func (c Config) Check() (err error) {
	if c.Activation != quickGELU {
		_, err = settings.Activation("hidden_act", c.Activation)
	}
	return cmp.Or(err,
		settings.Size("hidden_size", c.Hidden, settings.MaxWidth),
		settings.Size("intermediate_size", c.Intermediate, settings.MaxWidth),
		settings.Size("num_hidden_layers", c.Layers, settings.MaxLayers),
		settings.Size("num_attention_heads", c.Heads, settings.MaxHeads),
		settings.Multiple("hidden_size", c.Hidden, "num_attention_heads", c.Heads),
		settings.Positive("layer_norm_eps", c.Epsilon),
	)
}

// VisionConfig is [Config] for a tower that takes pictures.
type VisionConfig struct {
	Config
	ImageSize int `json:"image_size"`
	PatchSize int `json:"patch_size"`
	Channels  int `json:"num_channels"`
}

// Check refuses values that are out of range or not implemented.
func (c VisionConfig) Check() error {
	const maxEdge = 1 << 13
	return cmp.Or(c.Config.Check(),
		settings.Size("image_size", c.ImageSize, maxEdge),
		settings.Size("patch_size", c.PatchSize, c.ImageSize),
		settings.Refuse(fmt.Sprint("num_channels = ", c.Channels), c.Channels != 3),
	)
}

// Side returns the number of patches along a side of the pictures that the tower was trained on.
func (c VisionConfig) Side() int { return c.ImageSize / c.PatchSize }
