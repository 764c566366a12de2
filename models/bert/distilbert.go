package bert

import "github.com/wick/wick/tensor"

func init() { register("distilbert", newDistilBERT) }

// distilBERT is BERT without segments, and under other names.
type distilBERT struct {
	bert
	OwnHidden       int    `json:"dim"`
	OwnIntermediate int    `json:"hidden_dim"`
	OwnLayers       int    `json:"n_layers"`
	OwnHeads        int    `json:"n_heads"`
	OwnActivation   string `json:"activation"`
}

func newDistilBERT() *distilBERT {
	f := &distilBERT{*newBERT(), 768, 3072, 6, 12, "gelu"}
	f.poolerActivation = tensor.ReLU.Forward
	f.names = names{
		prefix: "distilbert", layers: "transformer.layer",
		query: "attention.q_lin", key: "attention.k_lin", value: "attention.v_lin",
		output: "attention.out_lin", attentionNorm: "sa_layer_norm",
		up: "ffn.lin1", down: "ffn.lin2", mlpNorm: "output_layer_norm",
		pooler: "pre_classifier", head: "classifier",
	}
	return f
}

func (f *distilBERT) rename() {
	f.Hidden, f.Intermediate, f.Layers, f.Heads = f.OwnHidden, f.OwnIntermediate, f.OwnLayers, f.OwnHeads
	f.Activation, f.Segments, f.Epsilon = f.OwnActivation, 0, 1e-12
}
