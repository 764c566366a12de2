package llamacpp

import (
	"cmp"
	"encoding/json"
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
	Problem      string  `json:"problem_type"`
	Positions    string  `json:"position_embedding_type"`
}

// synonyms are other architectures' names for the fields of settings.
var synonyms = map[string]string{
	"n_embd": "hidden_size", "n_inner": "intermediate_size", "n_layer": "num_hidden_layers", "n_head": "num_attention_heads",
	"n_positions": "max_position_embeddings", "layer_norm_epsilon": "rms_norm_eps", "layer_norm_eps": "rms_norm_eps",
	"activation_function": "hidden_act", "hidden_activation": "hidden_act",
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
		if err := json.Unmarshal(e.config.Text, &fields); err != nil {
			return fmt.Errorf("text_config in config.json: %w", err)
		}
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
	for other, name := range synonyms {
		if value, ok := fields[other]; ok {
			fields[name] = value
		}
	}
	c := kind.defaults
	c.ScaleScores = true
	if modelType != "llama" && modelType != "phi3" {
		c.Window = new(4096)
	}
	config, _ = json.Marshal(fields) // they have just been parsed
	if err := json.Unmarshal(config, &c); err != nil {
		return fmt.Errorf("config.json: %w", err)
	}
	if min(c.Hidden, c.Heads, c.Layers, c.Context) <= 0 || c.Layers > maxLayers || min(c.HeadDim, c.KVHeads, c.Intermediate) < 0 || max(c.Hidden, c.HeadDim) > 1<<20 {
		return fmt.Errorf("config.json states impossible sizes")
	}
	c.ModelType, c.KVHeads = modelType, cmp.Or(c.KVHeads, c.Heads)
	c.HeadDim, c.Intermediate = cmp.Or(c.HeadDim, c.Hidden/c.Heads), cmp.Or(c.Intermediate, 4*c.Hidden)
	unusual := map[string]bool{
		"the activation " + c.Activation:  c.Activation != kind.defaults.Activation,
		"attn_logit_softcapping":          c.ScoreLimit != 0,
		"use_bidirectional_attention":     c.Unmasked,
		"scale_attn_weights":              !c.ScaleScores,
		"scale_attn_by_inverse_layer_idx": c.ScaleByLayer,
		"multi_label_classification":      c.Problem == "multi_label_classification",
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
