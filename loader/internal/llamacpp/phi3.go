package llamacpp

import "github.com/wick/wick/loader/internal/gguf"

func init() {
	weights := llamaWeights.withLayer(modules{
		"attn_qkv": {"self_attn.qkv_proj", roleValue},
		"ffn_up":   {"mlp.gate_up_proj", roleProjection},
	})
	delete(weights.layer, "ffn_gate")
	register(&architecture{
		name: "phi3", modelType: "phi3", class: "Phi3ForCausalLM", weights: weights,
		read: readPhi3, trimsAfterControl: true,
		sources: map[string]source{"phi3": phi3Defaults}, write: writePhi3,
	})
}

func readPhi3(m *Model, config object, f *gguf.Fields, s shape) error {
	err := m.readDecoder(config, f, s)
	readWindow(config, f)
	config["original_max_position_embeddings"] = f.Int(originalContextKey, s.Context)
	return err
}

func phi3Defaults(rawObject) (settings, error) {
	c := decoderDefaults(shape{Hidden: 3072, Intermediate: 8192, Layers: 32, Heads: 32, Context: 4096})
	c.Epsilon, c.Original = 1e-5, 4096
	return c, nil
}

func writePhi3(e *exporter) error {
	e.writeWindow(nil)
	return e.writeDecoder(partialRoPE | longRoPE)
}
