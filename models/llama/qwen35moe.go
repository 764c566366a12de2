package llama

import (
	"cmp"

	"github.com/wick/wick/models/internal/decoder"
	"github.com/wick/wick/models/internal/settings"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

func init() {
	register("qwen3_5_moe_text", newQwen35MoE)
	registerBesideVision("qwen3_5_moe", false, "qwen3_5_moe_text")
}

// qwen35MoE is Qwen3.5 with a mixture of experts in every block, and beside it a shared expert that has a gate.
type qwen35MoE struct {
	qwen35
	Experts     int `json:"num_experts"`
	TopK        int `json:"num_experts_per_tok"`
	ExpertWidth int `json:"moe_intermediate_size"`
	SharedWidth int `json:"shared_expert_intermediate_size"`
}

func newQwen35MoE() *qwen35MoE {
	f := &qwen35MoE{qwen35: *newQwen35(), Experts: 256, TopK: 8, ExpertWidth: 512, SharedWidth: 512}
	f.Hidden, f.Layers, f.KVHeads = 2048, 40, new(2)
	return f
}

func (f *qwen35MoE) prepare() error {
	f.Intermediate = f.SharedWidth // The shared expert is the only plain MLP.
	return cmp.Or(
		f.qwen35.prepare(),
		settings.Size("num_experts", f.Experts, settings.MaxHeads),
		settings.Size("num_experts_per_tok", f.TopK, f.Experts),
		settings.Size("moe_intermediate_size", f.ExpertWidth, settings.MaxWidth),
		settings.Size("shared_expert_intermediate_size", f.SharedWidth, settings.MaxWidth),
	)
}

func (f *qwen35MoE) loadBlock(p nn.Params, l layer) *decoder.Block {
	mlp := p.Sub("mlp")
	shared := f.loadMLP(mlp.Sub("shared_expert"))
	router, sharedGate := nn.LoadLinear(mlp.Sub("gate"), f.Hidden, f.Experts), nn.LoadLinear(mlp.Sub("shared_expert_gate"), f.Hidden, 1)
	dropBiases(router, sharedGate)
	return f.blockWith(p, l, &nn.MixtureOfExperts{
		Router:    router,
		TopK:      f.TopK,
		Normalize: true,
		Experts:   nn.LoadExperts(mlp.Sub("experts"), f.Experts, f.Hidden, f.ExpertWidth, tensor.Gating{Activation: f.activation}),
		Shared: nn.Func(func(x *tensor.Tensor) *tensor.Tensor {
			return shared.Forward(x).Mul(sharedGate.Forward(x).Sigmoid())
		}),
	})
}
