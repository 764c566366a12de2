package llamacpp

import "github.com/wick/wick/loader/internal/gguf"

func init() {
	register(&architecture{
		name: "qwen3moe", modelType: "qwen3_moe", class: "Qwen3MoeForCausalLM",
		weights: qwen3Weights.withExperts(), obeys: expertKeys, read: readQwen3MoE,
		sources: map[string]source{"qwen3_moe": qwen3MoEDefaults}, write: writeQwen3MoE,
	})
}

func readQwen3MoE(m *Model, config object, f *gguf.Fields, s shape) error {
	readExperts(config, f, "num_experts")
	config["norm_topk_prob"] = true
	if config["moe_intermediate_size"] = s.Intermediate / f.Size("expert_used_count"); f.Has(expertWidthKey) {
		config["moe_intermediate_size"] = f.Size(expertWidthKey)
	}
	return readQwen(m, config, f, s)
}

func qwen3MoEDefaults(fields rawObject) (settings, error) {
	if count, ok := fields["num_local_experts"]; ok {
		fields["num_experts"] = count
	}
	c := decoderDefaults(shape{Hidden: 2048, Intermediate: 6144, Layers: 24, Heads: 32, KVHeads: 4, Context: 32768})
	c.Window = new(4096)
	return c, nil
}

// llama.cpp has experts in every layer, and always normalises their weights.
func writeQwen3MoE(e *exporter) error {
	own := struct {
		Experts     int   `json:"num_experts"`
		TopK        int   `json:"num_experts_per_tok"`
		Width       int   `json:"moe_intermediate_size"`
		Normalize   bool  `json:"norm_topk_prob"`
		SparseEvery int   `json:"decoder_sparse_step"`
		DenseLayers []int `json:"mlp_only_layers"`
		UseWindow   bool  `json:"use_sliding_window"`
	}{Experts: 128, TopK: 8, Width: 768, SparseEvery: 1}
	switch err := e.decode(&own); {
	case err != nil:
		return err
	case own.Experts == 0 || own.SparseEvery != 1 || len(own.DenseLayers) > 0:
		return cannotExpress("layers without experts (mlp_only_layers, decoder_sparse_step)")
	case !own.Normalize:
		return cannotExpress("norm_topk_prob = false")
	}
	e.writeExperts(own.Experts, own.TopK)
	e.set(expertWidthKey, own.Width)
	if own.UseWindow {
		e.writeWindow(func(int) bool { return true })
	}
	return e.writeDecoder(0)
}
