package llamacpp

var qwen3Weights = llamaWeights.withLayer(modules{
	"attn_q_norm": {"self_attn.q_norm", roleNorm},
	"attn_k_norm": {"self_attn.k_norm", roleNorm},
})

func init() {
	weights := qwen3Weights.withTop(modules{"cls.output": {"score", roleClassifier}})
	register(&architecture{
		name: "qwen3", modelType: "qwen3", class: "Qwen3ForCausalLM", weights: weights, read: readQwen3,
		sources: map[string]source{"qwen3": qwen3Defaults}, write: writeQwen3,
	})
}

func qwen3Defaults(fields rawObject) (settings, error) {
	c, err := qwen2Defaults(fields)
	c.HeadDim = 128
	return c, err
}
