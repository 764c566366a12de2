package llama

import (
	"slices"
	"strings"
	"testing"
)

func TestRefusedConfigs(t *testing.T) {
	for body, want := range map[string]string{
		`"jamba"`:                                   `model_type "jamba"`,
		`"llama", "hidden_size": "big"`:             ": hidden_size cannot be a JSON string",
		`"llama", "hidden_size": 0`:                 "hidden_size is 0",
		`"llama", "num_attention_heads": 0`:         "num_attention_heads is 0",
		`"llama", "num_hidden_layers": 99999999999`: "num_hidden_layers is 99999999999",
		`"llama", "head_dim": 4000000000`:           "head_dim",
		`"llama", "head_dim": 7`:                    "whole pairs",
		`"llama", "num_key_value_heads": 5`:         "not a multiple",
		`"llama", "hidden_act": "xielu"`:            `hidden_act "xielu"`,
		`"llama", "partial_rotary_factor": 0.5`:     "partial_rotary_factor",
		`"llama", "rope_theta": 0`:                  "rope_theta",
		`"llama", "rope_scaling": {"type": "ntk"}`:  `rope_type "ntk"`,

		`"llama", "rope_scaling": {"type": "linear"}`:                     "factor",
		`"llama", "rope_scaling": {"rope_type": "llama3", "factor": 8}`:   "low_freq_factor",
		`"llama", "rope_parameters": {"rope_type": "spiral"}`:             `rope_type "spiral"`,
		`"llama", "rope_parameters": {"rope_theta": "high"}`:              "rope_theta",
		`"phi3", "rope_scaling": {"type": "su", "short_factor": [1]}`:     "48 positive numbers",
		`"llama", "quantization_config": {"quant_method": "gptq"}`:        "quantization_config",
		`"qwen3", "max_window_layers": "all"`:                             ": max_window_layers cannot be",
		`"qwen3", "final_logit_softcapping": 30`:                          "final_logit_softcapping is not supported",
		`"mistral", "sliding_window": -1`:                                 "sliding_window is -1",
		`"qwen3", "layer_types": ["full_attention"]`:                      "layer_types names 1 layers",
		`"qwen3", "num_hidden_layers": 1, "layer_types": ["linear"]`:      `layer_types "linear"`,
		`"gemma3_text", "sliding_window": null`:                           "sliding_window is not set",
		`"gemma3_text", "attn_logit_softcapping": 50`:                     "attn_logit_softcapping",
		`"gemma3_text", "final_logit_softcapping": -3`:                    "final_logit_softcapping",
		`"gemma3_text", "use_bidirectional_attention": true`:              "use_bidirectional_attention",
		`"gemma3_text", "rope_parameters": {"full_attention": {"type":1}`: "not a JSON object",

		`"gemma2", "attn_logit_softcapping": 0`:                 "attn_logit_softcapping",
		`"smollm3", "no_rope_layers": [1]`:                      "no_rope_layers names 1 layers",
		`"smollm3", "no_rope_layer_interval": 0`:                "no_rope_layer_interval",
		`"mistral3", "text_config": {"model_type": "mistral4"}`: `"mistral4" in text_config`,
		`"llama", "per_layer_config": {"0": {"head_dim": 8}}`:   "per_layer_config",

		`"gemma4_text", "use_bidirectional_attention": "all"`:         "use_bidirectional_attention",
		`"gemma4_text", "attn_logit_softcapping": 50`:                 "attn_logit_softcapping",
		`"gemma4_text", "num_kv_shared_layers": 30`:                   "num_kv_shared_layers is 30",
		`"gemma4_text", "num_kv_shared_layers": 27`:                   "no layer of type",
		`"gemma4_text", "enable_moe_block": true`:                     "num_experts is 0",
		`"gemma4_text", "global_head_dim": 0`:                         "head_dim of layer 5",
		`"gemma4_text", "pad_token_id": -1`:                           "pad_token_id",
		`"gemma4_text", "per_layer_config": {"30": {}}`:               "no layer's number",
		`"gemma4_text", "per_layer_config": {"5": {"head_dim": 8}}`:   "other heads",
		`"gemma4_text", "per_layer_config": {"5": {"skip": ["mlp"]}}`: `"skip"`,
	} {
		_, err := ParseConfig([]byte(`{"model_type": ` + body + `}`))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", body, err, want)
		}
	}
}

// The expected values are those of transformers' config classes.
func TestAbsentAndNullKeys(t *testing.T) {
	for body, want := range map[string]struct{ kvHeads, headDim, window, context int }{
		`"llama", "sliding_window": 8`:                   {32, 128, 0, 2048},
		`"llama", "hidden_size": 2048, "head_dim": null`: {32, 64, 0, 2048},
		`"mistral"`: {8, 128, 4096, 131072},
		`"mistral", "sliding_window": null, "head_dim": 160`:  {8, 160, 0, 131072},
		`"qwen2", "num_attention_heads": 64`:                  {32, 64, 0, 32768},
		`"qwen2", "use_sliding_window": true`:                 {32, 128, 4096, 32768},
		`"qwen3", "hidden_size": 1024`:                        {32, 128, 0, 32768},
		`"phi3", "num_key_value_heads": null`:                 {32, 96, 0, 4096},
		`"gemma3", "text_config": {"sliding_window": 1024}`:   {4, 256, 1024, 131072},
		`"qwen2", "rope_scaling": {"type":"yarn","factor":4}`: {32, 128, 0, 131072},
	} {
		c, err := ParseConfig([]byte(`{"model_type": ` + body + `}`))
		if err != nil {
			t.Fatalf("%s: %v", body, err)
		}
		got := want
		f, widest := c.family.file(), slices.MaxFunc(c.layers, func(a, b layer) int { return a.window - b.window })
		got.kvHeads, got.headDim, got.window, got.context = *f.KVHeads, *f.HeadDim, widest.window, c.ContextLength
		if got != want {
			t.Errorf("%s: got %+v, want %+v", body, got, want)
		}
	}
}

func TestLongRoPEKeepsToOneSetOfFrequencies(t *testing.T) {
	for long, want := range map[string]int{"[1, 8]": 4096, "[1, 2]": 131072} {
		c, err := ParseConfig([]byte(`{"model_type": "phi3", "head_dim": 4, "max_position_embeddings": 131072,
			"original_max_position_embeddings": 4096,
			"rope_scaling": {"type": "longrope", "short_factor": [1, 2], "long_factor": ` + long + `}}`))
		if err != nil || c.ContextLength != want {
			t.Errorf("long_factor %s: got %+v, %v; want a context of %d", long, c, err, want)
		}
	}
}
