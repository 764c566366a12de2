package llamacpp

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// settings is what GGUF can say of config.json, and the little that it cannot.
type settings struct {
	shape
	ModelType string            `json:"model_type"`
	Text      json.RawMessage   `json:"text_config"`
	Tied      bool              `json:"tie_word_embeddings"`
	Labels    map[string]string `json:"id2label"`

	Epsilon    float64 `json:"rms_norm_eps"`
	Activation string  `json:"hidden_act"`

	Window        *int     `json:"sliding_window"`
	UseWindow     bool     `json:"use_sliding_window"`
	FirstWindowed int      `json:"max_window_layers"`
	WindowPeriod  int      `json:"sliding_window_pattern"`
	LayerTypes    []string `json:"layer_types"`

	RoPE       *ropeSettings `json:"rope_parameters"`
	Scaling    *ropeSettings `json:"rope_scaling"`
	Theta      float64       `json:"rope_theta"`
	LocalTheta float64       `json:"rope_local_base_freq"`
	Partial    float64       `json:"partial_rotary_factor"`
	Original   int           `json:"original_max_position_embeddings"`

	QueryScalar  float64 `json:"query_pre_attn_scalar"`
	LogitLimit   float64 `json:"final_logit_softcapping"`
	ScoreLimit   float64 `json:"attn_logit_softcapping"`
	Unmasked     bool    `json:"use_bidirectional_attention"`
	ScaleScores  bool    `json:"scale_attn_weights"`
	ScaleByLayer bool    `json:"scale_attn_by_inverse_layer_idx"`
	Positions    string  `json:"position_embedding_type"`

	AttentionBias bool   `json:"attention_bias"`
	MLPBias       bool   `json:"mlp_bias"`
	Decoder       bool   `json:"is_decoder"`
	Causal        *bool  `json:"is_causal"`
	PerLayer      object `json:"per_layer_config"`
}

// ownNames are the names that some model types have in place of those of settings, which mean nothing to them.
var ownNames = map[string]map[string]string{
	"gpt2":        {"intermediate_size": "n_inner", "rms_norm_eps": "layer_norm_epsilon", "hidden_act": "activation_function"},
	"bert":        {"rms_norm_eps": "layer_norm_eps"},
	"gemma3_text": {"hidden_act": "hidden_activation"},
}

// gpt2Sizes are GPT-2's names for sizes that it also knows by the usual ones, which rule.
var gpt2Sizes = map[string]string{
	"hidden_size": "n_embd", "num_hidden_layers": "n_layer", "num_attention_heads": "n_head",
	"max_position_embeddings": "n_positions",
}

// rename gives the fields of config.json the names of settings.
func rename(modelType string, fields map[string]json.RawMessage) {
	for name, own := range ownNames[modelType] {
		fields[name] = fields[own] // An absent one becomes null, which leaves the default.
	}
	for name, own := range gpt2Sizes {
		if modelType == "gpt2" && fields[name] == nil {
			fields[name] = fields[own]
		}
	}
}

// exportable gives each model_type its architecture and transformers' defaults. The default activation is the only
// one that llama.cpp has for it.
var exportable = map[string]struct {
	architecture string
	defaults     settings
}{
	"llama":   {"llama", settings{shape: shape{4096, 11008, 32, 32, 0, 0, 2048}, Epsilon: 1e-6, Activation: "silu", Theta: 1e4}},
	"mistral": {"llama", settings{shape: shape{4096, 14336, 32, 32, 8, 0, 131072}, Epsilon: 1e-6, Activation: "silu", Theta: 1e4}},
	"qwen2":   {"qwen2", settings{shape: shape{4096, 22016, 32, 32, 32, 0, 32768}, Epsilon: 1e-6, Activation: "silu", Theta: 1e4, FirstWindowed: 28}},
	"qwen3":   {"qwen3", settings{shape: shape{4096, 22016, 32, 32, 32, 128, 32768}, Epsilon: 1e-6, Activation: "silu", Theta: 1e4, FirstWindowed: 28}},
	"phi3":    {"phi3", settings{shape: shape{3072, 8192, 32, 32, 0, 0, 4096}, Epsilon: 1e-5, Activation: "silu", Theta: 1e4, Original: 4096}},
	"gpt2":    {"gpt2", settings{shape: shape{768, 0, 12, 12, 0, 0, 1024}, Epsilon: 1e-5, Activation: "gelu_new", Tied: true}},
	"bert":    {"bert", settings{shape: shape{768, 3072, 12, 12, 0, 0, 512}, Epsilon: 1e-12, Activation: "gelu"}},
	"gemma3_text": {"gemma3", settings{
		shape: shape{2304, 9216, 26, 8, 4, 256, 131072}, Epsilon: 1e-6, Activation: "gelu_pytorch_tanh", Tied: true,
		Theta: 1e6, LocalTheta: 1e4, WindowPeriod: 6, QueryScalar: 256,
	}},
}

