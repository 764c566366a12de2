package llamacpp

import (
	"github.com/wick/wick/loader/internal/gguf"
)

// EmbeddingGemma's files hold the dense layers that follow its pooling, if they were converted with them.
func init() {
	weights := gemma3Weights
	for name, folder := range denseModules {
		weights = weights.withTop(modules{name: {folder + ".linear", roleClassifier}})
	}
	register(&architecture{
		name: "gemma-embedding", modelType: "gemma3_text", class: "Gemma3TextModel", encoder: true,
		weights: weights, relayout: shiftNorms, read: readEmbeddingGemma,
	})
}

func readEmbeddingGemma(m *Model, config object, f *gguf.Fields, s shape) error {
	err := readGemma3(m, config, f, s)
	config["use_bidirectional_attention"], config["query_pre_attn_scalar"] = true, s.HeadDim
	return err
}
