package backbone

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/wick/wick/models/internal/settings"
	"github.com/wick/wick/tensor"
)

// Config describes a ResNet.
type Config struct {
	Stem        int    `json:"embedding_size"`
	Widths      []int  `json:"hidden_sizes"`
	Depths      []int  `json:"depths"`
	BlockType   string `json:"layer_type"`
	ShrinkFirst bool   `json:"downsample_in_first_stage"`
	ShrinkEarly bool   `json:"downsample_in_bottleneck"` // in its first convolution, and not its second

	// MaxStride, if not zero, is as far as pictures shrink. Later stages dilate instead.
	MaxStride int `json:"-"`

	activation tensor.Activation
	names      names
}

// Parse reads the config of transformers' ResNet.
func Parse(configJSON []byte) (*Config, error) {
	c, _ := Timm("resnet50")
	c.names = transformersNames
	f := struct {
		*Config
		Channels   int    `json:"num_channels"`
		Activation string `json:"hidden_act"`
	}{c, 3, "relu"}
	err := settings.Decode(configJSON, &f)
	if err != nil {
		return nil, err
	}
	if len(c.Widths) != len(c.Depths) {
		return nil, errors.New("hidden_sizes and depths must be of one length")
	}
	c.activation, err = settings.Activation("hidden_act", f.Activation)
	for i := range c.Widths {
		err = cmp.Or(err, settings.Size("a hidden size", c.Widths[i], settings.MaxWidth),
			settings.Size("a depth", c.Depths[i], settings.MaxLayers))
	}
	return c, cmp.Or(err,
		settings.Size("the number of stages", len(c.Depths), settings.MaxLayers),
		settings.Size("embedding_size", c.Stem, settings.MaxWidth),
		settings.Refuse(fmt.Sprint("num_channels = ", f.Channels), f.Channels != 3),
		settings.Refuse(fmt.Sprintf("layer_type %.40q", c.BlockType), c.BlockType != basic && c.BlockType != bottleneck),
	)
}

const basic, bottleneck = "basic", "bottleneck"

// Timm returns the config of one of timm's plain ResNets, such as "resnet50".
func Timm(name string) (*Config, error) {
	c := &Config{
		Stem: 64, Widths: []int{256, 512, 1024, 2048}, Depths: []int{3, 4, 6, 3}, BlockType: bottleneck,
		activation: tensor.ReLU, names: timmNames,
	}
	switch name {
	case "resnet18":
		c.Depths = []int{2, 2, 2, 2}
		fallthrough
	case "resnet34":
		c.BlockType, c.Widths = basic, []int{64, 128, 256, 512}
	case "resnet50":
	case "resnet101":
		c.Depths[2] = 23
	case "resnet152":
		c.Depths[1], c.Depths[2] = 8, 36
	default:
		return nil, fmt.Errorf("the backbone %.40q is not supported: use a model with resnet18, 34, 50, 101 or 152", name)
	}
	return c, nil
}

// Width returns the number of channels in the result.
func (c *Config) Width() int { return c.Widths[len(c.Widths)-1] }

// names are what a library calls the parts of a ResNet. Each pair is a convolution and its norm.
type names struct {
	stem, shortcut [2]string
	block, layer   string // formats of the stage and the block, and of the layer
	norm           string
	first          int // the number of the first stage and of the first layer
}

var (
	transformersNames = names{
		stem:     [2]string{"embedder.embedder.convolution", "embedder.embedder.normalization"},
		shortcut: [2]string{"shortcut.convolution", "shortcut.normalization"},
		block:    "encoder.stages.%d.layers.%d", layer: "layer.%d.convolution", norm: "layer.%d.normalization",
	}
	timmNames = names{
		stem: [2]string{"conv1", "bn1"}, shortcut: [2]string{"downsample.0", "downsample.1"},
		block: "layer%d.%d", layer: "conv%d", norm: "bn%d", first: 1,
	}
)

func (n names) ofLayer(i int) [2]string {
	return [2]string{fmt.Sprintf(n.layer, n.first+i), fmt.Sprintf(n.norm, n.first+i)}
}
