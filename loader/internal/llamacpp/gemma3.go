package llamacpp

import (
	"cmp"
	"math"
	"strings"

	"github.com/wick/wick/loader/internal/gguf"
)

var gemma3Weights = qwen3Weights.withLayer(sandwichNorms)

func init() {
	register(&architecture{
		name: "gemma3", modelType: "gemma3_text", class: "Gemma3ForCausalLM",
		weights:  gemma3Weights,
		relayout: shiftNorms, read: readGemma3, repair: repairGemma3,
		sources: map[string]source{"gemma3_text": gemma3Defaults, "gemma3": besideVision(true, gemma3Half)},
		write:   writeGemma3,
	})
}

// gemma3Largest is the depth of the 27B model.
const gemma3Largest = 62

func readGemma3(m *Model, config object, f *gguf.Fields, s shape) error {
	err := m.readDecoder(config, f, s)
	config["query_pre_attn_scalar"] = gemmaScalar(s, gemma3Largest)
	config["layer_types"] = layerTypes(f, s, readWindow(config, f))
	config["rope_parameters"] = object{
		fullLayer:    config["rope_parameters"],
		slidingLayer: object{"rope_type": "default", "rope_theta": f.Float("rope.freq_base_swa", 10000)},
	}
	for _, key := range []string{logitCapKey, scoreCapKey} {
		if limit := f.Float(key, 0); limit != 0 {
			config[key] = limit
		}
	}
	return err
}

func gemma3Defaults(fields rawObject) (settings, error) {
	c, err := gemma2Defaults(fields)
	c.Context, c.Theta = 131072, 1e6
	return c, err
}

func gemma3Half(fields rawObject) (settings, error) {
	delete(fields, logitCapKey) // transformers does not apply it beside a vision tower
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
		e.set(logitCapKey, own.LogitCap)
	}
	assumed := gemmaScalar(e.config.shape, gemma3Largest)
	for name, a := range e.Arrays { // Another scalar than llama.cpp assumes goes into the norm of the queries.
		if strings.HasSuffix(name, "attn_q_norm.weight") {
			e.Arrays[name] = affine(a, float32(math.Sqrt(assumed/own.QueryScalar)), 0)
		}
	}
	return cmp.Or(err, e.writeDecoder(slidingRoPE))
}
