// Package llamacpp translates between llama.cpp's conventions and those of transformers: the names and layouts of
// weights, the metadata that stands for config.json and the tokenizer, and the mixes of quantised types.
package llamacpp

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/wick/wick/loader/internal/gguf"
)

// An architecture is a value of general.architecture.
type architecture struct {
	name      string
	modelType string // in config.json
	class     string // of transformers

	top    names  // the weights outside the layers
	layers string // what comes before a layer's number in transformers; in GGUF it is "blk."
	layer  names
}

// names maps GGUF's name for a module to transformers'. Both add ".weight" or ".bias".
type names map[string]string

func (n names) with(more names) names {
	all := maps.Clone(n)
	maps.Copy(all, more)
	return all
}

const (
	embeddingName = "token_embd.weight"
	headName      = "output.weight"
)

var (
	llamaTop = names{"token_embd": "model.embed_tokens", "output_norm": "model.norm", "output": "lm_head"}

	decoderLayer = names{
		"attn_q": "self_attn.q_proj", "attn_k": "self_attn.k_proj", "attn_v": "self_attn.v_proj",
		"attn_norm": "input_layernorm", "attn_output": "self_attn.o_proj",
		"ffn_norm": "post_attention_layernorm", "ffn_down": "mlp.down_proj",
	}
	phi3Layer   = decoderLayer.with(names{"attn_qkv": "self_attn.qkv_proj", "ffn_up": "mlp.gate_up_proj"})
	llamaLayer  = decoderLayer.with(names{"ffn_gate": "mlp.gate_proj", "ffn_up": "mlp.up_proj"})
	qwen3Layer  = llamaLayer.with(names{"attn_q_norm": "self_attn.q_norm", "attn_k_norm": "self_attn.k_norm"})
	gemma3Layer = qwen3Layer.with(names{
		"post_attention_norm": "post_attention_layernorm",
		"ffn_norm":            "pre_feedforward_layernorm", "post_ffw_norm": "post_feedforward_layernorm",
	})
)

var architectures = []*architecture{
	{"llama", "llama", "LlamaForCausalLM", llamaTop, "model.layers.", llamaLayer}, // Mistral too
	{"qwen2", "qwen2", "Qwen2ForCausalLM", llamaTop, "model.layers.", llamaLayer},
	{"qwen3", "qwen3", "Qwen3ForCausalLM", llamaTop, "model.layers.", qwen3Layer},
	{"gemma3", "gemma3_text", "Gemma3ForCausalLM", llamaTop, "model.layers.", gemma3Layer},
	{"phi3", "phi3", "Phi3ForCausalLM", llamaTop, "model.layers.", phi3Layer},
	{
		"gpt2", "gpt2", "GPT2LMHeadModel",
		names{"token_embd": "transformer.wte", "position_embd": "transformer.wpe", "output_norm": "transformer.ln_f", "output": "lm_head"},
		"transformer.h.",
		names{
			"attn_norm": "ln_1", "attn_qkv": "attn.c_attn", "attn_output": "attn.c_proj",
			"ffn_norm": "ln_2", "ffn_up": "mlp.c_fc", "ffn_down": "mlp.c_proj",
		},
	},
	{
		"bert", "bert", "BertModel", // RoBERTa too, whose files drop the position offset that sets it apart
		names{
			"token_embd": "bert.embeddings.word_embeddings", "position_embd": "bert.embeddings.position_embeddings",
			"token_types": "bert.embeddings.token_type_embeddings", "token_embd_norm": "bert.embeddings.LayerNorm",
			"cls": "bert.pooler.dense", "cls.output": "classifier",
		},
		"bert.encoder.layer.",
		names{
			"attn_q": "attention.self.query", "attn_k": "attention.self.key", "attn_v": "attention.self.value",
			"attn_output": "attention.output.dense", "attn_output_norm": "attention.output.LayerNorm",
			"ffn_up": "intermediate.dense", "ffn_down": "output.dense", "layer_output_norm": "output.LayerNorm",
		},
	},
}

func findArchitecture(name string) (*architecture, error) {
	var known []string
	for _, a := range architectures {
		if a.name == name {
			return a, nil
		}
		known = append(known, a.name)
	}
	return nil, gguf.Unsupported("the architecture %.40q is not supported in GGUF; those that are: %s",
		name, strings.Join(known, ", "))
}

var (
	ggufName = regexp.MustCompile(`^(?:blk\.(\d+)\.)?(.+)\.(weight|bias)$`)
	// Checkpoints differ in what they put before the names.
	modelPrefix  = regexp.MustCompile(`^((language_model|model|transformer|bert)\.)*`)
	ordinaryName = regexp.MustCompile(`^(?:(?:layers|h|encoder\.layer)\.(\d+)\.)?(.+)\.(weight|weight_t|bias|gamma|beta)$`)
)

// toTransformers translates a GGUF name.
func (a *architecture) toTransformers(name string) (string, bool) {
	match := ggufName.FindStringSubmatch(name)
	if match == nil {
		return "", false
	}
	layer, module, kind := match[1], match[2], match[3]
	if layer == "" {
		return a.top[module] + "." + kind, a.top[module] != ""
	}
	name = a.layers + layer + "." + a.layer[module] + "." + kind
	if conv1D.MatchString(name) {
		name += transposedSuffix
	}
	return name, a.layer[module] != ""
}

// toGGUF translates a transformers name.
func (a *architecture) toGGUF(name string) (string, bool) {
	bare := func(name string) string { return modelPrefix.ReplaceAllString(name, "") }
	match := ordinaryName.FindStringSubmatch(bare(name))
	if match == nil {
		return "", false
	}
	table, prefix, suffix := a.top, "", ".weight"
	if match[1] != "" {
		table, prefix = a.layer, "blk."+match[1]+"."
	}
	if slices.Contains([]string{"bias", "beta"}, match[3]) {
		suffix = ".bias"
	}
	for module, known := range table {
		if bare(known) == match[2] {
			return prefix + module + suffix, true
		}
	}
	return "", false
}
