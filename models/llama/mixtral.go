package llama

import (
	"cmp"

	"github.com/wick/wick/models/internal/decoder"
	"github.com/wick/wick/nn"
)

func init() { register("mixtral", newMixtral) }

// mixtral is Mistral with a mixture of experts in place of each MLP.
type mixtral struct {
	mistral
	Experts int `json:"num_local_experts"`
	TopK    int `json:"num_experts_per_tok"`
}

func newMixtral() *mixtral {
	f := &mixtral{mistral: *newMistral(), Experts: 8, TopK: 2}
	f.Epsilon, f.Theta, f.Window = 1e-5, 1e6, nil
	return f
}

func (f *mixtral) prepare() error {
	return cmp.Or(f.mistral.prepare(), checkExperts("num_local_experts", f.Experts, f.TopK))
}

func (f *mixtral) loadBlock(p nn.Params, l layer) *decoder.Block {
	return f.preNormBlock(p, f.loadAttention(p.Sub("self_attn"), l), f.loadMixture(p, f.Experts, f.TopK, f.Intermediate))
}
