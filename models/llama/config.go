package llama

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/wick/wick/models/internal/rotary"
	"github.com/wick/wick/models/internal/settings"
)

// Config describes a model. Get one from [ParseConfig].
type Config struct {
	// ContextLength is the most tokens in a sequence. With LongRoPE it starts as the original context, and the model
	// then goes on past it with its other set of frequencies; raising it selects that set for every sequence.
	ContextLength int

	family                family
	layers                []layer
	fullRoPE, slidingRoPE *rotary.Settings
}

// ParseConfig reads a config.json as transformers 4 or 5 writes it. It refuses, by name, a setting that would
// change the model's answers and is not implemented.
func ParseConfig(configJSON []byte) (*Config, error) { return settings.Parse(configJSON, parseConfig) }

func parseConfig(data []byte) (*Config, error) {
	f, err := readFamily(data)
	if err != nil {
		return nil, err
	}
	return completeConfig(f)
}

func completeConfig(f family) (_ *Config, err error) {
	if err := f.file().complete(); err != nil {
		return nil, err
	}
	if err := f.prepare(); err != nil {
		return nil, err
	}
	c := &Config{family: f}
	if c.layers, err = layersOf(f); err != nil {
		return nil, err
	}
	if c.fullRoPE, err = ropeOf(f, fullAttention); err != nil {
		return nil, err
	}
	if c.slidingRoPE, err = ropeOf(f, slidingAttention); err != nil {
		return nil, err
	}
	c.ContextLength = c.fullRoPE.ContextLength(f.file().Context)
	return c, nil
}

func readFamily(data []byte) (family, error) {
	var named struct {
		ModelType string `json:"model_type"`
	}
	if err := settings.Read(data, "", &named, "per_layer_config"); err != nil {
		return nil, err
	}
	read, ok := families[named.ModelType]
	if !ok {
		return nil, fmt.Errorf("model_type %q is not of the Llama family: use one of %s",
			named.ModelType, strings.Join(ModelTypes(), ", "))
	}
	return read(data)
}

// configFile holds the keys of config.json that the families share. A pointer marks a setting for which null is a
// value, and not the same as absent.
type configFile struct {
	Vocab        int     `json:"vocab_size"`
	Hidden       int     `json:"hidden_size"`
	Intermediate int     `json:"intermediate_size"`
	Layers       int     `json:"num_hidden_layers"`
	Heads        int     `json:"num_attention_heads"`
	KVHeads      *int    `json:"num_key_value_heads"`
	HeadDim      *int    `json:"head_dim"`
	Context      int     `json:"max_position_embeddings"`
	Epsilon      float64 `json:"rms_norm_eps"`
	Activation   string  `json:"hidden_act"`
	Tied         bool    `json:"tie_word_embeddings"` // the head is the embedding

	AttentionBias bool `json:"attention_bias"` // without these, any biases among the weights do not count
	MLPBias       bool `json:"mlp_bias"`

	Window     *int     `json:"sliding_window"`
	LayerTypes []string `json:"layer_types"`

	RoPEParameters  map[string]json.RawMessage `json:"rope_parameters"` // transformers 5
	RoPEScaling     map[string]json.RawMessage `json:"rope_scaling"`    // transformers 4
	Theta           float64                    `json:"rope_theta"`
	RotaryFraction  float64                    `json:"partial_rotary_factor"`
	OriginalContext int                        `json:"original_max_position_embeddings"`

	ScoreCap      *float64 `json:"attn_logit_softcapping"`
	LogitCap      *float64 `json:"final_logit_softcapping"`
	Bidirectional bool     `json:"use_bidirectional_attention"`

	ByLayer map[string]json.RawMessage `json:"per_layer_config"`

	// obeys names the rarer keys and layer types that the family implements. The others are refused.
	obeys []string
}

func (f *configFile) file() *configFile { return f }

// complete fills in the sizes that follow from others, and checks them all.
func (f *configFile) complete() error {
	if f.KVHeads == nil {
		f.KVHeads = new(f.Heads)
	}
	if f.HeadDim == nil {
		f.HeadDim = new(f.Hidden / max(1, f.Heads))
	}
	return cmp.Or(
		settings.Size("vocab_size", f.Vocab, settings.MaxVocab),
		settings.Size("hidden_size", f.Hidden, settings.MaxWidth),
		settings.Size("intermediate_size", f.Intermediate, settings.MaxWidth),
		settings.Size("num_hidden_layers", f.Layers, settings.MaxLayers),
		settings.Size("num_attention_heads", f.Heads, settings.MaxHeads),
		settings.Size("num_key_value_heads", *f.KVHeads, f.Heads),
		settings.Multiple("num_attention_heads", f.Heads, "num_key_value_heads", *f.KVHeads),
		settings.Size("head_dim", *f.HeadDim, settings.MaxHeads),
		settings.Size("max_position_embeddings", f.Context, settings.MaxContext),
		settings.Positive("rms_norm_eps", f.Epsilon),
		f.refuseUnlessObeyed("attn_logit_softcapping", f.ScoreCap != nil),
		f.refuseUnlessObeyed("final_logit_softcapping", f.LogitCap != nil),
		f.refuseUnlessObeyed(bidirectionalKey, f.Bidirectional),
		f.refuseUnlessObeyed("per_layer_config", len(f.ByLayer) > 0),
	)
}

func (f *configFile) refuseUnlessObeyed(key string, set bool) error {
	return settings.Refuse(key, set && !slices.Contains(f.obeys, key))
}
