package llamacpp

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/wick/wick/loader/internal/gguf"
)

// In GGUF, the text half of Mistral Small 3 is Ministral 3 whose queries do not grow.
func init() {
	register(&architecture{
		name: "mistral3", modelType: "ministral3", class: "Ministral3ForCausalLM",
		weights: llamaWeights, relayout: permuteHeads, obeys: []string{yarnDampingKey},
		read: readMistral3, repair: repairMistral3,
		sources: map[string]source{"ministral3": ministral3Defaults, "mistral3": besideVision(true, mistral3Half)},
		write:   writeMistral3,
	})
}

const queryGrowthKey = "attention.temperature_scale"

func readMistral3(m *Model, config object, f *gguf.Fields, s shape) error {
	if err := m.readDecoder(config, f, s); err != nil {
		return err
	}
	window, growth := readWindow(config, f), f.Float(queryGrowthKey, 0)
	if growth == 0 {
		config["model_type"], config["architectures"] = "mistral", []string{"MistralForCausalLM"}
		if f.Has(patternKey) {
			config["layer_types"] = layerTypes(f, s, window)
		}
		return nil
	}
	rope := config["rope_parameters"].(object)
	rope["llama_4_scaling_beta"], rope["original_max_position_embeddings"] = growth, f.Int(originalContextKey, s.Context)
	return nil
}

// repairMistral3 mends the files of Ollama's converter.
func repairMistral3(m *Model) {
	const arch, preKey = "mistral3.", tokenizerPrefix + "pre"
	ollama := m.dropTowers()
	renamed := map[string]string{scalingKey + "mscale_all_dim": yarnDampingKey, "rope.scaling_beta": queryGrowthKey}
	for theirs, usual := range renamed {
		ollama = ollama || m.Metadata[arch+theirs] != nil
		m.setDefault(arch+usual, m.Metadata[arch+theirs])
	}
	if kind, _ := m.Metadata[arch+scalingKey+"type"].(string); kind == "" || kind == "default" {
		delete(m.Metadata, arch+scalingKey+"type")
	}
	if pre, _ := m.Metadata[preKey].(string); ollama && (pre == "" || pre == "default") {
		m.Metadata[preKey] = "tekken"
	}
}

func ministral3Defaults(fields rawObject) (settings, error) {
	delete(fields, "layer_types") // transformers passes over them
	c := decoderDefaults(shape{
		Hidden: 4096, Intermediate: 14336, Layers: 34, Heads: 32, KVHeads: 8, HeadDim: 128, Context: 262144,
	})
	c.Epsilon = 1e-5
	if isNull(fields["rope_parameters"]) {
		delete(fields, "rope_parameters")
		c.RoPE = &ropeSettings{
			Type: "yarn", Theta: 1e6, Factor: 16, Original: 16384, Weight: 1, AllWeight: 1, QueryGrowth: 0.1,
		}
	}
	return c, nil
}

func isNull(value json.RawMessage) bool { return value == nil || string(value) == "null" }

func mistral3Half(fields rawObject) (settings, error) {
	switch textType := string(fields["model_type"]); textType {
	case `"ministral3"`:
		return ministral3Defaults(fields)
	case `"mistral"`, "":
		return mistralDefaults(fields)
	default:
		return settings{}, cannotExpress(fmt.Sprintf("the model_type %.40s in text_config", textType))
	}
}

func writeMistral3(e *exporter) error {
	c, r := e.config, e.config.rope()
	if r.QueryGrowth != 0 && string(e.fields["model_type"]) == `"ministral3"` {
		e.set(queryGrowthKey, r.QueryGrowth)
		e.set(originalContextKey, cmp.Or(c.Original, r.Original, c.Context))
	}
	e.writeWindow(nil)
	return e.writeDecoder(llama3RoPE | longRoPE)
}
