package llamacpp

import (
	"cmp"
	"maps"

	"github.com/wick/wick/loader/internal/array"
	"github.com/wick/wick/loader/internal/gguf"
)

var modernBERTWeights = layout{
	top: modules{
		"token_embd":      {"model.embeddings.tok_embeddings", roleEmbedding},
		"token_embd_norm": {"model.embeddings.norm", roleNorm},
		"output_norm":     {"model.final_norm", roleNorm},
		"cls":             {"head.dense", roleClassifier},
		"cls.norm":        {"head.norm", roleNorm},
		"cls.output":      {"classifier", roleClassifier},
	},
	layers: "model.layers.",
	layer: modules{
		"attn_norm":   {"attn_norm", roleNorm},
		"attn_qkv":    {"attn.Wqkv", roleValue},
		"attn_output": {"attn.Wo", roleProjection},
		"ffn_norm":    {"mlp_norm", roleNorm},
		"ffn_up":      {"mlp.Wi", roleProjection},
		"ffn_down":    {"mlp.Wo", roleDown},
	},
}

func init() {
	register(&architecture{
		name: "modern-bert", modelType: "modernbert", class: "ModernBertModel", encoder: true, singleSeparator: true,
		weights: modernBERTWeights, read: readModernBERT,
		complete: func(_ *Model, weights array.Set) error {
			restoreRow(weights, "classifier.weight")
			return nil
		},
	})
	declareRoles("modernbert", modernBERTWeights)
}

func readModernBERT(m *Model, config object, f *gguf.Fields, s shape) error {
	s.addTo(config)
	rope, err := m.readRoPE(f, s)
	window := f.Int(windowKey, 0)
	types := layerTypesEvery(3, f, s, window)
	if !f.IsList(patternKey) && f.Int(patternKey, 3) > 0 { // The layer that sees everything is the first of its period.
		for i := range types {
			if types[i] = slidingLayer; window <= 0 || i%f.Int(patternKey, 3) == 0 {
				types[i] = fullLayer
			}
		}
	}
	maps.Copy(config, object{
		"layer_types": types, "local_attention": max(window, 1),
		"hidden_activation": gguf.Get(f, "hidden_activation", "gelu"),
		"norm_eps":          f.Float("attention.layer_norm_epsilon", f.Float("attention.layer_norm_rms_epsilon", 1e-5)),
		"rope_parameters": object{
			fullLayer:    rope,
			slidingLayer: object{"rope_type": "default", "rope_theta": f.Float("rope.freq_base_swa", 10000)},
		},
	})
	if f.Int("decision.block_count", 0) > 0 {
		f.Refuse("decision.block_count", "a decision head")
	}
	if !m.has(classifierName) {
		return err
	}
	config["architectures"], config["id2label"] = []string{"ModernBertForSequenceClassification"}, m.labels(f)
	config["classifier_activation"] = gguf.Get(f, "classifier.activation", "gelu")
	config["classifier_pooling"] = "mean"
	if f.Int("classifier.pooling_type", meanPooling) == firstPooling {
		config["classifier_pooling"] = "cls"
	}
	return cmp.Or(err, m.refuseRerankTemplate())
}
