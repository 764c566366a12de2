package settings

import "encoding/json"

// aliases are the general names that transformers accepts for a family's own keys, and lets rule over them.
var aliases = map[string][][2]string{
	"gpt2": {
		{"hidden_size", "n_embd"}, {"max_position_embeddings", "n_positions"},
		{"num_attention_heads", "n_head"}, {"num_hidden_layers", "n_layer"},
	},
	"detr": {
		{"hidden_size", "d_model"}, {"num_hidden_layers", "encoder_layers"},
		{"num_attention_heads", "encoder_attention_heads"},
	},
	"distilbert": {{"hidden_size", "dim"}, {"num_attention_heads", "n_heads"}, {"num_hidden_layers", "n_layers"}},
	"mixtral":    {{"num_experts", "num_local_experts"}},
	"qwen3_moe":  {{"num_local_experts", "num_experts"}},
	"marian": {
		{"hidden_size", "d_model"}, {"num_hidden_layers", "encoder_layers"},
		{"num_attention_heads", "encoder_attention_heads"},
	},
	"t5":  t5Aliases,
	"mt5": t5Aliases,
	"whisper": {
		{"hidden_size", "d_model"}, {"num_hidden_layers", "encoder_layers"},
		{"num_attention_heads", "encoder_attention_heads"}, {"num_key_value_heads", "encoder_attention_heads"},
	},
}

var t5Aliases = [][2]string{
	{"hidden_size", "d_model"}, {"num_hidden_layers", "num_layers"}, {"num_attention_heads", "num_heads"},
	{"head_dim", "d_kv"},
}

// applyAliases leaves a malformed config as it is, for its parser to report.
func applyAliases(configJSON []byte) []byte {
	var fields map[string]json.RawMessage
	var modelType string
	if json.Unmarshal(configJSON, &fields) != nil || json.Unmarshal(fields["model_type"], &modelType) != nil {
		return configJSON
	}
	for _, names := range aliases[modelType] {
		if value, ok := fields[names[0]]; ok {
			fields[names[1]] = value
		}
	}
	if renamed, err := json.Marshal(fields); err == nil && aliases[modelType] != nil {
		return renamed
	}
	return configJSON
}
