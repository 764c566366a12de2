package bert

import "github.com/wick/wick/tensor"

// A variant is what sets one member of the family apart: mostly the names of its weights.
type variant struct {
	prefix, layers                           string // the body within a model with a head; its list of blocks
	query, key, value, output, attentionNorm string
	up, down, mlpNorm                        string
	pooler, head                             string
	poolerActivation                         func(*tensor.Tensor) *tensor.Tensor
	skipsPadding                             bool // positions count from just after the padding id, and pass over it
}

var original = variant{
	prefix: "bert", layers: "encoder.layer",
	query: "attention.self.query", key: "attention.self.key", value: "attention.self.value",
	output: "attention.output.dense", attentionNorm: "attention.output.LayerNorm",
	up: "intermediate.dense", down: "output.dense", mlpNorm: "output.LayerNorm",
	pooler: "bert.pooler.dense", head: "classifier", poolerActivation: (*tensor.Tensor).Tanh,
}

var distilled = variant{
	prefix: "distilbert", layers: "transformer.layer",
	query: "attention.q_lin", key: "attention.k_lin", value: "attention.v_lin",
	output: "attention.out_lin", attentionNorm: "sa_layer_norm",
	up: "ffn.lin1", down: "ffn.lin2", mlpNorm: "output_layer_norm",
	pooler: "pre_classifier", head: "classifier", poolerActivation: tensor.ReLU.Forward,
}

func roberta() variant {
	v := original
	v.prefix, v.pooler, v.head, v.skipsPadding = "roberta", "classifier.dense", "classifier.out_proj", true
	return v
}
