package llama

import (
	"github.com/wick/wick/models/internal/decoder"
	"github.com/wick/wick/models/internal/rotary"
	"github.com/wick/wick/nn"
)

func init() {
	register("gemma3_text", newGemma3)
	registerBesideVision("gemma3", true, "gemma3_text")
}

// gemma3 is Gemma 2 with a norm on each head's queries and keys in place of the cap on scores. Five layers with a
// sliding window come before each that sees everything, and the two kinds turn at different frequencies.
type gemma3 struct {
	gemma2
	FullLayerEvery int     `json:"sliding_window_pattern"`
	SlidingTheta   float64 `json:"rope_local_base_freq"`
}

func newGemma3() *gemma3 {
	f := &gemma3{gemma2: *newGemma2(), FullLayerEvery: 6, SlidingTheta: 10000}
	f.Vocab, f.Context, f.Theta, f.ScoreCap, f.LogitCap = 262208, 131072, 1e6, nil, nil
	f.obeys = []string{"final_logit_softcapping"}
	return f
}

// besideVision drops the cap: transformers gives such a model a head of its own, which has none.
func (f *gemma3) besideVision() { f.LogitCap = nil }

func (f *gemma3) slides(layer int) bool {
	return f.FullLayerEvery < 1 || (layer+1)%f.FullLayerEvery != 0
}

func (f *gemma3) rope(layerType string) (*rotary.Settings, error) {
	if layerType == slidingAttention { // rope_scaling is for the full layers alone
		return f.gatherRoPE(layerType, f.SlidingTheta, f.RoPEParameters)
	}
	return f.llama.rope(layerType)
}

func (f *gemma3) loadBlock(p nn.Params, l layer) *decoder.Block {
	attention := f.loadAttention(p.Sub("self_attn"), l)
	attention.QueryNorm = f.loadNorm(p.Sub("self_attn.q_norm"), *f.HeadDim)
	attention.KeyNorm = f.loadNorm(p.Sub("self_attn.k_norm"), *f.HeadDim)
	attention.BidirectionalSpans = true
	return f.sandwichBlock(p, attention, f.loadMLP(p.Sub("mlp")))
}
