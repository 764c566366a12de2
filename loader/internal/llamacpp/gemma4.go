package llamacpp

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/wick/wick/loader/internal/gguf"
)

func init() {
	weights := gemma3Weights.withLayer(expertModules("experts")).withLayer(modules{
		"inp_gate":        {"per_layer_input_gate", roleProjection},
		"proj":            {"per_layer_projection", roleProjection},
		"post_norm":       {"post_per_layer_input_norm", roleNorm},
		"ffn_gate_inp":    {"router.proj", roleRouter},
		"pre_ffw_norm_2":  {"pre_feedforward_layernorm_2", roleNorm},
		"post_ffw_norm_1": {"post_feedforward_layernorm_1", roleNorm},
		"post_ffw_norm_2": {"post_feedforward_layernorm_2", roleNorm},
	}).withParameters(modules{
		"layer_output_scale.weight": {"layer_scalar", roleOther},
		"ffn_gate_inp.scale":        {"router.scale", roleOther},
		"ffn_down_exps.scale":       {"router.per_expert_scale", roleOther},
	})
	weights.top = maps.Clone(weights.top)
	maps.Copy(weights.top, modules{
		"per_layer_token_embd": {"model.embed_tokens_per_layer", roleEmbedding},
		"per_layer_model_proj": {"model.per_layer_model_projection", roleOther}, // llama.cpp never quantises it
		"per_layer_proj_norm":  {"model.per_layer_projection_norm", roleNorm},
	})
	register(&architecture{
		name: "gemma4", modelType: "gemma4_text", class: "Gemma4ForCausalLM", weights: weights,
		obeys: append([]string{
			"feed_forward_length", kvHeadsKey, slidingHeadKey, slidingValueKey, slidingRotationKey, "per_layer_config",
		}, expertKeys...),
		read: readGemma4, repair: repairGemma4, ownTokenizerModel: true,
		sources: map[string]source{
			"gemma4_text": gemma4Defaults, "gemma4": besideVision(true, gemma4Defaults),
			"gemma4_unified_text": gemma4UnifiedDefaults, "gemma4_unified": besideVision(true, gemma4UnifiedDefaults),
		},
		write: writeGemma4,
	})
}

const (
	kvHeadsKey         = "attention.head_count_kv"
	slidingHeadKey     = "attention.key_length_swa"
	slidingValueKey    = "attention.value_length_swa"
	slidingRotationKey = "rope.dimension_count_swa"
	sharingLayersKey   = "attention.shared_kv_layers"
	inputWidthKey      = "embedding_length_per_layer_input"
	inputTableName     = "per_layer_token_embd.weight"
)

// readGemma4 leaves the proportional RoPE of the full layers as the file has it: a huge divisor for each pair that
// does not turn.
func readGemma4(m *Model, config object, f *gguf.Fields, s shape) error {
	if err := m.readDecoder(config, f, s); err != nil || f.Err != nil {
		return err
	}
	types, sharing := layerTypes(f, s, readWindow(config, f)), f.Int(sharingLayersKey, 0)
	if len(types) > 0 && types[len(types)-1] == slidingLayer {
		f.Refuse(patternKey, "a window in the last layer")
	}
	maps.Copy(config, object{
		"layer_types": types, "num_kv_shared_layers": sharing, "pad_token_id": 0,
		"hidden_size_per_layer_input": f.Int(inputWidthKey, 0), "vocab_size_per_layer_input": m.height(inputTableName),
		"rope_parameters": object{
			fullLayer:    config["rope_parameters"],
			slidingLayer: object{"rope_type": "default", "rope_theta": f.Float("rope.freq_base_swa", 10000)},
		},
	})
	if f.Int(inputWidthKey, 0) == 0 { // The file does not say. Of the published models, those without that input do so.
		config["use_bidirectional_attention"] = "vision"
	}
	if limit := f.Float(logitCapKey, 0); limit != 0 {
		config[logitCapKey] = limit
	}
	if m.has("blk.0.ffn_gate_inp.weight") {
		maps.Copy(config, object{
			"enable_moe_block": true, "num_experts": f.Size("expert_count"), "top_k_experts": f.Size("expert_used_count"),
			"moe_intermediate_size": m.expertWidth(),
		})
	}
	m.readGemma4Heads(config, f, s, types)
	readGemma4Widths(config, f, s.Layers, sharing)
	return nil
}

// expertWidth asks the weights, since Ollama's converter may leave out the key.
func (m *Model) expertWidth() int {
	if down := m.Arrays["blk.0.ffn_down_exps.weight"]; len(down.Shape) == 3 {
		return down.Shape[2]
	}
	return 0
}

func (m *Model) readGemma4Heads(config object, f *gguf.Fields, s shape, types []string) {
	headDim := f.Size(slidingHeadKey)
	for _, key := range []string{slidingValueKey, slidingRotationKey} {
		if f.Int(key, headDim) != headDim {
			f.Refuse(key, "another size than that of the keys")
		}
	}
	kvHeads, byLayer := layerSizes(f, kvHeadsKey, s.Layers), object{}
	for i, kind := range types {
		if kind == fullLayer {
			byLayer[strconv.Itoa(i)] = object{"head_dim": s.HeadDim, "num_key_value_heads": kvHeads[i]}
		} else if kvHeads[i] != s.KVHeads {
			byLayer[strconv.Itoa(i)] = object{"num_key_value_heads": kvHeads[i]}
		}
	}
	config["head_dim"], config["per_layer_config"] = headDim, byLayer
	config["attention_k_eq_v"] = !m.has(fmt.Sprintf("blk.%d.attn_v.weight", slices.Index(types, fullLayer)))
}

func readGemma4Widths(config object, f *gguf.Fields, layers, sharing int) {
	widths := layerSizes(f, "feed_forward_length", layers)
	double := widths[0] != widths[layers-1]
	if !slices.Equal(widths, gemma4Widths(widths[0], layers, sharing, double)) {
		f.Refuse("feed_forward_length", "layers of different sizes")
	}
	config["intermediate_size"], config["use_double_wide_mlp"] = widths[0], double
}

// gemma4Widths returns the width of each layer's MLP.
func gemma4Widths(width, layers, sharing int, double bool) []int {
	widths := slices.Repeat([]int{width}, layers)
	for i := range widths {
		if double && i >= layers-sharing {
			widths[i] *= 2
		}
	}
	return widths
}

// repairGemma4 mends the files of Ollama's converter.
func repairGemma4(m *Model) {
	m.dropTowers()
	if m.Metadata[tokenizerPrefix+"model"] == "llama" && m.Metadata[tokenizerPrefix+"merges"] != nil {
		m.Metadata[tokenizerPrefix+"model"] = "gemma4"
	}
	for _, name := range slices.Collect(maps.Keys(m.Arrays)) {
		if layer, ok := strings.CutSuffix(name, ".ffn_gate_inp.per_expert_scale"); ok {
			m.Arrays[layer+".ffn_down_exps.scale"] = m.Arrays[name]
			delete(m.Arrays, name)
		}
	}
}
