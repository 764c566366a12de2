package llama

import (
	"cmp"

	"github.com/wick/wick/models/internal/decoder"
	"github.com/wick/wick/models/internal/settings"
	"github.com/wick/wick/nn"
)

func init() {
	register("granitemoe", newGraniteMoE)
	register("granitemoeshared", func() *graniteMoEShared { return &graniteMoEShared{graniteMoE: *newGraniteMoE()} })
}

// graniteMoE is Granite with a mixture of experts in place of each MLP.
type graniteMoE struct {
	granite
	Experts int `json:"num_local_experts"`
	TopK    int `json:"num_experts_per_tok"`
}

func newGraniteMoE() *graniteMoE { return &graniteMoE{granite: *newGranite(), Experts: 8, TopK: 2} }

func (f *graniteMoE) prepare() error {
	return cmp.Or(f.granite.prepare(), checkExperts("num_local_experts", f.Experts, f.TopK))
}

func (f *graniteMoE) loadBlock(p nn.Params, l layer) *decoder.Block {
	return f.scaledBlock(p, l, f.loadMixture(p, f.Experts, f.TopK, f.Intermediate))
}

// graniteMoEShared may add an expert that every token takes.
type graniteMoEShared struct {
	graniteMoE
	SharedWidth int `json:"shared_intermediate_size"`
}

func (f *graniteMoEShared) prepare() error {
	if f.SharedWidth == 0 {
		return f.graniteMoE.prepare()
	}
	return cmp.Or(f.graniteMoE.prepare(), settings.Size("shared_intermediate_size", f.SharedWidth, settings.MaxWidth))
}

func (f *graniteMoEShared) loadBlock(p nn.Params, l layer) *decoder.Block {
	mixture := f.loadMixture(p, f.Experts, f.TopK, f.Intermediate)
	if f.SharedWidth > 0 {
		parts := []part{{"gate_proj", f.SharedWidth}, {"up_proj", f.SharedWidth}}
		gateUp := loadProjections(p.Sub("shared_mlp"), f.Hidden, "input_linear", parts)
		down := nn.LoadLinear(p.Sub("shared_mlp.output_linear"), f.SharedWidth, f.Hidden)
		mixture.Shared = &nn.GatedMLP{Gate: gateUp[0], Up: gateUp[1], Down: down, Activation: f.activation}
	}
	return f.scaledBlock(p, l, mixture)
}
