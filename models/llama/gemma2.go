package llama

import (
	"cmp"
	"math"

	"github.com/wick/wick/models/internal/decoder"
	"github.com/wick/wick/models/internal/settings"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

func init() { register("gemma2", newGemma2) }

// gemma2 normalises both the input and the output of each branch, and bounds its scores and logits with soft caps.
// Layers with a sliding window alternate with those that see everything.
type gemma2 struct {
	llama
	HiddenActivation string  `json:"hidden_activation"`
	QueryScalar      float64 `json:"query_pre_attn_scalar"`

	gainOffset float64 // a norm's gain is its weight plus this
}

func newGemma2() *gemma2 {
	f := &gemma2{llama: *newLlama(), HiddenActivation: "gelu_pytorch_tanh", QueryScalar: 256, gainOffset: 1}
	f.Vocab, f.Hidden, f.Intermediate, f.Layers, f.Context, f.Tied = 256000, 2304, 9216, 26, 8192, true
	f.Heads, f.KVHeads, f.HeadDim, f.Window = 8, new(4), new(256), new(4096)
	f.ScoreCap, f.LogitCap = new(50.0), new(30.0)
	f.obeys = []string{"attn_logit_softcapping", "final_logit_softcapping"}
	return f
}

func (f *gemma2) prepare() (err error) {
	f.activation, err = settings.Activation("hidden_activation", f.HiddenActivation)
	if f.ScoreCap != nil {
		err = cmp.Or(err, settings.Positive("attn_logit_softcapping", *f.ScoreCap))
	}
	if f.LogitCap != nil {
		err = cmp.Or(err, settings.Positive("final_logit_softcapping", *f.LogitCap))
	}
	return cmp.Or(err, settings.Positive("query_pre_attn_scalar", f.QueryScalar))
}

func (f *gemma2) slides(layer int) bool { return layer%2 == 0 }

func (f *gemma2) loadEnds(body, head nn.Params) decoder.Model {
	m := f.llama.loadEnds(body, head)
	m.AfterEmbedding = decoder.Scale(math.Sqrt(float64(f.Hidden)))
	m.Norm = f.loadNorm(body.Sub("norm"), f.Hidden)
	if f.LogitCap != nil {
		m.AfterHead = decoder.SoftCap(*f.LogitCap)
	}
	return m
}

func (f *gemma2) loadBlock(p nn.Params, l layer) *decoder.Block {
	return f.sandwichBlock(p, f.loadAttention(p.Sub("self_attn"), l), f.loadMLP(p.Sub("mlp")))
}

// sandwichBlock puts each branch between two norms.
func (f *gemma2) sandwichBlock(p nn.Params, mixer decoder.Mixer, feedForward nn.Layer) *decoder.Block {
	return &decoder.Block{
		BeforeMixer:       f.loadNorm(p.Sub("input_layernorm"), f.Hidden),
		Mixer:             mixer,
		AfterMixer:        f.loadNorm(p.Sub("post_attention_layernorm"), f.Hidden),
		BeforeFeedForward: f.loadNorm(p.Sub("pre_feedforward_layernorm"), f.Hidden),
		FeedForward:       feedForward,
		AfterFeedForward:  f.loadNorm(p.Sub("post_feedforward_layernorm"), f.Hidden),
	}
}

func (f *gemma2) loadAttention(p nn.Params, l layer) *nn.SelfAttention {
	attention := f.llama.loadAttention(p, l)
	attention.Scale = 1 / math.Sqrt(f.QueryScalar)
	if f.ScoreCap != nil {
		attention.SoftCap = *f.ScoreCap
	}
	return attention
}

func (f *gemma2) loadNorm(p nn.Params, size int) *nn.RMSNorm {
	norm := nn.LoadRMSNorm(p, size, f.Epsilon)
	norm.Weight = norm.Weight.To(tensor.F32).AddScalar(f.gainOffset)
	return norm
}
