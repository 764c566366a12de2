package bert

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/wick/wick/models/internal/rotary"
	"github.com/wick/wick/models/internal/settings"
	"github.com/wick/wick/nn"
)

func init() { register("nomic_bert", newNomic) }

// nomic is BERT with rotary positions and a gated MLP.
type nomic struct {
	bert
	HeadDim        int             `json:"head_dim"`
	Theta          float64         `json:"rope_theta"`
	RoPEScaling    json.RawMessage `json:"rope_scaling"`
	RoPEParameters json.RawMessage `json:"rope_parameters"`
	nomicOriginal

	rope *rotary.Settings
}

func newNomic() *nomic {
	f := &nomic{bert: *newBERT()}
	f.Vocab, f.Positions, f.Hidden, f.Intermediate, f.Layers, f.Heads = 30528, 0, 0, 0, 0, 0
	f.Epsilon, f.Activation = 0, ""
	f.nomicOriginal = nomicOriginal{
		OwnPositions: 2048, OwnHidden: 768, OwnIntermediate: 3072, OwnLayers: 12, OwnHeads: 12,
		OwnEpsilon: 1e-12, OwnTheta: 1000, OwnActivation: "swiglu", RotaryFraction: 1,
	}
	f.names = names{
		prefix: "nomic_bert", layers: "encoder.layers", output: "attn.out_proj",
		attentionNorm: "norm1", mlpNorm: "norm2",
		pooler: "nomic_bert.pooler.dense", head: "classifier",
	}
	return f
}

// nomicOriginal holds the keys of Nomic's own code. They count where a config lacks those of transformers.
type nomicOriginal struct {
	OwnPositions    int     `json:"max_trained_positions"`
	OwnHidden       int     `json:"n_embd"`
	OwnIntermediate int     `json:"n_inner"`
	OwnLayers       int     `json:"n_layer"`
	OwnHeads        int     `json:"n_head"`
	OwnEpsilon      float64 `json:"layer_norm_epsilon"`
	OwnTheta        float64 `json:"rotary_emb_base"`
	OwnActivation   string  `json:"activation_function"`

	RotaryFraction float64 `json:"rotary_emb_fraction"`
	Interleaved    bool    `json:"rotary_emb_interleaved"`
	ScaleBase      float64 `json:"rotary_emb_scale_base"`
	ExpertsEvery   int     `json:"moe_every_n_layers"`
	PreNorm        bool    `json:"prenorm"`
	RMSNorm        bool    `json:"use_rms_norm"`
	Causal         bool    `json:"causal"`
}

var gatedActivations = map[string]string{"swiglu": "silu", "geglu": "gelu"}

func (f *nomic) rename() {
	f.Positions, f.Epsilon = cmp.Or(f.Positions, f.OwnPositions), cmp.Or(f.Epsilon, f.OwnEpsilon)
	f.Hidden, f.Intermediate = cmp.Or(f.Hidden, f.OwnHidden), cmp.Or(f.Intermediate, f.OwnIntermediate)
	f.Layers, f.Heads = cmp.Or(f.Layers, f.OwnLayers), cmp.Or(f.Heads, f.OwnHeads)
	f.Activation = cmp.Or(f.Activation, gatedActivations[f.OwnActivation], "silu")
}

func (f *nomic) prepare() (err error) {
	f.rope, err = f.readRoPE(cmp.Or(f.Theta, f.OwnTheta), f.RoPEParameters, f.RoPEScaling)
	isGated := gatedActivations[f.OwnActivation] != ""
	return cmp.Or(err,
		settings.Refuse("moe_every_n_layers", f.ExpertsEvery > 0),
		settings.Refuse(fmt.Sprintf("activation_function %q", f.OwnActivation), !isGated),
		settings.Refuse("head_dim", cmp.Or(f.HeadDim, f.headDim) != f.headDim),
		settings.Refuse("rotary_emb_fraction", f.RotaryFraction != 1),
		settings.Refuse("rotary_emb_interleaved", f.Interleaved),
		settings.Refuse("rotary_emb_scale_base", f.ScaleBase != 0),
		settings.Refuse("prenorm", f.PreNorm),
		settings.Refuse("use_rms_norm", f.RMSNorm),
		settings.Refuse("causal", f.Causal),
	)
}

func (f *nomic) load(p nn.Params) *Model {
	e, rope := f.loadTables(p.Sub("embeddings"), f.Hidden), f.rope.Build(f.Positions)
	e.after = nn.Sequential{f.loadNorm(p.Sub("emb_ln"))}
	return f.stack(p, e, func(p nn.Params, _ int) block {
		return f.postNormBlock(p, f.loadRotaryAttention(p, rope), &nn.GatedMLP{
			Up:         nn.LoadLinear(p.Sub("mlp.fc11"), f.Hidden, f.Intermediate),
			Gate:       nn.LoadLinear(p.Sub("mlp.fc12"), f.Hidden, f.Intermediate),
			Down:       nn.LoadLinear(p.Sub("mlp.fc2"), f.Intermediate, f.Hidden),
			Activation: f.activation,
		})
	})
}
