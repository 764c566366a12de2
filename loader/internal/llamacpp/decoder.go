package llamacpp

import (
	"maps"
	"strings"

	"github.com/wick/wick/loader/internal/gguf"
)

const (
	windowKey    = "attention.sliding_window"
	patternKey   = "attention.sliding_window_pattern"
	slidingLayer = "sliding_attention"
	fullLayer    = "full_attention"
)

func (m *Model) addDecoderConfig(config object, arch *architecture, f *gguf.Fields, s shape) error {
	if !f.Has("attention.layer_norm_rms_epsilon") {
		f.Fail("attention.layer_norm_rms_epsilon", "is missing")
	}
	rope, err := m.readRoPE(f, s)
	maps.Copy(config, object{
		"num_key_value_heads": s.KVHeads, "head_dim": s.HeadDim, "rope_parameters": rope, "sliding_window": nil,
		"rms_norm_eps": f.Float("attention.layer_norm_rms_epsilon", 0),
	})
	for name := range m.Arrays { // In GGUF a bias counts by being there.
		if key := biasKey(name); key != "" {
			config[key] = true
		}
	}
	window := f.Int(windowKey, 0)
	switch arch.name {
	case "llama":
		if window > 0 {
			config["model_type"], config["architectures"] = "mistral", []string{"MistralForCausalLM"}
		}
		if f.Has(patternKey) {
			config["layer_types"] = layerTypes(f, s, window)
		}
	case "qwen2", "qwen3": // their configs state a window even when no layer uses it
		if !f.Has(patternKey) {
			window = 0
		}
		config["use_sliding_window"], config["layer_types"] = window > 0, layerTypes(f, s, window)
	case "phi3":
		config["original_max_position_embeddings"] = f.Int(originalContextKey, s.Context)
	case "gemma3":
		config["query_pre_attn_scalar"], config["layer_types"] = gemmaScalar(s), layerTypes(f, s, window)
		config["rope_parameters"] = object{
			fullLayer:    rope,
			slidingLayer: object{"rope_type": "default", "rope_theta": f.Float("rope.freq_base_swa", 10000)},
		}
		for _, key := range []string{"final_logit_softcapping", "attn_logit_softcapping"} {
			if limit := f.Float(key, 0); limit != 0 {
				config[key] = limit
			}
		}
	}
	if window > 0 {
		config["sliding_window"] = window
	}
	return err
}

// biasKey returns the key of a decoder's config.json that says whether a tensor counts, or "" if it is no layer's bias.
func biasKey(name string) string {
	switch {
	case !strings.HasSuffix(name, ".bias"):
	case strings.Contains(name, ".attn_"):
		return "attention_bias"
	case strings.Contains(name, ".ffn_"):
		return "mlp_bias"
	}
	return ""
}

// layerTypes reads a pattern that is a flag for each layer, or a period whose last layer sees everything.
func layerTypes(f *gguf.Fields, s shape, window int) []string {
	flags, listed := f.Metadata[f.Prefix+patternKey].([]bool)
	if !listed && f.IsList(patternKey) {
		listed = true
		for _, n := range f.Ints(patternKey) {
			flags = append(flags, n != 0)
		}
	}
	period := 6
	if !listed {
		period = f.Int(patternKey, period)
	} else if len(flags) != s.Layers {
		f.Fail(patternKey, "does not have an entry for each layer")
		return nil
	}
	types := make([]string, s.Layers)
	for i := range types {
		types[i] = fullLayer
		if window > 0 && (listed && flags[i] || !listed && (period <= 0 || (i+1)%period != 0)) {
			types[i] = slidingLayer
		}
	}
	return types
}
