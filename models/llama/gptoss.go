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

func init() { register("gpt_oss", newGPTOSS) }

// gptOSS is a mixture of experts with a clamped SwiGLU. Every other layer has a short window, and each head has a
// sink: a learned score that takes attention from the tokens.
type gptOSS struct {
	llama
	Experts int     `json:"num_local_experts"`
	TopK    int     `json:"num_experts_per_tok"`
	Slope   float64 `json:"swiglu_alpha"`
	Limit   float64 `json:"swiglu_limit"`
}

func newGPTOSS() *gptOSS {
	f := &gptOSS{llama: *newLlama(), Experts: 128, TopK: 4, Slope: 1.702, Limit: 7}
	f.Vocab, f.Hidden, f.Intermediate, f.Layers, f.Context = 201088, 2880, 2880, 36, 131072
	f.Heads, f.KVHeads, f.HeadDim, f.Window = 64, new(8), new(64), new(128)
	f.Epsilon, f.Theta, f.AttentionBias = 1e-5, 150000, true
	return f
}

func (f *gptOSS) prepare() error { // transformers does not read hidden_act.
	return cmp.Or(
		settings.Size("num_local_experts", f.Experts, settings.MaxHeads),
		settings.Size("num_experts_per_tok", f.TopK, f.Experts),
		settings.Positive("swiglu_alpha", f.Slope),
		settings.Positive("swiglu_limit", f.Limit),
	)
}

func (f *gptOSS) slides(layer int) bool { return layer%2 == 0 }

func (f *gptOSS) rope(layerType string) (*rotary.Settings, error) {
	if f.RoPEParameters != nil || f.RoPEScaling != nil {
		return f.llama.rope(layerType)
	}
	return f.gatherRoPE(layerType, f.Theta, map[string]json.RawMessage{
		"rope_type": []byte(`"yarn"`), "factor": []byte("32"), "truncate": []byte("false"),
		"original_max_position_embeddings": []byte("4096"),
	})
}

func (f *gptOSS) loadBlock(p nn.Params, l layer) *decoder.Block {
	attention := f.loadAttention(p.Sub("self_attn"), l)
	attention.Sinks = p.Get("self_attn.sinks", f.Heads).To(tensor.F32)

	gating := tensor.Gating{Activation: tensor.SiLU, Limit: f.Limit, Slope: f.Slope, Shift: 1}
	return f.preNormBlock(p, attention, &nn.MixtureOfExperts{
		Router:    nn.LoadLinear(p.Sub("mlp.router"), f.Hidden, f.Experts),
		TopK:      f.TopK,
		Normalize: true,
		Experts:   nn.LoadExperts(p.Sub("mlp.experts"), f.Experts, f.Hidden, f.Intermediate, gating),
	})
}
