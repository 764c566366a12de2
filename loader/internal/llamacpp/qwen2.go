package llamacpp

import (
	"cmp"

	"github.com/wick/wick/loader/internal/gguf"
)

func init() {
	register(&architecture{
		name: "qwen2", modelType: "qwen2", class: "Qwen2ForCausalLM", weights: llamaWeights, read: readQwen,
		sources: map[string]source{"qwen2": qwen2Defaults},
		write: func(e *exporter) error {
			e.config.AttentionBias = true // whatever the config says
			return writeQwen(e)
		},
	})
}

func readQwen(m *Model, config object, f *gguf.Fields, s shape) error {
	err, window := m.readDecoder(config, f, s), 0
	if f.Has(patternKey) { // Qwen's configs state a window even when no layer uses it.
		window = readWindow(config, f)
	}
	config["use_sliding_window"], config["layer_types"] = window > 0, layerTypes(f, s, window)
	return err
}

func qwen2Defaults(rawObject) (settings, error) {
	c := decoderDefaults(shape{Hidden: 4096, Intermediate: 22016, Layers: 32, Heads: 32, KVHeads: 32, Context: 32768})
	c.Window = new(4096)
	return c, nil
}

func writeQwen(e *exporter) error {
	own := struct {
		UseWindow        bool `json:"use_sliding_window"`
		FirstWindowLayer int  `json:"max_window_layers"`
	}{FirstWindowLayer: 28}
	err := e.decode(&own)
	if own.UseWindow {
		e.writeWindow(func(layer int) bool { return layer >= own.FirstWindowLayer })
	}
	return cmp.Or(err, e.writeDecoder(0))
}
