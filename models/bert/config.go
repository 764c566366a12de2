package bert

import (
	"cmp"
	"fmt"

	"github.com/wick/wick/models/internal/settings"
	"github.com/wick/wick/tensor"
)

// Config describes a model. Get one from [ParseConfig].
type Config struct {
	variant
	vocab, positions, segments, padding int
	oneSegment                          bool // every token counts as in the first
	hidden, intermediate                int
	depth, headDim                      int
	epsilon                             float64
	activation                          tensor.Activation
}

// ParseConfig reads a config.json. It refuses, by name, a setting that would change the model's answers and is not
// implemented.
func ParseConfig(configJSON []byte) (*Config, error) { return settings.Parse(configJSON, parseConfig) }

// configFile is config.json under BERT's names.
type configFile struct {
	ModelType    string  `json:"model_type"`
	Vocab        int     `json:"vocab_size"`
	Positions    int     `json:"max_position_embeddings"`
	Segments     int     `json:"type_vocab_size"`
	Padding      int     `json:"pad_token_id"`
	Hidden       int     `json:"hidden_size"`
	Intermediate int     `json:"intermediate_size"`
	Layers       int     `json:"num_hidden_layers"`
	Heads        int     `json:"num_attention_heads"`
	Epsilon      float64 `json:"layer_norm_eps"`
	Activation   string  `json:"hidden_act"`
	PositionType string  `json:"position_embedding_type"`
	Decoder      bool    `json:"is_decoder"`
}

// read fills in f, whose fields hold BERT's defaults.
func (f *configFile) read(data []byte) (variant, error) {
	if err := settings.Read(data, "", f); err != nil {
		return variant{}, err
	}
	switch f.ModelType {
	case "bert":
		return original, nil
	case "roberta":
		f.Vocab = 50265
		return roberta(), settings.Decode(data, f)
	case "xlm-roberta", "camembert":
		return roberta(), nil
	case "distilbert":
		// It has no keys for some of BERT's settings, and its own for others.
		f.Segments, f.Layers, f.Intermediate, f.Epsilon, f.Activation = 0, 6, 3072, 1e-12, "gelu"
		return distilled, settings.Decode(data, &struct {
			Hidden       *int    `json:"dim"`
			Intermediate *int    `json:"hidden_dim"`
			Layers       *int    `json:"n_layers"`
			Heads        *int    `json:"n_heads"`
			Activation   *string `json:"activation"`
		}{&f.Hidden, &f.Intermediate, &f.Layers, &f.Heads, &f.Activation})
	}
	return variant{}, fmt.Errorf("model_type %q is not in the BERT family", f.ModelType)
}

func parseConfig(data []byte) (*Config, error) {
	f := configFile{
		Vocab: 30522, Positions: 512, Segments: 2, Padding: 1, Hidden: 768, Intermediate: 3072, Layers: 12, Heads: 12,
		Epsilon: 1e-12, Activation: "gelu", PositionType: "absolute",
	}
	v, err := f.read(data)
	if err != nil {
		return nil, err
	}
	activation, err := settings.Activation("the activation", f.Activation)
	err = cmp.Or(err,
		settings.Size("vocab_size", f.Vocab, settings.MaxVocab),
		settings.Size("max_position_embeddings", f.Positions, settings.MaxContext),
		settings.Size("the hidden size", f.Hidden, settings.MaxWidth),
		settings.Size("the intermediate size", f.Intermediate, settings.MaxWidth),
		settings.Size("the number of layers", f.Layers, settings.MaxLayers),
		settings.Size("the number of heads", f.Heads, settings.MaxHeads),
		settings.Multiple("the hidden size", f.Hidden, "the number of heads", f.Heads),
		settings.Positive("layer_norm_eps", f.Epsilon),
		settings.Refuse(fmt.Sprintf("position_embedding_type %q", f.PositionType), f.PositionType != "absolute"),
		settings.Refuse("is_decoder", f.Decoder),
	)
	switch {
	case err != nil:
		return nil, err
	case v.skipsPadding && (f.Padding < 0 || f.Padding+1 >= f.Positions):
		return nil, fmt.Errorf("pad_token_id %d leaves none of the %d positions", f.Padding, f.Positions)
	}
	return &Config{
		variant: v, vocab: f.Vocab, positions: f.Positions, segments: f.Segments, padding: f.Padding,
		hidden: f.Hidden, intermediate: f.Intermediate, depth: f.Layers, headDim: f.Hidden / f.Heads,
		epsilon: f.Epsilon, activation: activation, oneSegment: f.Segments == 1,
	}, nil
}
