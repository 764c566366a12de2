package llama

import (
	"cmp"
	"encoding/json"

	"github.com/wick/wick/models/internal/decoder"
	"github.com/wick/wick/models/internal/rotary"
	"github.com/wick/wick/models/internal/settings"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

func init() {
	register("ministral3", newMinistral3)
	registerBesideVision("mistral3", true, "mistral", "ministral3")
}

// ministral3 is Mistral with YaRN, whose queries grow with each multiple of the original context that lies before them.
type ministral3 struct {
	mistral
	growth float64
	period int
}

func newMinistral3() *ministral3 {
	f := &ministral3{mistral: *newMistral()}
	f.Vocab, f.Layers, f.HeadDim, f.Context, f.Epsilon, f.Window = 131072, 34, new(128), 262144, 1e-5, nil
	return f
}

func (f *ministral3) prepare() error {
	f.LayerTypes = nil // transformers passes over them
	r, err := ropeOf(f, fullAttention)
	if err != nil {
		return err
	}
	f.growth, f.period = r.QueryGrowth, r.OriginalContext
	return cmp.Or(f.llama.prepare(), settings.Size("original_max_position_embeddings", f.period, settings.MaxContext))
}

const ministral3RoPE = `{"type": "yarn", "rope_theta": 1e6, "factor": 16, "original_max_position_embeddings": 16384,
	"mscale": 1, "mscale_all_dim": 1, "llama_4_scaling_beta": 0.1}`

func (f *ministral3) rope(layerType string) (*rotary.Settings, error) {
	if f.RoPEParameters == nil {
		_ = json.Unmarshal([]byte(ministral3RoPE), &f.RoPEParameters)
		if f.RoPEScaling != nil { // which takes the place of the default, and does not add to it
			f.RoPEParameters = f.RoPEScaling
		}
	}
	return f.llama.rope(layerType)
}

func (f *ministral3) loadBlock(p nn.Params, l layer) *decoder.Block {
	attention := &growingAttention{*f.loadAttention(p.Sub("self_attn"), l), f.growth, f.period}
	return f.preNormBlock(p, attention, f.loadMLP(p.Sub("mlp")))
}

// growingAttention multiplies the query at a position by 1 + growth·ln(1 + ⌊position/period⌋).
type growingAttention struct {
	nn.SelfAttention
	growth float64
	period int
}

func (a *growingAttention) Forward(x *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	qkv := tensor.Linears(x, tensor.Identity,
		tensor.Projection(*a.Query), tensor.Projection(*a.Key), tensor.Projection(*a.Value))
	heads := func(x *tensor.Tensor) *tensor.Tensor { return x.Reshape(x.Dim(0), x.Dim(1)/a.HeadDim, a.HeadDim) }
	periods := step.Positions().To(tensor.F32).FloorDivScalar(float64(a.period))
	gain := periods.Log1p().MulScalar(a.growth).AddScalar(1).Unsqueeze(1)

	q, k := a.RoPE.Forward(heads(qkv[0].Mul(gain)), step), a.RoPE.Forward(heads(qkv[1]), step)
	y := step.Attend(a, q, k, heads(qkv[2]), tensor.KVAttentionOptions{Causal: true, Window: a.Window})
	return a.Output.Forward(y.Reshape(qkv[0].Shape()...))
}