func (e *exporter) readSettings(config []byte) error {
	var fields map[string]json.RawMessage
	if err := cmp.Or(json.Unmarshal(config, &fields), json.Unmarshal(config, &e.config)); err != nil {
		return fmt.Errorf("config.json: %w", err)
	}
	if e.config.ModelType == "gemma3" { // with a vision tower, which is left out
		fields, e.config.ModelType = nil, "gemma3_text"
		if json.Unmarshal(e.config.Text, &fields) != nil || fields == nil {
			return errors.New("text_config in config.json is not an object")
		}
		delete(fields, "final_logit_softcapping") // transformers does not apply it in such a model
	}
	modelType := e.config.ModelType
	if modelType == "ministral" { // Mistral with layer_types
		modelType = "mistral"
	}
	kind, ok := exportable[modelType]
	if !ok {
		return fmt.Errorf("a %q model cannot be written as GGUF (%s can); quantise it as it loads instead",
			modelType, strings.Join(slices.Sorted(maps.Keys(exportable)), ", "))
	}
	rename(modelType, fields)
	c := kind.defaults
	c.ScaleScores = true
	if modelType != "llama" && modelType != "phi3" {
		c.Window = new(4096)
	}
	config, _ = json.Marshal(fields) // they have just been parsed
	if err := json.Unmarshal(config, &c); err != nil {
		return fmt.Errorf("config.json: %w", err)
	}
	tooSmall := min(c.Hidden, c.Heads, c.Layers, c.Context) <= 0 || min(c.HeadDim, c.KVHeads, c.Intermediate) < 0
	if tooSmall || c.Layers > maxLayers || max(c.Hidden, c.HeadDim) > 1<<20 {
		return errors.New("config.json states impossible sizes")
	}
	c.ModelType, c.KVHeads = modelType, cmp.Or(c.KVHeads, c.Heads)
	c.HeadDim, c.Intermediate = cmp.Or(c.HeadDim, c.Hidden/c.Heads), cmp.Or(c.Intermediate, 4*c.Hidden)
	unusual := map[string]bool{
		"the activation " + c.Activation:  c.Activation != kind.defaults.Activation,
		"attn_logit_softcapping":          c.ScoreLimit != 0,
		"use_bidirectional_attention":     c.Unmasked,
		"scale_attn_weights":              !c.ScaleScores,
		"scale_attn_by_inverse_layer_idx": c.ScaleByLayer,
		"is_decoder":                      c.Decoder && modelType == "bert",
		"is_causal":                       c.Causal != nil && *c.Causal == (modelType == "bert"),
		"per_layer_config":                len(c.PerLayer) > 0,
		"position_embedding_type":         cmp.Or(c.Positions, "absolute") != "absolute",
	}
	if maps.DeleteFunc(unusual, func(_ string, applies bool) bool { return !applies }); len(unusual) > 0 {
		return cannotExpress(strings.Join(slices.Sorted(maps.Keys(unusual)), " and "))
	}
	var err error
	e.config = c
	e.arch, err = findArchitecture(kind.architecture)
	return err
}

// ignores reports whether transformers would pass over a tensor, given by its name in GGUF.
func (c *settings) ignores(name string) bool {
	if c.ModelType == "bert" || c.ModelType == "gpt2" {
		return false
	}
	key := biasKey(name)
	return key == "attention_bias" && !c.AttentionBias && c.ModelType != "qwen2" || key == "mlp_bias" && !c.MLPBias
}
