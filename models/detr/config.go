package detr

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/wick/wick/models/internal/backbone"
	"github.com/wick/wick/models/internal/settings"
	"github.com/wick/wick/tensor"
)

// Config describes a model. Get one from [ParseConfig].
type Config struct {
	file       configFile
	backbone   *backbone.Config
	activation tensor.Activation
	labels     []string
}

type configFile struct {
	Hidden        int    `json:"d_model"`
	Queries       int    `json:"num_queries"`
	EncoderLayers int    `json:"encoder_layers"`
	EncoderWidth  int    `json:"encoder_ffn_dim"`
	EncoderHeads  int    `json:"encoder_attention_heads"`
	DecoderLayers int    `json:"decoder_layers"`
	DecoderWidth  int    `json:"decoder_ffn_dim"`
	DecoderHeads  int    `json:"decoder_attention_heads"`
	Activation    string `json:"activation_function"`
	Positions     string `json:"position_embedding_type"`
	NormsEach     bool   `json:"auxiliary_loss"` // In transformers, it puts the final norm after every decoder layer.

	Backbone *json.RawMessage `json:"backbone_config"`
	// Without that, these describe one of timm's.
	timmConfig
	Dilation bool             `json:"dilation"`
	Timm     *json.RawMessage `json:"backbone_kwargs"`
}

type timmConfig struct {
	Name     string `json:"backbone"`
	Channels int    `json:"num_channels"`
	Stride   int    `json:"output_stride"`
	Stages   []int  `json:"out_indices"`
}

// ParseConfig reads a config.json. It refuses, by name, a setting that would change the model's answers and is not
// implemented.
func ParseConfig(configJSON []byte) (*Config, error) {
	c, err := settings.Parse(configJSON, parseConfig)
	if err != nil {
		return nil, err
	}
	head, err := settings.ReadHead(configJSON, "object-detection", "ForObjectDetection")
	c.labels = head.Labels
	return c, err
}

func parseConfig(data []byte) (*Config, error) {
	f := configFile{
		Hidden: 256, Queries: 100, Activation: "relu", Positions: "sine",
		EncoderLayers: 6, EncoderWidth: 2048, EncoderHeads: 8, DecoderLayers: 6, DecoderWidth: 2048, DecoderHeads: 8,
		timmConfig: timmConfig{Name: "resnet50", Channels: 3},
	}
	if err := settings.Read(data, "detr", &f); err != nil {
		return nil, err
	}
	body, err := f.parseBackbone()
	if err != nil {
		return nil, err
	}
	activation, err := settings.Activation("activation_function", f.Activation)
	return &Config{file: f, backbone: body, activation: activation}, cmp.Or(err,
		settings.Size("d_model", f.Hidden, settings.MaxWidth),
		settings.Multiple("d_model", f.Hidden, "the sines and cosines of two axes", 4),
		settings.Size("num_queries", f.Queries, settings.MaxWidth),
		f.checkStack("encoder", f.EncoderLayers, f.EncoderWidth, f.EncoderHeads),
		f.checkStack("decoder", f.DecoderLayers, f.DecoderWidth, f.DecoderHeads),
		settings.Refuse(fmt.Sprintf("position_embedding_type %.40q", f.Positions), f.Positions != "sine"),
	)
}

func (f *configFile) checkStack(name string, layers, width, heads int) error {
	return cmp.Or(
		settings.Size(name+"_layers", layers, settings.MaxLayers),
		settings.Size(name+"_ffn_dim", width, settings.MaxWidth),
		settings.Size(name+"_attention_heads", heads, settings.MaxHeads),
		settings.Multiple("d_model", f.Hidden, name+"_attention_heads", heads),
	)
}

func (f *configFile) parseBackbone() (c *backbone.Config, err error) {
	own := struct {
		ModelType string `json:"model_type"`
		timmConfig
	}{"timm_backbone", f.timmConfig}
	if f.Dilation && f.Backbone == nil {
		own.Stride = 16
	}
	if given := cmp.Or(f.Backbone, f.Timm); given != nil {
		err = settings.Decode(*given, &own)
	}
	switch name, _, _ := strings.Cut(own.Name, "."); { // What follows names the weights that training started from.
	case err != nil:
	case own.ModelType == "resnet" && f.Backbone != nil:
		c, err = backbone.Parse(*f.Backbone)
	case own.ModelType == "timm_backbone":
		if c, err = backbone.Timm(name); err == nil {
			c.MaxStride = own.Stride
		}
	default:
		err = fmt.Errorf("a backbone of type %.40q is not supported: use a model with a ResNet", own.ModelType)
	}
	if err != nil {
		return nil, err
	}
	reachesEnd := len(own.Stages) == 0 || slices.Contains(own.Stages, -1) || slices.Contains(own.Stages, len(c.Depths))
	return c, cmp.Or(
		settings.Refuse(fmt.Sprint("num_channels = ", own.Channels), own.Channels != 3),
		settings.Refuse("out_indices without the last stage", !reachesEnd),
	)
}
