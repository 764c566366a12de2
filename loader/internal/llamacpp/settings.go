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

// settings is what GGUF can say of config.json, and the little that it cannot. An architecture decodes the keys that
// are its own.
type settings struct {
	shape
	ModelType string            `json:"model_type"`
	Tied      bool              `json:"tie_word_embeddings"`
	Labels    map[string]string `json:"id2label"`

	Epsilon    float64 `json:"rms_norm_eps"`
	Activation string  `json:"hidden_act"`

	Window     *int     `json:"sliding_window"`
	LayerTypes []string `json:"layer_types"`

	RoPE     *ropeSettings `json:"rope_parameters"`
	Scaling  *ropeSettings `json:"rope_scaling"`
	Theta    float64       `json:"rope_theta"`
	Partial  float64       `json:"partial_rotary_factor"`
	Original int           `json:"original_max_position_embeddings"`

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

// rawObject is a JSON object whose values have yet to be decoded. A nil one stands for null, which leaves a default.
type rawObject = map[string]json.RawMessage

// decode reads config.json into a struct that holds the defaults.
func (e *exporter) decode(into any) error {
	config, _ := json.Marshal(e.fields) // They have been parsed.
	if err := json.Unmarshal(config, into); err != nil {
		return fmt.Errorf("config.json: %w", err)
	}
	return nil
}

func (e *exporter) readSettings(config []byte) error {
	var named struct {
		ModelType string `json:"model_type"`
	}
	if err := cmp.Or(json.Unmarshal(config, &e.fields), json.Unmarshal(config, &named)); err != nil {
		return fmt.Errorf("config.json: %w", err)
	}
	modelType := named.ModelType
	e.arch = exportable[modelType]
	if e.arch == nil {
		return fmt.Errorf("a %q model cannot be written as GGUF (%s can); quantise it as it loads instead",
			modelType, listNames(exportable))
	}
	c, err := e.arch.sources[modelType](e.fields)
	if err != nil {
		return err
	}
	c.ScaleScores = true
	activation := c.Activation
	if err := e.decode(&c); err != nil {
		return err
	}
	tooSmall := min(c.Hidden, c.Heads, c.Layers, c.Context) <= 0 || min(c.HeadDim, c.KVHeads, c.Intermediate) < 0
	if tooSmall || c.Layers > maxLayers || max(c.Hidden, c.HeadDim) > 1<<20 {
		return errors.New("config.json states impossible sizes")
	}
	c.ModelType, c.KVHeads = modelType, cmp.Or(c.KVHeads, c.Heads)
	c.HeadDim, c.Intermediate = cmp.Or(c.HeadDim, c.Hidden/c.Heads), cmp.Or(c.Intermediate, 4*c.Hidden)
	unusual := map[string]bool{
		"the activation " + c.Activation:  c.Activation != activation,
		"attn_logit_softcapping":          c.ScoreLimit != 0,
		"use_bidirectional_attention":     c.Unmasked,
		"scale_attn_weights":              !c.ScaleScores,
		"scale_attn_by_inverse_layer_idx": c.ScaleByLayer,
		"is_decoder":                      c.Decoder && e.arch.encoder,
		"is_causal":                       c.Causal != nil && *c.Causal == e.arch.encoder,
		"per_layer_config":                len(c.PerLayer) > 0,
		"position_embedding_type":         cmp.Or(c.Positions, "absolute") != "absolute",
	}
	maps.DeleteFunc(unusual, func(key string, set bool) bool { return !set || slices.Contains(e.arch.obeys, key) })
	if len(unusual) > 0 {
		return cannotExpress(strings.Join(slices.Sorted(maps.Keys(unusual)), " and "))
	}
	e.config = c
	return nil
}
