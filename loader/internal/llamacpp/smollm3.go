package llamacpp

import (
	"cmp"
	"slices"

	"github.com/wick/wick/loader/internal/gguf"
)

func init() {
	register(&architecture{
		name: "smollm3", modelType: "smollm3", class: "SmolLM3ForCausalLM",
		weights: llamaWeights, relayout: permuteHeads, read: readSmolLM3, repair: repairSmolLM3,
		sources: map[string]source{"smollm3": smolLM3Defaults}, write: writeSmolLM3,
	})
}

const ropePatternKey = "attention.rope_pattern"

func readSmolLM3(m *Model, config object, f *gguf.Fields, s shape) error {
	err := m.readDecoder(config, f, s)
	if window := readWindow(config, f); f.Has(patternKey) {
		config["layer_types"] = layerTypes(f, s, window)
	}
	if pattern := gguf.Get(f, ropePatternKey, []bool(nil)); pattern != nil {
		flags := make([]int, len(pattern))
		for i, rotates := range pattern {
			if rotates {
				flags[i] = 1
			}
		}
		config["no_rope_layers"] = flags
	}
	return err
}

// repairSmolLM3 corrects the converter, which takes Llama 3's tokenizer without its BOS for Smaug's. That one does not
// look a word up before it merges.
func repairSmolLM3(m *Model) {
	if m.Metadata[tokenizerPrefix+"pre"] == "smaug-bpe" {
		m.Metadata[tokenizerPrefix+"pre"] = "llama-bpe"
		m.setDefault(tokenizerPrefix+"add_bos_token", false)
	}
}

func smolLM3Defaults(rawObject) (settings, error) {
	c := decoderDefaults(shape{Hidden: 2048, Intermediate: 11008, Layers: 36, Heads: 16, KVHeads: 4, Context: 32768})
	c.Theta, c.Tied = 2e6, true
	return c, nil
}

func writeSmolLM3(e *exporter) error {
	const every = 4 // llama.cpp knows no other pattern
	own := struct {
		Rotates   []int `json:"no_rope_layers"`
		Every     int   `json:"no_rope_layer_interval"`
		UseWindow bool  `json:"use_sliding_window"`
	}{Every: every}
	err := e.decode(&own)
	lacksRoPE := func(layer int) bool { return (layer+1)%every == 0 }
	for i, rotates := range own.Rotates[:min(len(own.Rotates), e.config.Layers)] {
		if lacksRoPE(i) != (rotates == 0) {
			return cannotExpress("these no_rope_layers")
		}
	}
	if own.Rotates == nil && own.Every != every {
		return cannotExpress("this no_rope_layer_interval")
	}
	if own.UseWindow || slices.Contains(e.config.LayerTypes, slidingLayer) {
		e.writeWindow(lacksRoPE)
	}
	return cmp.Or(err, e.writeDecoder(0))
}
