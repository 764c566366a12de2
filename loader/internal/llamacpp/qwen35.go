package llamacpp

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/loader/internal/array"
	"github.com/wick/wick/loader/internal/gguf"
)

const (
	linearLayer  = "linear_attention"
	recurrentKey = "attention.recurrent_layers"
	sectionsKey  = "rope.dimension_sections"
	nextTokenKey = "nextn_predict_layers" // how many of the last blocks only guess further tokens
)

func init() {
	register(qwen35("qwen35", "qwen3_5", "Qwen3_5ForCausalLM", qwen35Weights(), qwen35Defaults))
}

// qwen35 returns what the dense architecture shares with the mixture of experts.
func qwen35(name, modelType, class string, weights layout, defaults source) *architecture {
	return &architecture{
		name: name, modelType: modelType + "_text", class: class, weights: weights, obeys: []string{nextTokenKey},
		relayout: relayoutQwen35, rearrange: rearrangeQwen35, read: readQwen35, repair: repairQwen35,
		sources: map[string]source{modelType + "_text": defaults, modelType: besideVision(false, defaults)},
		write:   writeQwen35,
	}
}

func qwen35Weights() layout {
	l := qwen3Weights.withLayer(modules{"post_attention_norm": {"post_attention_layernorm", roleNorm}})
	delete(l.layer, "ffn_norm")
	return l.withDeltaNet("", "linear_attn.").withDeltaNet(tiledPrefix, "linear_attn_tiled.")
}

func relayoutQwen35(name string, a array.Array, _ int, toGGUF bool) (array.Array, error) {
	switch {
	case !a.IsReal(), strings.HasSuffix(name, "ssm_norm.weight"):
		return a, nil
	case strings.HasSuffix(name, "ssm_conv1d.weight"):
		return relayoutKernel(a, toGGUF), nil
	case strings.HasSuffix(name, "ssm_a"):
		return relayoutDecay(a, toGGUF), nil
	case strings.HasSuffix(name, "ffn_gate_inp_shexp.weight") && len(a.Shape) == 1 && !toGGUF:
		return a.Reshape(1, a.Shape[0]), nil
	}
	return shiftNorms(name, a, 0, toGGUF)
}

// relayoutDecay converts between A_log and -exp(A_log), which GGUF stores.
func relayoutDecay(a array.Array, toGGUF bool) array.Array {
	return a.Edit(dtype.F32, func(_ int, values []float32) {
		for i, x := range values {
			if toGGUF {
				values[i] = float32(-math.Exp(float64(x)))
			} else {
				values[i] = float32(math.Log(float64(-x)))
			}
		}
	})
}

func rearrangeQwen35(m *Model, f *gguf.Fields, toGGUF bool) error {
	if toGGUF {
		return m.tileValueHeads(readDeltaHeads(f))
	}
	layers := trunkLayers(f)
	maps.DeleteFunc(m.Arrays, func(name string, _ array.Array) bool {
		match := inLayer.FindStringSubmatch(name)
		if match == nil {
			return false
		}
		layer, _ := strconv.Atoi(match[1])
		return layer >= layers && layer < f.Size("block_count")
	})
	m.markTiled(readDeltaHeads(f))
	return nil
}

// trunkLayers returns the number of blocks that the next token depends on.
func trunkLayers(f *gguf.Fields) int {
	all := min(f.Size("block_count"), maxLayers)
	extra := f.Int(nextTokenKey, 0)
	if extra < 0 || extra >= all {
		f.Fail(nextTokenKey, "is not less than block_count")
		return all
	}
	return all - extra
}

func readQwen35(m *Model, config object, f *gguf.Fields, s shape) error {
	s.Layers = trunkLayers(f)
	err, h := m.readDecoder(config, f, s), readDeltaHeads(f)
	maps.Copy(config, object{
		"layer_types": readLinearLayers(f, s.Layers), "linear_conv_kernel_dim": f.Size("ssm.conv_kernel"),
		"linear_num_key_heads": h.KeyHeads, "linear_key_head_dim": h.KeyDim,
		"linear_num_value_heads": h.ValueHeads, "linear_value_head_dim": h.ValueDim,
		"partial_rotary_factor": 1, // unless rope_parameters has another
	})
	if sections := f.Ints(sectionsKey); len(sections) >= 3 && err == nil {
		config["rope_parameters"].(object)["mrope_section"] = sections[:3]
	}
	return err
}

func readLinearLayers(f *gguf.Fields, layers int) []string {
	recurrent, listed := f.Metadata[f.Prefix+recurrentKey].([]bool)
	if f.Has(recurrentKey) && len(recurrent) < layers {
		f.Fail(recurrentKey, "does not have a flag for each layer")
		return nil
	}
	period := f.Int("full_attention_interval", 4)
	if period < 1 {
		f.Fail("full_attention_interval", "must be positive")
		return nil
	}
	types := slices.Repeat([]string{fullLayer}, layers)
	for i := range types {
		if listed && recurrent[i] || !listed && (i+1)%period != 0 {
			types[i] = linearLayer
		}
	}
	return types
}

func qwen35Defaults(rawObject) (settings, error) {
	c := decoderDefaults(shape{
		Hidden: 4096, Intermediate: 12288, Layers: 32, Heads: 16, KVHeads: 4, HeadDim: 256, Context: 32768,
	})
	c.Partial = 0.25
	return c, nil
}

func writeQwen35(e *exporter) error {
	own := struct {
		deltaHeads
		Kernel         int    `json:"linear_conv_kernel_dim"`
		FullLayerEvery int    `json:"full_attention_interval"`
		OutputGate     string `json:"output_gate_type"`
	}{deltaHeads{KeyHeads: 16, KeyDim: 128, ValueHeads: 32, ValueDim: 128}, 4, 4, "swish"}
	err, c := e.decode(&own), &e.config
	switch {
	case err != nil:
		return err
	case own.KeyDim != own.ValueDim:
		return cannotExpress("a linear_value_head_dim other than linear_key_head_dim")
	case own.OutputGate != "swish" && own.OutputGate != "silu":
		return cannotExpress("output_gate_type")
	case c.AttentionBias:
		return cannotExpress("attention_bias")
	}
	own.write(e)
	e.set("ssm.conv_kernel", own.Kernel)
	e.set("full_attention_interval", own.FullLayerEvery)
	sections := c.rope().Sections
	if sections == nil {
		sections = []int{11, 11, 10}
	}
	e.set(sectionsKey, slices.Concat(sections, make([]int, 4))[:4])
	c.MLPBias = false // whatever the config says
	if c.LayerTypes != nil {
		var recurrent []bool
		recurrent, err = c.recurrentLayers(linearLayer)
		e.set(recurrentKey, recurrent)
	}
	return cmp.Or(err, e.writeDecoder(partialRoPE))
}
