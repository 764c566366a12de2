package llamacpp

import (
	"cmp"
	"math"
	"strings"

	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/loader/internal/array"
	"github.com/wick/wick/loader/internal/gguf"
)

func init() {
	register(&architecture{
		name: "gemma3", modelType: "gemma3_text", class: "Gemma3ForCausalLM",
		weights: qwen3Weights.withLayer(modules{
			"post_attention_norm": {"post_attention_layernorm", roleNorm},
			"ffn_norm":            {"pre_feedforward_layernorm", roleNorm},
			"post_ffw_norm":       {"post_feedforward_layernorm", roleNorm},
		}),
		relayout: shiftNorms, read: readGemma3, repair: repairGemma3,
		sources: map[string]source{"gemma3_text": gemma3Defaults, "gemma3": besideVision(true, gemma3Half)},
		write:   writeGemma3,
	})
}

// shiftNorms converts the gains of the norms. Gemma multiplies by 1 + weight, and GGUF stores that sum.
func shiftNorms(name string, a array.Array, _ int, toGGUF bool) (array.Array, error) {
	switch {
	case !strings.HasSuffix(name, "norm.weight"):
		return a, nil
	case toGGUF:
		return affine(a, 1, 1), nil
	}
	return affine(a, 1, -1), nil
}

func affine(a array.Array, scale, shift float32) array.Array {
	return a.Edit(dtype.F32, func(_ int, values []float32) {
		for i, x := range values {
			values[i] = x*scale + shift
		}
	})
}

// gemmaScalar is the query_pre_attn_scalar that llama.cpp assumes, since GGUF has no key for it. Only the 27B model,
// which it knows by its depth, differs from the size of a head.
func gemmaScalar(s shape) float64 {
	if s.Layers == 62 {
		return float64(s.Hidden / s.Heads)
	}
	return float64(s.HeadDim)
}

func readGemma3(m *Model, config object, f *gguf.Fields, s shape) error {
	err := m.readDecoder(config, f, s)
	config["query_pre_attn_scalar"], config["layer_types"] = gemmaScalar(s), layerTypes(f, s, readWindow(config, f))
	config["rope_parameters"] = object{
		fullLayer:    config["rope_parameters"],
		slidingLayer: object{"rope_type": "default", "rope_theta": f.Float("rope.freq_base_swa", 10000)},
	}
	for _, key := range []string{"final_logit_softcapping", "attn_logit_softcapping"} {
		if limit := f.Float(key, 0); limit != 0 {
			config[key] = limit
		}
	}
	return err
}

func gemma3Defaults(fields rawObject) (settings, error) {
	fields["hidden_act"] = fields["hidden_activation"]
	c := decoderDefaults(shape{
		Hidden: 2304, Intermediate: 9216, Layers: 26, Heads: 8, KVHeads: 4, HeadDim: 256, Context: 131072,
	})
	c.Activation, c.Tied, c.Theta, c.Window = "gelu_pytorch_tanh", true, 1e6, new(4096)
	return c, nil
}

func gemma3Half(fields rawObject) (settings, error) {
	delete(fields, "final_logit_softcapping") // transformers does not apply it beside a vision tower
	return gemma3Defaults(fields)
}

func writeGemma3(e *exporter) error {
	own := struct {
		FullLayerEvery int     `json:"sliding_window_pattern"`
		SlidingTheta   float64 `json:"rope_local_base_freq"`
		QueryScalar    float64 `json:"query_pre_attn_scalar"`
		LogitCap       float64 `json:"final_logit_softcapping"`
	}{FullLayerEvery: 6, SlidingTheta: 1e4, QueryScalar: 256}
	err := e.decode(&own)
	e.writeWindow(func(layer int) bool { return (layer+1)%max(own.FullLayerEvery, 1) != 0 })
	sliding := cmp.Or(e.config.rope().Sliding, &ropeSettings{})
	if theta := cmp.Or(sliding.Theta, own.SlidingTheta); theta != 0 {
		e.set("rope.freq_base_swa", theta)
	}
	if own.LogitCap != 0 {
		e.set("final_logit_softcapping", own.LogitCap)
	}
	for name, a := range e.Arrays { // Another scalar than llama.cpp assumes goes into the norm of the queries.
		if strings.HasSuffix(name, "attn_q_norm.weight") {
			e.Arrays[name] = affine(a, float32(math.Sqrt(gemmaScalar(e.config.shape)/own.QueryScalar)), 0)
		}
	}
	return cmp.Or(err, e.writeDecoder(slidingRoPE))
}
