package llamacpp

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/loader/internal/array"
	"github.com/wick/wick/loader/internal/gguf"
)

var llamaWeights = layout{
	top: modules{
		"token_embd":  {"model.embed_tokens", roleEmbedding},
		"output_norm": {"model.norm", roleNorm},
		"output":      {"lm_head", roleHead},
	},
	layers: "model.layers.",
	layer: modules{
		"attn_norm":   {"input_layernorm", roleNorm},
		"attn_q":      {"self_attn.q_proj", roleProjection},
		"attn_k":      {"self_attn.k_proj", roleProjection},
		"attn_v":      {"self_attn.v_proj", roleValue},
		"attn_output": {"self_attn.o_proj", roleProjection},
		"ffn_norm":    {"post_attention_layernorm", roleNorm},
		"ffn_gate":    {"mlp.gate_proj", roleProjection},
		"ffn_up":      {"mlp.up_proj", roleProjection},
		"ffn_down":    {"mlp.down_proj", roleDown},
	},
}

// In GGUF, Mistral is Llama with a sliding window.
func init() {
	register(&architecture{
		name: "llama", modelType: "llama", class: "LlamaForCausalLM",
		weights: llamaWeights.withExperts(), relayout: permuteHeads, obeys: expertKeys,
		read: readLlama, repair: repairLlama3,
		sources: map[string]source{
			"llama": llamaDefaults, "mistral": mistralDefaults, "ministral": mistralDefaults, "mixtral": mixtralDefaults,
			"idefics3": besideVision(false, llamaDefaults), "smolvlm": besideVision(false, llamaDefaults),
		},
		write: writeLlama,
	})
}

func readLlama(m *Model, config object, f *gguf.Fields, s shape) error {
	err := m.readDecoder(config, f, s)
	window := readWindow(config, f)
	if window > 0 {
		config["model_type"], config["architectures"] = "mistral", []string{"MistralForCausalLM"}
	}
	if hasExperts(f) {
		readMixtral(config, f)
	}
	if f.Has(patternKey) {
		config["layer_types"] = layerTypes(f, s, window)
	}
	return err
}

func llamaDefaults(rawObject) (settings, error) {
	return decoderDefaults(shape{Hidden: 4096, Intermediate: 11008, Layers: 32, Heads: 32, Context: 2048}), nil
}

func mistralDefaults(rawObject) (settings, error) {
	c := decoderDefaults(shape{Hidden: 4096, Intermediate: 14336, Layers: 32, Heads: 32, KVHeads: 8, Context: 131072})
	c.Window = new(4096)
	return c, nil
}

func writeLlama(e *exporter) error {
	if e.config.ModelType != "llama" {
		e.writeWindow(nil)
	}
	if e.config.ModelType == "mixtral" {
		if err := writeMixtral(e); err != nil {
			return err
		}
	}
	return e.writeDecoder(llama3RoPE | longRoPE)
}

var queryOrKey = regexp.MustCompile(`\.attn_[qk]\.(weight|bias)$`)

// permuteHeads reorders the queries and keys. In Llama files RoPE turns neighbouring elements of a head together,
// where transformers pairs the head's two halves.
func permuteHeads(name string, a array.Array, headDim int, toGGUF bool) (array.Array, error) {
	if !queryOrKey.MatchString(name) {
		return a, nil
	}
	if len(a.Shape) == 0 || len(a.Shape) > 2 || headDim <= 0 || headDim%2 != 0 || a.Shape[0]%headDim != 0 {
		return a, fmt.Errorf("%s has shape %v, which does not make heads of size %d", name, a.Shape, headDim)
	}
	half := headDim / 2
	from := func(i int) int {
		head, j := i-i%headDim, i%headDim
		if toGGUF {
			return head + j%2*half + j/2
		}
		return head + j%half*2 + j/half
	}
	if len(a.Shape) == 2 {
		return a.Reorder(from), nil
	}
	return a.Edit(dtype.F32, func(_ int, bias []float32) {
		stored := append([]float32(nil), bias...)
		for i := range bias {
			bias[i] = stored[from(i)]
		}
	}), nil
}

// repairLlama3 names the pre-tokenizer of Llama 3's vocabulary, and ends its text where a turn ends.
func repairLlama3(m *Model) {
	const startHeader, endOfText, endOfTurn = 128006, 128001, 128009
	f := m.fields(tokenizerPrefix)
	tokens, template := gguf.Get(f, "tokens", []string(nil)), gguf.Get(m.fields(""), templateKey, "")
	pre := gguf.Get(f, "pre", "")
	if pre != "" && pre != "default" || len(tokens) <= endOfTurn || tokens[endOfTurn] != "<|eot_id|>" {
		return
	}
	const header = "<|start_header_id|>"
	inTemplate := strings.Contains(template, header) || strings.Contains(template, "<|eot_id|>")
	if tokens[startHeader] != header && !inTemplate {
		return
	}
	m.Metadata[tokenizerPrefix+"pre"] = "llama-bpe"
	if f.Int("eos_token_id", endOfText) == endOfText {
		m.Metadata[tokenizerPrefix+"eos_token_id"] = uint32(endOfTurn)
	}
}
