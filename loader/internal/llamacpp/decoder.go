package llamacpp

import (
	"maps"
	"strings"

	"github.com/wick/wick/loader/internal/array"
	"github.com/wick/wick/loader/internal/gguf"
)

// This file holds what Llama and its descendants share.

const (
	windowKey    = "attention.sliding_window"
	patternKey   = "attention.sliding_window_pattern"
	slidingLayer = "sliding_attention"
	fullLayer    = "full_attention"
)

// readDecoder reads all but the sliding window.
func (m *Model) readDecoder(config object, f *gguf.Fields, s shape) error {
	s.addTo(config)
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
	return err
}

// readWindow states the file's sliding window, and returns it, or 0 if there is none.
func readWindow(config object, f *gguf.Fields) int {
	window := f.Int(windowKey, 0)
	if window > 0 {
		config["sliding_window"] = window
	}
	return window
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

// layerTypes is layerTypesEvery with the most common period.
func layerTypes(f *gguf.Fields, s shape, window int) []string {
	return layerTypesEvery(6, f, s, window)
}

// layerTypesEvery reads a pattern that is a flag for each layer, or a period whose last layer sees everything. It is
// given the period of a file that has no pattern.
func layerTypesEvery(period int, f *gguf.Fields, s shape, window int) []string {
	flags, listed := f.Metadata[f.Prefix+patternKey].([]bool)
	if !listed && f.IsList(patternKey) {
		listed = true
		for _, n := range f.Ints(patternKey) {
			flags = append(flags, n != 0)
		}
	}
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

// decoderDefaults returns Llama's defaults, with other sizes.
func decoderDefaults(sizes shape) settings {
	return settings{shape: sizes, Epsilon: 1e-6, Activation: "silu", Theta: 1e4}
}

// writeDecoder is the inverse of readDecoder. It drops the biases that transformers would pass over.
func (e *exporter) writeDecoder(can ropeFeatures) error {
	maps.DeleteFunc(e.Arrays, func(name string, _ array.Array) bool {
		key := biasKey(name)
		return key == "attention_bias" && !e.config.AttentionBias || key == "mlp_bias" && !e.config.MLPBias
	})
	e.set("attention.layer_norm_rms_epsilon", e.config.Epsilon)
	return e.writeRoPE(can)
}

// writeWindow writes the sliding window, if there is one. slides says which layers have it when the config has no
// layer_types; nil means all of them.
func (e *exporter) writeWindow(slides func(layer int) bool) {
	c := e.config
	if c.Window == nil {
		return
	}
	e.set(windowKey, *c.Window)
	if slides == nil && c.LayerTypes == nil {
		return
	}
	pattern := make([]bool, c.Layers)
	for i := range pattern {
		if i < len(c.LayerTypes) {
			pattern[i] = c.LayerTypes[i] == slidingLayer
		} else if slides != nil {
			pattern[i] = slides(i)
		}
	}
	e.set(patternKey, pattern)
}
