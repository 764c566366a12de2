package llamacpp

import (
	"github.com/wick/wick/loader/internal/array"
	"github.com/wick/wick/loader/internal/gguf"
)

var nomicWeights = layout{
	top: modules{
		"token_embd":      {"embeddings.word_embeddings", roleEmbedding},
		"token_types":     {"embeddings.token_type_embeddings", roleTable},
		"token_embd_norm": {"emb_ln", roleNorm},
	},
	layers: "encoder.layers.",
	layer: modules{
		"attn_qkv":          {"attn.Wqkv", roleValue},
		"attn_output":       {"attn.out_proj", roleProjection},
		"attn_output_norm":  {"norm1", roleNorm},
		"ffn_up":            {"mlp.fc11", roleProjection},
		"ffn_gate":          {"mlp.fc12", roleProjection},
		"ffn_down":          {"mlp.fc2", roleDown},
		"layer_output_norm": {"norm2", roleNorm},
	},
}

func init() {
	register(&architecture{
		name: "nomic-bert", modelType: "nomic_bert", class: "NomicBertModel", encoder: true,
		weights: nomicWeights, read: readNomic,
		complete: func(_ *Model, weights array.Set) error {
			restoreRow(weights, nomicWeights.top["token_types"].name+".weight")
			return nil
		},
	})
	declareRoles("nomic_bert", nomicWeights)
}

func readNomic(m *Model, config object, f *gguf.Fields, s shape) (err error) {
	s.addTo(config)
	config["layer_norm_eps"] = f.Float("attention.layer_norm_epsilon", 1e-12)
	config["type_vocab_size"] = m.height(typesName)
	config["rope_parameters"], err = m.readRoPE(f, s)
	return err
}
