package llama

import (
	"cmp"
	"slices"

	"github.com/wick/wick/models/internal/decoder"
	"github.com/wick/wick/models/internal/settings"
	"github.com/wick/wick/nn"
)

func init() { register("qwen3_moe", newQwen3MoE) }

// qwen3MoE is Qwen3 with many narrow experts in place of the MLP, in all layers or some.
type qwen3MoE struct {
	qwen3
	Experts     int   `json:"num_experts"`
	TopK        int   `json:"num_experts_per_tok"`
	ExpertWidth int   `json:"moe_intermediate_size"`
	Normalize   bool  `json:"norm_topk_prob"`
	SparseEvery int   `json:"decoder_sparse_step"`
	DenseLayers []int `json:"mlp_only_layers"`
}

func newQwen3MoE() *qwen3MoE {
	f := &qwen3MoE{qwen3: *newQwen3(), Experts: 128, TopK: 8, ExpertWidth: 768, SparseEvery: 1}
	f.Hidden, f.Intermediate, f.Layers, f.KVHeads, f.HeadDim = 2048, 6144, 24, new(4), nil
	return f
}

func (f *qwen3MoE) prepare() error {
	if f.Experts == 0 {
		return f.qwen3.prepare()
	}
	return cmp.Or(
		f.qwen3.prepare(),
		checkExperts("num_experts", f.Experts, f.TopK),
		settings.Size("moe_intermediate_size", f.ExpertWidth, settings.MaxWidth),
		settings.Size("decoder_sparse_step", f.SparseEvery, settings.MaxLayers),
	)
}

func (f *qwen3MoE) slides(int) bool { return f.UseWindow && f.Window != nil } // whatever max_window_layers says

func (f *qwen3MoE) loadBlock(p nn.Params, l layer) *decoder.Block {
	if f.Experts == 0 || (l.index+1)%f.SparseEvery != 0 || slices.Contains(f.DenseLayers, l.index) {
		return f.qwen3.loadBlock(p, l)
	}
	mixture := f.loadMixture(p, f.Experts, f.TopK, f.ExpertWidth)
	mixture.Normalize = f.Normalize
	return f.preNormBlock(p, f.loadAttention(p.Sub("self_attn"), l), mixture)
}
