package llamacpp

import (
	"cmp"
	"slices"

	"github.com/wick/wick/loader/internal/gguf"
)

func init() {
	weights := qwen35Weights().withExperts().withLayer(modules{
		"ffn_gate_inp_shexp": {"mlp.shared_expert_gate", roleRouter},
		"ffn_gate_shexp":     {"mlp.shared_expert.gate_proj", roleProjection},
		"ffn_up_shexp":       {"mlp.shared_expert.up_proj", roleProjection},
		"ffn_down_shexp":     {"mlp.shared_expert.down_proj", roleDown},
	})
	a := qwen35("qwen35moe", "qwen3_5_moe", "Qwen3_5MoeForCausalLM", weights, qwen35MoEDefaults)
	a.obeys, a.read, a.write = slices.Concat(a.obeys, expertKeys), readQwen35MoE, writeQwen35MoE
	register(a)
}

func readQwen35MoE(m *Model, config object, f *gguf.Fields, s shape) error {
	readExperts(config, f, "num_experts")
	config["moe_intermediate_size"] = f.Size("expert_feed_forward_length")
	config["shared_expert_intermediate_size"] = f.Int("expert_shared_feed_forward_length", s.Intermediate)
	if !gguf.Get(f, "norm_top_k_prob", true) { // Ollama's key
		f.Refuse("norm_top_k_prob", "experts' weights that do not add up to 1")
	}
	return readQwen35(m, config, f, s)
}

func qwen35MoEDefaults(fields rawObject) (settings, error) {
	c, err := qwen35Defaults(fields)
	c.Hidden, c.Intermediate, c.Layers, c.KVHeads = 2048, 512, 40, 2
	return c, err
}

func writeQwen35MoE(e *exporter) error {
	own := struct {
		Experts     int `json:"num_experts"`
		TopK        int `json:"num_experts_per_tok"`
		ExpertWidth int `json:"moe_intermediate_size"`
		SharedWidth int `json:"shared_expert_intermediate_size"`
	}{256, 8, 512, 512}
	err := e.decode(&own)
	e.writeExperts(own.Experts, own.TopK)
	e.set("expert_feed_forward_length", own.ExpertWidth)
	e.set("expert_shared_feed_forward_length", own.SharedWidth)
	e.set("feed_forward_length", own.SharedWidth)
	return cmp.Or(err, writeQwen35(e))
}
