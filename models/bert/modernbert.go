package bert

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/wick/wick/models/internal/rotary"
	"github.com/wick/wick/models/internal/settings"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

func init() { register("modernbert", newModernBERT) }

// modernBERT is a pre-norm transformer with rotary positions and a gated MLP. Two layers that see only the nearby
// tokens follow each that sees everything, and the two kinds turn at different frequencies.
type modernBERT struct {
	bert
	OwnActivation  string   `json:"hidden_activation"`
	OwnEpsilon     float64  `json:"norm_eps"`
	Window         int      `json:"local_attention"` // half of it on each side
	FullLayerEvery int      `json:"global_attn_every_n_layers"`
	LayerTypes     []string `json:"layer_types"`

	FullTheta      float64                    `json:"global_rope_theta"`
	SlidingTheta   *float64                   `json:"local_rope_theta"` // null means the same
	RoPEScaling    json.RawMessage            `json:"rope_scaling"`
	RoPEParameters map[string]json.RawMessage `json:"rope_parameters"`

	Pooling        string `json:"classifier_pooling"`
	HeadActivation string `json:"classifier_activation"`

	fullRoPE, slidingRoPE *rotary.Settings
}

const (
	fullAttention    = "full_attention"
	slidingAttention = "sliding_attention"
)

func newModernBERT() *modernBERT {
	f := &modernBERT{
		bert: *newBERT(), OwnActivation: "gelu", OwnEpsilon: 1e-5, Window: 128, FullLayerEvery: 3,
		FullTheta: 160000, SlidingTheta: new(10000.0), Pooling: "cls", HeadActivation: "gelu",
	}
	f.Vocab, f.Positions, f.Intermediate, f.Layers = 50368, 8192, 1152, 22
	f.names = names{prefix: "model", layers: "layers", output: "attn.Wo"}
	return f
}

// rename also passes over position_embedding_type, which some configs state and the model never reads.
func (f *modernBERT) rename() {
	f.Activation, f.Epsilon, f.PositionType = f.OwnActivation, f.OwnEpsilon, "absolute"
}

func (f *modernBERT) prepare() error {
	activation, headErr := settings.Activation("classifier_activation", f.HeadActivation)
	f.poolerActivation, f.poolsMean = activation.Forward, f.Pooling == "mean"
	var fullErr, slidingErr error
	slidingTheta := *cmp.Or(f.SlidingTheta, &f.FullTheta)
	f.fullRoPE, fullErr = f.readRoPE(f.FullTheta, f.RoPEParameters[fullAttention], f.RoPEScaling)
	f.slidingRoPE, slidingErr = f.readRoPE(slidingTheta, f.RoPEParameters[slidingAttention], f.RoPEScaling)
	return cmp.Or(headErr, fullErr, slidingErr, f.completeLayerTypes(),
		settings.Size("local_attention", f.Window, settings.MaxContext),
		settings.Refuse(fmt.Sprintf("classifier_pooling %q", f.Pooling), !f.poolsMean && f.Pooling != "cls"),
	)
}

func (f *modernBERT) completeLayerTypes() error {
	if f.LayerTypes == nil {
		for i := range f.Layers {
			if f.LayerTypes = append(f.LayerTypes, slidingAttention); i%max(f.FullLayerEvery, 1) == 0 {
				f.LayerTypes[i] = fullAttention
			}
		}
		return settings.Size("global_attn_every_n_layers", f.FullLayerEvery, settings.MaxContext)
	}
	if len(f.LayerTypes) != f.Layers {
		return fmt.Errorf("layer_types names %d layers, but num_hidden_layers is %d", len(f.LayerTypes), f.Layers)
	}
	for _, kind := range f.LayerTypes {
		if kind != fullAttention && kind != slidingAttention {
			return settings.Refuse(fmt.Sprintf("layer_types %q", kind), true)
		}
	}
	return nil
}

func (f *modernBERT) load(p nn.Params) *Model {
	e := &embeddings{
		tokens: nn.LoadEmbedding(p.Sub("embeddings.tok_embeddings"), f.Vocab, f.Hidden),
		after:  nn.Sequential{f.loadNorm(p.Sub("embeddings.norm"))},
		config: f.file(),
	}
	fullRoPE, slidingRoPE := f.fullRoPE.Build(f.Positions), f.slidingRoPE.Build(f.Positions)
	m := f.stack(p, e, func(p nn.Params, index int) block {
		b := &preNormBlock{attention: f.loadRotaryAttention(p, fullRoPE), mlpNorm: f.loadNorm(p.Sub("mlp_norm"))}
		if f.LayerTypes[index] == slidingAttention {
			b.attention.RoPE, b.attention.Window = slidingRoPE, f.Window/2+1
		}
		if index > 0 { // The embeddings' norm serves the first.
			b.attentionNorm = nn.Sequential{f.loadNorm(p.Sub("attn_norm"))}
		}
		gateUp := nn.LoadLinear(p.Sub("mlp.Wi"), f.Hidden, 2*f.Intermediate).Split(f.Intermediate, f.Intermediate)
		down := nn.LoadLinear(p.Sub("mlp.Wo"), f.Intermediate, f.Hidden)
		b.mlp = &nn.GatedMLP{Gate: gateUp[0], Up: gateUp[1], Down: down, Activation: f.activation}
		return b
	})
	m.norm = nn.Sequential{f.loadNorm(p.Sub("final_norm"))}
	return m
}

func (f *modernBERT) loadTextHead(p nn.Params, labels int) nn.Sequential {
	return nn.Sequential{
		nn.LoadLinear(p.Sub("head.dense"), f.Hidden, f.Hidden), f.poolerActivation, f.loadNorm(p.Sub("head.norm")),
		nn.LoadLinear(p.Sub("classifier"), f.Hidden, labels),
	}
}

func (f *modernBERT) loadTokenHead(p nn.Params, _ string, labels int) nn.Sequential {
	return f.loadTextHead(p, labels)
}

// A preNormBlock normalises the input of each branch.
type preNormBlock struct {
	attentionNorm nn.Sequential
	attention     *nn.SelfAttention
	mlpNorm       *nn.LayerNorm
	mlp           *nn.GatedMLP
}

func (b *preNormBlock) Forward(x *tensor.Tensor, step *nn.Step, rows []int) *tensor.Tensor {
	x = selectRows(x.Add(b.attention.Forward(b.attentionNorm.Forward(x), step)), rows)
	return x.Add(b.mlp.Forward(b.mlpNorm.Forward(x)))
}
