package llama

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"

	"github.com/wick/wick/models/internal/rotary"
	"github.com/wick/wick/models/internal/settings"
	"github.com/wick/wick/tensor"
)

// Config describes a model. Get one from [ParseConfig].
type Config struct {
	// ContextLength is the most tokens in a sequence. A model with LongRoPE has one set of frequencies for sequences
	// within its original context and another for longer ones, and a cache cannot change sets. For such a model this
	// starts as the original context; raising it selects the long set for every sequence.
	ContextLength int

	vocab, hidden, intermediate int
	heads, kvHeads, headDim     int
	windows                     []int // for each layer, its sliding window or 0
	fullRoPE, slidingRoPE       *rotary.Settings
	attentionScale              float64 // zero means 1/√headDim
	logitCap                    float64 // the bound that logits approach, or zero for none
	epsilon                     float64
	activation                  tensor.Activation
	tied                        bool // the head is the embedding
	attentionBias, mlpBias      bool // without these, any biases among the weights do not count
	headNorms                   bool // queries and keys are normalised
	gemma                       bool // scaled embeddings, four norms a block
}

// configFile is config.json. A pointer marks a setting for which null is a value, and not the same as absent.
type configFile struct {
	ModelType    string  `json:"model_type"`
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
	Tied         bool    `json:"tie_word_embeddings"`

	AttentionBias bool `json:"attention_bias"`
	MLPBias       bool `json:"mlp_bias"`

	Window           *int     `json:"sliding_window"`
	LayerTypes       []string `json:"layer_types"`
	UseWindow        bool     `json:"use_sliding_window"`     // Qwen
	FirstWindowLayer int      `json:"max_window_layers"`      // Qwen
	FullLayerEvery   int      `json:"sliding_window_pattern"` // Gemma

	RoPEParameters  map[string]json.RawMessage `json:"rope_parameters"` // transformers 5
	RoPEScaling     map[string]json.RawMessage `json:"rope_scaling"`    // transformers 4
	Theta           float64                    `json:"rope_theta"`
	SlidingTheta    float64                    `json:"rope_local_base_freq"` // Gemma
	RotaryFraction  float64                    `json:"partial_rotary_factor"`
	OriginalContext int                        `json:"original_max_position_embeddings"`

	GemmaActivation string   `json:"hidden_activation"`
	QueryScalar     float64  `json:"query_pre_attn_scalar"`
	ScoreCap        *float64 `json:"attn_logit_softcapping"`
	LogitCap        *float64 `json:"final_logit_softcapping"`
	Bidirectional   bool     `json:"use_bidirectional_attention"`
}

// defaults returns what transformers assumes for the keys that a config of this type leaves out.
func defaults(modelType string) (*configFile, error) {
	f := &configFile{
		Vocab: 32000, Hidden: 4096, Intermediate: 11008, Layers: 32, Heads: 32, Context: 2048,
		Epsilon: 1e-6, Activation: "silu", Theta: 10000, RotaryFraction: 1,
	}
	switch modelType {
	case "llama":
	case "mistral", "ministral":
		f.Intermediate, f.KVHeads, f.Context, f.Window = 14336, new(8), 131072, new(4096)
	case "qwen3":
		f.HeadDim = new(128)
		fallthrough
	case "qwen2":
		f.Vocab, f.Intermediate, f.KVHeads, f.Context = 151936, 22016, new(32), 32768
		f.Window, f.FirstWindowLayer = new(4096), 28
	case "phi3":
		f.Vocab, f.Hidden, f.Intermediate, f.Context, f.Epsilon = 32064, 3072, 8192, 4096, 1e-5
	case "gemma3_text":
		f.Vocab, f.Hidden, f.Intermediate, f.Layers, f.Context = 262208, 2304, 9216, 26, 131072
		f.Heads, f.KVHeads, f.HeadDim, f.QueryScalar = 8, new(4), new(256), 256
		f.Window, f.FullLayerEvery, f.Theta, f.SlidingTheta = new(4096), 6, 1e6, 10000
		f.GemmaActivation, f.Tied = "gelu_pytorch_tanh", true
	default:
		return nil, fmt.Errorf("model_type %q is not of the Llama family: use llama, mistral, ministral, qwen2, "+
			"qwen3, phi3, gemma3 or gemma3_text", modelType)
	}
	return f, nil
}

// ParseConfig reads a config.json as transformers 4 or 5 writes it. It refuses, by name, a setting that would
// change the model's answers and is not implemented.
func ParseConfig(configJSON []byte) (*Config, error) { return settings.Parse(configJSON, parseConfig) }

func parseConfig(data []byte) (*Config, error) {
	f, err := readConfigFile(data)
	if err != nil {
		return nil, err
	}
	return f.config()
}

func readConfigFile(data []byte) (*configFile, error) {
	var outer struct {
		ModelType string          `json:"model_type"`
		Text      json.RawMessage `json:"text_config"`
	}
	if err := settings.Read(data, "", &outer); err != nil {
		return nil, err
	}
	seesImages := outer.ModelType == "gemma3"
	if seesImages { // This is the half that reads text.
		if outer.ModelType = "gemma3_text"; outer.Text != nil {
			data = outer.Text
		}
	}
	f, err := defaults(outer.ModelType)
	if err != nil {
		return nil, err
	}
	if err := settings.Decode(data, f); err != nil {
		return nil, err
	}
	f.ModelType = outer.ModelType
	if seesImages { // transformers gives such a model a head of its own, which has no cap.
		f.LogitCap = nil
	}
	if f.KVHeads == nil {
		f.KVHeads = new(f.Heads)
	}
	if f.HeadDim == nil {
		f.HeadDim = new(f.Hidden / max(1, f.Heads))
	}
	return f, f.check()
}

func (f *configFile) check() error {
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
		settings.Refuse("attn_logit_softcapping", f.ScoreCap != nil),
		settings.Refuse("final_logit_softcapping", f.LogitCap != nil && f.ModelType != "gemma3_text"),
		settings.Refuse("use_bidirectional_attention", f.Bidirectional),
	)
}

func (f *configFile) config() (c *Config, err error) {
	gemma := f.ModelType == "gemma3_text"
	c = &Config{
		vocab: f.Vocab, hidden: f.Hidden, intermediate: f.Intermediate,
		heads: f.Heads, kvHeads: *f.KVHeads, headDim: *f.HeadDim,
		epsilon: f.Epsilon, tied: f.Tied, headNorms: gemma || f.ModelType == "qwen3", gemma: gemma,
		attentionBias: f.AttentionBias || f.ModelType == "qwen2", mlpBias: f.MLPBias,
	}
	if gemma {
		c.attentionScale = 1 / math.Sqrt(f.QueryScalar)
		c.activation, err = settings.Activation("hidden_activation", f.GemmaActivation)
		err = cmp.Or(err, settings.Positive("query_pre_attn_scalar", f.QueryScalar))
		if f.LogitCap != nil {
			c.logitCap, err = *f.LogitCap, cmp.Or(err, settings.Positive("final_logit_softcapping", *f.LogitCap))
		}
	} else {
		c.activation, err = settings.Activation("hidden_act", f.Activation)
	}
	if err != nil {
		return nil, err
	}
	if c.windows, err = f.windows(); err != nil {
		return nil, err
	}
	if c.fullRoPE, err = f.rotary(fullAttention); err != nil {
		return nil, err
	}
	if c.slidingRoPE, err = f.rotary(slidingAttention); err != nil {
		return nil, err
	}
	c.ContextLength = c.fullRoPE.ContextLength(f.Context)
	return c, nil
}
