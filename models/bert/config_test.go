package bert

import (
	"strings"
	"testing"
)

func TestConfigRefusals(t *testing.T) {
	for _, c := range [][3]string{
		{"albert", `"hidden_size": 8`, "albert"},
		{"mpnet", `"relative_attention_num_buckets": 16`, "relative_attention_num_buckets"},
		{"mpnet", `"is_causal": true`, "is_causal"},
		{"modernbert", `"global_attn_every_n_layers": 0`, "global_attn_every_n_layers"},
		{"modernbert", `"local_attention": -2`, "local_attention"},
		{"modernbert", `"layer_types": ["full_attention"]`, "layer_types"},
		{"modernbert", `"num_hidden_layers": 1, "layer_types": ["linear_attention"]`, "linear_attention"},
		{"modernbert", `"classifier_pooling": "max"`, "classifier_pooling"},
		{"modernbert", `"rope_parameters": {"sliding_attention": {"rope_type": "su"}}`, "rope_type"},
		{"nomic_bert", `"moe_every_n_layers": 2`, "moe_every_n_layers"},
		{"nomic_bert", `"activation_function": "gelu"`, "activation_function"},
		{"nomic_bert", `"prenorm": true`, "prenorm"},
		{"nomic_bert", `"rotary_emb_fraction": 0.5`, "rotary_emb_fraction"},
		{"nomic_bert", `"n_embd": 36`, "the size of a head"},
		{"deberta-v2", `"relative_attention": true, "position_buckets": 1`, "position_buckets"},
		{"deberta-v2", `"relative_attention": true, "position_buckets": 2048`, "position_buckets"},
		{"deberta-v2", `"conv_kernel_size": 4`, "conv_kernel_size"},
		{"deberta-v2", `"attention_head_size": 32`, "attention_head_size"},
		{"deberta-v2", `"conv_act": "mish"`, "conv_act"},
	} {
		_, err := ParseConfig([]byte(`{"model_type": "` + c[0] + `", ` + c[1] + `}`))
		if err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s, %s: got %v, want an error that names %s", c[0], c[1], err, c[2])
		}
	}
}

func TestNomicsOwnKeysCountWhereTheOthersAreAbsent(t *testing.T) {
	c, err := ParseConfig([]byte(`{"model_type": "nomic_bert", "n_embd": 64, "n_head": 2, "n_layer": 3, "n_inner": 96,
		"num_hidden_layers": 4, "rotary_emb_base": 500, "n_positions": 8192, "rotary_emb_scale_base": null}`))
	if err != nil {
		t.Fatal(err)
	}
	f := c.family.(*nomic)
	if got := [...]int{f.headDim, f.Intermediate, f.Layers, int(f.rope.Theta), f.Positions}; got != [...]int{32, 96, 4, 500, 2048} {
		t.Errorf("got %v", got)
	}
}
