package llama

import (
	"cmp"
	"math"

	"github.com/wick/wick/models/internal/decoder"
	"github.com/wick/wick/models/internal/rotary"
	"github.com/wick/wick/models/internal/settings"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

func init() {
	register("gemma3_text", newGemma3)
	registerBesideVision("gemma3", true, "gemma3_text")
}

// gemma3 normalises both the input and the output of each branch, and each head's queries and keys. Five layers with a
// sliding window come before each that sees everything, and the two kinds turn at different frequencies.
type gemma3 struct {
	llama
	HiddenActivation string  `json:"hidden_activation"`
	QueryScalar      float64 `json:"query_pre_attn_scalar"`
	FullLayerEvery   int     `json:"sliding_window_pattern"`
	SlidingTheta     float64 `json:"rope_local_base_freq"`
}

func newGemma3() *gemma3 {
	f := &gemma3{llama: *newLlama(), HiddenActivation: "gelu_pytorch_tanh", QueryScalar: 256}
	f.Vocab, f.Hidden, f.Intermediate, f.Layers, f.Context, f.Tied = 262208, 2304, 9216, 26, 131072, true
	f.Heads, f.KVHeads, f.HeadDim = 8, new(4), new(256)
	f.Window, f.FullLayerEvery, f.Theta, f.SlidingTheta = new(4096), 6, 1e6, 10000
	f.obeys = []string{"final_logit_softcapping"}
	return f
}

// besideVision drops the cap: transformers gives such a model a head of its own, which has none.
func (f *gemma3) besideVision() { f.LogitCap = nil }

func (f *gemma3) prepare() (err error) {
	f.activation, err = settings.Activation("hidden_activation", f.HiddenActivation)
	if f.LogitCap != nil {
		err = cmp.Or(err, settings.Positive("final_logit_softcapping", *f.LogitCap))
	}
	return cmp.Or(err, settings.Positive("query_pre_attn_scalar", f.QueryScalar))
}

func (f *gemma3) slides(layer int) bool {
	return f.FullLayerEvery < 1 || (layer+1)%f.FullLayerEvery != 0
}

func (f *gemma3) rope(layerType string) (*rotary.Settings, error) {
	if layerType == slidingAttention { // rope_scaling is for the full layers alone
		return f.gatherRoPE(layerType, f.SlidingTheta, f.RoPEParameters)
	}
	return f.llama.rope(layerType)
}

func (f *gemma3) loadEnds(body, head nn.Params) decoder.Model {
	m := f.llama.loadEnds(body, head)
	m.AfterEmbedding = decoder.Scale(math.Sqrt(float64(f.Hidden)))
	m.Norm = f.loadNorm(body.Sub("norm"), f.Hidden)
	if f.LogitCap != nil {
		m.AfterHead = decoder.SoftCap(*f.LogitCap)
	}
	return m
}

func (f *gemma3) loadBlock(p nn.Params, l layer) *decoder.Block {
	attention := f.loadAttention(p.Sub("self_attn"), l)
	attention.QueryNorm = f.loadNorm(p.Sub("self_attn.q_norm"), *f.HeadDim)
	attention.KeyNorm = f.loadNorm(p.Sub("self_attn.k_norm"), *f.HeadDim)
	attention.Scale = 1 / math.Sqrt(f.QueryScalar)
	return &decoder.Block{
		BeforeMixer:       f.loadNorm(p.Sub("input_layernorm"), f.Hidden),
		Mixer:             attention,
		AfterMixer:        f.loadNorm(p.Sub("post_attention_layernorm"), f.Hidden),
		BeforeFeedForward: f.loadNorm(p.Sub("pre_feedforward_layernorm"), f.Hidden),
		FeedForward:       f.loadMLP(p.Sub("mlp")),
		AfterFeedForward:  f.loadNorm(p.Sub("post_feedforward_layernorm"), f.Hidden),
	}
}

// loadNorm loads an RMSNorm whose gain is stored less one.
func (f *gemma3) loadNorm(p nn.Params, size int) *nn.RMSNorm {
	norm := nn.LoadRMSNorm(p, size, f.Epsilon)
	norm.Weight = norm.Weight.To(tensor.F32).AddScalar(1)
	return norm
}
