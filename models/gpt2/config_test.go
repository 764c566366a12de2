package gpt2

import (
	"strings"
	"testing"
)

func TestRefusedConfigs(t *testing.T) {
	for body, want := range map[string]string{
		`"gptj"`:                                 `"gptj"`,
		`"gpt2", "n_head": 0`:                    "n_head is 0",
		`"gpt2", "n_head": 7`:                    "not a multiple",
		`"gpt2", "n_layer": 5000000`:             "n_layer",
		`"gpt2", "activation_function": "mish"`:  `activation_function "mish"`,
		`"gpt2", "add_cross_attention": true`:    "add_cross_attention",
		`"gpt2", "quantization_config": {"a":1}`: "quantization_config",
	} {
		if _, err := ParseConfig([]byte(`{"model_type": ` + body + `}`)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", body, err, want)
		}
	}
}
