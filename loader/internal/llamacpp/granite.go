package llamacpp

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/wick/wick/loader/internal/gguf"
)

const (
	sharedWidthKey = "expert_shared_feed_forward_length"
	// fusedShared is not in any file: transformers fuses the shared expert's gate and up, and llama.cpp does not.
	fusedShared = "ffn_gate_up_shexp"
)

var graniteWeights = llamaWeights.withExperts().withLayer(modules{
	fusedShared:      {"shared_mlp.input_linear", roleProjection},
	"ffn_gate_shexp": {"shared_mlp.gate_proj", roleProjection},
	"ffn_up_shexp":   {"shared_mlp.up_proj", roleProjection},
	"ffn_down_shexp": {"shared_mlp.output_linear", roleDown},
})

// llama.cpp reads the two architectures alike, with experts or without.
func init() {
	for name, sources := range map[string]map[string]source{
		"granite":    {"granite": llamaDefaults},
		"granitemoe": {"granitemoe": llamaDefaults, "granitemoeshared": llamaDefaults},
	} {
		register(&architecture{
			name: name, modelType: "granite", class: "GraniteForCausalLM",
			weights: graniteWeights, relayout: permuteHeads, obeys: append([]string{"attention.scale"}, expertKeys...),
			read: readGranite, sources: sources, write: writeGranite,
		})
	}
}

func readGranite(m *Model, config object, f *gguf.Fields, s shape) error {
	maps.Copy(config, object{ // To llama.cpp a factor of zero is one that is not set.
		"embedding_multiplier": cmp.Or(f.Float("embedding_scale", 0), 1),
		"attention_multiplier": cmp.Or(f.Float("attention.scale", 0), float32(1/math.Sqrt(float64(s.HeadDim)))),
		"residual_multiplier":  cmp.Or(f.Float("residual_scale", 0), 1),
		"logits_scaling":       f.Float("logit_scale", 1),
	})
	if !gguf.Get(f, scalingKey+"finetuned", true) { // which Granite's files use as a switch
		f.Refuse(scalingKey+"finetuned", "attention without RoPE")
	}
	if hasExperts(f) {
		readExperts(config, f, "num_local_experts")
		config["model_type"], config["architectures"] = "granitemoe", []string{"GraniteMoeForCausalLM"}
		if width := f.Int(sharedWidthKey, 0); width != 0 {
			config["model_type"], config["architectures"] = "granitemoeshared", []string{"GraniteMoeSharedForCausalLM"}
			config["shared_intermediate_size"] = width
		}
	}
	return m.readDecoder(config, f, s)
}

func writeGranite(e *exporter) error {
	own := struct {
		Embedding   float64 `json:"embedding_multiplier"`
		Attention   float64 `json:"attention_multiplier"`
		Residual    float64 `json:"residual_multiplier"`
		Logits      float64 `json:"logits_scaling"`
		Experts     int     `json:"num_local_experts"`
		TopK        int     `json:"num_experts_per_tok"`
		SharedWidth int     `json:"shared_intermediate_size"`
	}{Embedding: 1, Attention: 1, Residual: 1, Logits: 1, Experts: 8, TopK: 2}
	if err := e.decode(&own); err != nil {
		return err
	}
	if min(own.Embedding, own.Attention, own.Residual, own.Logits) <= 0 {
		return cannotExpress("a multiplier or logits_scaling that is not positive")
	}
	e.set("embedding_scale", own.Embedding)
	e.set("attention.scale", own.Attention)
	e.set("residual_scale", own.Residual)
	e.set("logit_scale", own.Logits)
	if e.config.ModelType != "granite" {
		e.writeExperts(own.Experts, own.TopK)
	}
	if e.config.ModelType != "granitemoeshared" {
		own.SharedWidth = 0
	}
	return cmp.Or(e.writeSharedExpert(own.SharedWidth), e.writeDecoder(llama3RoPE|longRoPE))
}

// writeSharedExpert takes its gate and up apart or, if it has no width, drops its weights as transformers does.
func (e *exporter) writeSharedExpert(width int) error {
	if width > 0 {
		e.set(sharedWidthKey, width)
	}
	for _, name := range slices.Sorted(maps.Keys(e.Arrays)) {
		a := e.Arrays[name]
		block, fused := strings.CutSuffix(name, fusedShared+".weight")
		switch {
		case width <= 0 && strings.Contains(name, "_shexp."):
			delete(e.Arrays, name)
		case fused && (!a.IsMatrix() || a.Shape[0] != 2*width):
			return cannotExpress("a shared expert whose weights do not match shared_intermediate_size")
		case fused:
			delete(e.Arrays, name)
			e.Arrays[block+"ffn_gate_shexp.weight"] = a.Band(0, width)
			e.Arrays[block+"ffn_up_shexp.weight"] = a.Band(width, width)
		}
	}
	return nil
}
