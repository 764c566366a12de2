package gpt2

import (
	"cmp"

	"github.com/wick/wick/models/internal/settings"
	"github.com/wick/wick/tensor"
)

// Config describes a model. Get one from [ParseConfig].
type Config struct {
	vocab, context, hidden, intermediate int
	layers, headDim                      int
	epsilon                              float64
	activation                           tensor.Activation
	tied                                 bool // the head is the embedding
	scaleByHeadDim, scaleByDepth         bool // what attention scores are divided by
}

// ParseConfig reads a config.json. It refuses, by name, a setting that would change the model's answers and is not
// implemented.
func ParseConfig(configJSON []byte) (*Config, error) { return settings.Parse(configJSON, parseConfig) }

func parseConfig(data []byte) (*Config, error) {
	f := struct {
		Vocab          int     `json:"vocab_size"`
		Context        int     `json:"n_positions"`
		Hidden         int     `json:"n_embd"`
		Intermediate   int     `json:"n_inner"`
		Layers         int     `json:"n_layer"`
		Heads          int     `json:"n_head"`
		Epsilon        float64 `json:"layer_norm_epsilon"`
		Activation     string  `json:"activation_function"`
		Tied           bool    `json:"tie_word_embeddings"`
		ScaleByHeadDim bool    `json:"scale_attn_weights"`
		ScaleByDepth   bool    `json:"scale_attn_by_inverse_layer_idx"`
		CrossAttention bool    `json:"add_cross_attention"`
	}{
		Vocab: 50257, Context: 1024, Hidden: 768, Layers: 12, Heads: 12,
		Epsilon: 1e-5, Activation: "gelu_new", Tied: true, ScaleByHeadDim: true,
	}
	if err := settings.Read(data, "gpt2", &f); err != nil {
		return nil, err
	}
	f.Intermediate = cmp.Or(f.Intermediate, 4*f.Hidden)
	activation, err := settings.Activation("activation_function", f.Activation)
	err = cmp.Or(err,
		settings.Size("vocab_size", f.Vocab, settings.MaxVocab),
		settings.Size("n_positions", f.Context, settings.MaxContext),
		settings.Size("n_embd", f.Hidden, settings.MaxWidth),
		settings.Size("n_inner", f.Intermediate, settings.MaxWidth),
		settings.Size("n_layer", f.Layers, settings.MaxLayers),
		settings.Size("n_head", f.Heads, settings.MaxHeads),
		settings.Multiple("n_embd", f.Hidden, "n_head", f.Heads),
		settings.Positive("layer_norm_epsilon", f.Epsilon),
		settings.Refuse("add_cross_attention", f.CrossAttention),
	)
	if err != nil {
		return nil, err
	}
	return &Config{
		vocab: f.Vocab, context: f.Context, hidden: f.Hidden, intermediate: f.Intermediate,
		layers: f.Layers, headDim: f.Hidden / f.Heads, epsilon: f.Epsilon, activation: activation,
		tied: f.Tied, scaleByHeadDim: f.ScaleByHeadDim, scaleByDepth: f.ScaleByDepth,
	}, nil
}
