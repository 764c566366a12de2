package wav2vec2

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/wick/wick/models/internal/settings"
	"github.com/wick/wick/tensor"
)

// Config describes a model. Get one from [ParseConfig].
type Config struct {
	file                       configFile
	convActivation, activation tensor.Activation
	hop, span                  int // of a frame, in samples
}

type configFile struct {
	Architectures []string `json:"architectures"`
	Vocab         int      `json:"vocab_size"`

	ConvWidths     []int  `json:"conv_dim"`
	ConvKernels    []int  `json:"conv_kernel"`
	ConvStrides    []int  `json:"conv_stride"`
	ConvNorm       string `json:"feat_extract_norm"`
	ConvActivation string `json:"feat_extract_activation"`

	PositionKernel int     `json:"num_conv_pos_embeddings"`
	PositionGroups int     `json:"num_conv_pos_embedding_groups"`
	Hidden         int     `json:"hidden_size"`
	Layers         int     `json:"num_hidden_layers"`
	Heads          int     `json:"num_attention_heads"`
	Intermediate   int     `json:"intermediate_size"`
	Activation     string  `json:"hidden_act"`
	Epsilon        float64 `json:"layer_norm_eps"`
	NormFirst      bool    `json:"do_stable_layer_norm"`

	Adapter      bool `json:"add_adapter"`
	AdapterWidth *int `json:"adapter_attn_dim"`
}

// Limits on the convolutions' settings, far above any published model's.
const (
	maxConvs  = 16
	maxKernel = 1 << 10
	maxSpan   = 1 << 13
)

// ParseConfig reads a config.json. It refuses, by name, a setting that would change the model's answers and is not
// implemented.
func ParseConfig(configJSON []byte) (*Config, error) { return settings.Parse(configJSON, parseConfig) }

func parseConfig(data []byte) (*Config, error) {
	c := &Config{file: configFile{
		Vocab: 32, ConvNorm: "group", ConvActivation: "gelu", ConvWidths: slices.Repeat([]int{512}, 7),
		ConvKernels: []int{10, 3, 3, 3, 3, 2, 2}, ConvStrides: []int{5, 2, 2, 2, 2, 2, 2},
		PositionKernel: 128, PositionGroups: 16,
		Hidden: 768, Layers: 12, Heads: 12, Intermediate: 3072, Activation: "gelu", Epsilon: 1e-5,
	}}
	f := &c.file
	if err := settings.Read(data, "wav2vec2", f); err != nil {
		return nil, err
	}
	if len(f.Architectures) > 0 && !slices.Contains(f.Architectures, "Wav2Vec2ForCTC") {
		return nil, fmt.Errorf("%w: a %.60s has no head that writes text; choose a model that is a Wav2Vec2ForCTC",
			errors.ErrUnsupported, f.Architectures[0])
	}
	var err error
	c.activation, err = settings.Activation("hidden_act", f.Activation)
	return c, cmp.Or(err, c.resolveConvs(),
		settings.Refuse("add_adapter", f.Adapter),
		settings.Refuse("adapter_attn_dim", f.AdapterWidth != nil && f.NormFirst),
		settings.Size("vocab_size", f.Vocab, settings.MaxVocab),
		settings.Size("hidden_size", f.Hidden, settings.MaxWidth),
		settings.Size("num_hidden_layers", f.Layers, settings.MaxLayers),
		settings.Size("num_attention_heads", f.Heads, settings.MaxHeads),
		settings.Size("intermediate_size", f.Intermediate, settings.MaxWidth),
		settings.Size("num_conv_pos_embeddings", f.PositionKernel, maxKernel),
		settings.Size("num_conv_pos_embedding_groups", f.PositionGroups, f.Hidden),
		settings.Multiple("hidden_size", f.Hidden, "num_attention_heads", f.Heads),
		settings.Multiple("hidden_size", f.Hidden, "num_conv_pos_embedding_groups", f.PositionGroups),
		settings.Positive("layer_norm_eps", f.Epsilon),
	)
}

func (c *Config) resolveConvs() (err error) {
	f := &c.file
	if len(f.ConvKernels) != len(f.ConvWidths) || len(f.ConvStrides) != len(f.ConvWidths) {
		return errors.New("conv_dim, conv_kernel and conv_stride must have the same length")
	}
	c.convActivation, err = settings.Activation("feat_extract_activation", f.ConvActivation)
	err = cmp.Or(err,
		settings.Size("the length of conv_dim", len(f.ConvWidths), maxConvs),
		settings.Refuse(fmt.Sprintf("feat_extract_norm %.40q", f.ConvNorm), f.ConvNorm != "group" && f.ConvNorm != "layer"))
	c.hop, c.span = 1, 1
	for i, kernel := range f.ConvKernels {
		c.hop, c.span = c.hop*f.ConvStrides[i], c.span+(kernel-1)*c.hop
		err = cmp.Or(err,
			settings.Size("each of conv_dim", f.ConvWidths[i], settings.MaxWidth),
			settings.Size("each of conv_kernel", kernel, maxKernel),
			settings.Size("each of conv_stride", f.ConvStrides[i], maxKernel),
			settings.Size("the samples in a frame", max(c.hop, c.span), maxSpan))
	}
	return err
}
