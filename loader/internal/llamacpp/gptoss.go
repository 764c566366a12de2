package llamacpp

import (
	"cmp"
	"strings"

	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/loader/internal/gguf"
)

func init() {
	weights := llamaWeights.withLayer(expertModules("mlp.experts")).withLayer(modules{
		"post_attention_norm": {"post_attention_layernorm", roleNorm},
		"ffn_gate_inp":        {"mlp.router", roleRouter},
	})
	delete(weights.layer, "ffn_norm")
	register(&architecture{
		name: "gpt-oss", modelType: "gpt_oss", class: "GptOssForCausalLM",
		weights: weights.withParameters(modules{"attn_sinks.weight": {"self_attn.sinks", roleOther}}),
		obeys:   expertKeys, read: readGPTOSS, repair: repairGPTOSS,
		sources: map[string]source{"gpt_oss": gptOSSDefaults}, write: writeGPTOSS,
	})
}

// repairGPTOSS supplies what is true of the published models, and what their files leave out.
func repairGPTOSS(m *Model) {
	m.setDefault("gpt-oss."+patternKey, uint32(2))
	m.setDefault("gpt-oss."+scalingKey+"yarn_truncate", false)
}

func readGPTOSS(m *Model, config object, f *gguf.Fields, s shape) error {
	s.Intermediate = f.Int("expert_feed_forward_length", s.Intermediate)
	config["attention_bias"] = false
	err := m.readDecoder(config, f, s)
	config["layer_types"] = layerTypes(f, s, readWindow(config, f))
	readExperts(config, f, "num_local_experts")
	if base := f.Float("rope.freq_base", 0); f.Float("rope.freq_base_swa", base) != base {
		f.Refuse("rope.freq_base_swa", "another rotation in sliding layers")
	}
	return err
}

func gptOSSDefaults(fields rawObject) (settings, error) {
	delete(fields, "hidden_act") // transformers does not read it.
	c := decoderDefaults(shape{
		Hidden: 2880, Intermediate: 2880, Layers: 36, Heads: 64, KVHeads: 8, HeadDim: 64, Context: 131072,
	})
	c.Epsilon, c.Theta, c.Window, c.AttentionBias, c.MLPBias = 1e-5, 150000, new(128), true, true
	return c, nil
}

func writeGPTOSS(e *exporter) error {
	const slope, limit = 1.702, 7 // llama.cpp has no others.
	own := struct {
		Experts int     `json:"num_local_experts"`
		TopK    int     `json:"num_experts_per_tok"`
		Slope   float64 `json:"swiglu_alpha"`
		Limit   float64 `json:"swiglu_limit"`
	}{128, 4, slope, limit}
	err := e.decode(&own)
	if own.Slope != slope || own.Limit != limit {
		return cannotExpress("another swiglu_alpha or swiglu_limit")
	}
	e.writeExperts(own.Experts, own.TopK)
	e.set("expert_feed_forward_length", e.config.Intermediate)
	e.writeWindow(func(layer int) bool { return layer%2 == 0 })
	if e.config.RoPE == nil && e.config.Scaling == nil {
		e.config.RoPE = &ropeSettings{Type: "yarn", Factor: 32, Original: 4096, Truncate: new(false)}
	}
	for name, a := range e.Arrays {
		if strings.HasSuffix(name, "_exps.bias") {
			e.Arrays[name] = a.To(dtype.F32)
		}
	}
	return cmp.Or(err, e.writeDecoder(0))
}
