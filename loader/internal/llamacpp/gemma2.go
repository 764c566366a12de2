package llamacpp

import (
	"maps"
	"strings"

	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/loader/internal/array"
	"github.com/wick/wick/loader/internal/gguf"
)

// sandwichNorms are those that differ from Llama's when each branch lies between two.
var sandwichNorms = modules{
	"post_attention_norm": {"post_attention_layernorm", roleNorm},
	"ffn_norm":            {"pre_feedforward_layernorm", roleNorm},
	"post_ffw_norm":       {"post_feedforward_layernorm", roleNorm},
}

func init() {
	register(&architecture{
		name: "gemma2", modelType: "gemma2", class: "Gemma2ForCausalLM",
		weights: llamaWeights.withLayer(sandwichNorms), relayout: shiftNorms, obeys: []string{scoreCapKey},
		read: readGemma2, sources: map[string]source{"gemma2": gemma2Defaults}, write: writeGemma2,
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

// These keys are the same in GGUF and in config.json.
const (
	scoreCapKey = "attn_logit_softcapping"
	logitCapKey = "final_logit_softcapping"
)

// gemmaScalar is the query_pre_attn_scalar that llama.cpp assumes, since GGUF has no key for it. Only the largest model
// of a generation, which it knows by its depth, differs from the size of a head.
func gemmaScalar(s shape, largest int) float64 {
	if s.Layers == largest {
		return float64(s.Hidden / s.Heads)
	}
	return float64(s.HeadDim)
}

// gemma2Largest is the depth of the 27B model.
const gemma2Largest = 46

func readGemma2(m *Model, config object, f *gguf.Fields, s shape) error {
	err := m.readDecoder(config, f, s)
	window := f.Int(windowKey, 4096)
	maps.Copy(config, object{
		"sliding_window": window, "layer_types": layerTypesEvery(2, f, s, window),
		"query_pre_attn_scalar": gemmaScalar(s, gemma2Largest),
		scoreCapKey:             f.Float(scoreCapKey, 50), logitCapKey: f.Float(logitCapKey, 30),
	})
	if theta := f.Float("rope.freq_base", 10000); f.Float("rope.freq_base_swa", theta) != theta {
		f.Refuse("rope.freq_base_swa", "another rotation in sliding layers")
	}
	return err
}

func gemma2Defaults(fields rawObject) (settings, error) {
	fields["hidden_act"] = fields["hidden_activation"]
	c := decoderDefaults(shape{
		Hidden: 2304, Intermediate: 9216, Layers: 26, Heads: 8, KVHeads: 4, HeadDim: 256, Context: 8192,
	})
	c.Activation, c.Tied, c.Window = "gelu_pytorch_tanh", true, new(4096)
	return c, nil
}

func writeGemma2(e *exporter) error {
	own := struct {
		QueryScalar float64  `json:"query_pre_attn_scalar"`
		ScoreCap    *float64 `json:"attn_logit_softcapping"`
		LogitCap    *float64 `json:"final_logit_softcapping"`
	}{256, new(50.0), new(30.0)}
	switch err := e.decode(&own); {
	case err != nil:
		return err
	case own.QueryScalar != gemmaScalar(e.config.shape, gemma2Largest):
		return cannotExpress("this query_pre_attn_scalar")
	case own.ScoreCap == nil || own.LogitCap == nil:
		return cannotExpress("the lack of " + scoreCapKey + " or " + logitCapKey)
	case !e.config.Tied:
		return cannotExpress("a head without tie_word_embeddings")
	}
	delete(e.Arrays, headName)
	e.set(scoreCapKey, *own.ScoreCap)
	e.set(logitCapKey, *own.LogitCap)
	e.set(windowKey, 0)
	e.writeWindow(func(layer int) bool { return layer%2 == 0 })
	return e.writeDecoder(0)
}
