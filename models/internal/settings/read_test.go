package settings

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestWhatNoFamilyRunsIsRefusedByName(t *testing.T) {
	for config, cause := range map[string]string{
		`{"quantization": {"group_size": 64, "bits": 4}}`:                        "MLX packed the weights in 4 bits",
		`{"quantization": {"bits": 8}, "quantization_config": {"bits": 8}}`:      "MLX packed the weights in 8 bits",
		`{"text_config": {"quantization": {"bits": 4}}}`:                         "use the unquantised checkpoint",
		`{"quantization_config": {"quant_method": "awq"}}`:                       `quantization_config with the method "awq"`,
		`{"compression_config": {"format": "pack-quantized"}}`:                   "compression_config",
		`{"model_type": "llama", "is_causal": false}`:                            "is_causal = false",
		`{"model_type": "bert", "is_causal": true}`:                              "is_causal = true",
		`{"per_layer_config": {"0": {"intermediate_size": 8}}}`:                  "per_layer_config",
		`{"quantization": null, "quantization_config": null, "is_causal": true}`: "",
	} {
		err := Read([]byte(config), "", &struct{}{})
		if (err == nil) != (cause == "") || err != nil && !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got error %v, want %q", config, err, cause)
		}
	}
}

type heads struct {
	GPT2    int `json:"n_head"`
	Distil  int `json:"n_heads"`
	Whisper int `json:"encoder_attention_heads"`
}

func parseHeads(data []byte) (*heads, error) {
	h := new(heads)
	return h, Read(data, "", h)
}

// aliased has the numbers of heads that transformers' AutoConfig finds.
var aliased = map[string]heads{
	`{"model_type": "gpt2", "num_attention_heads": 2, "n_head": 4}`:                     {GPT2: 2},
	`{"model_type": "distilbert", "n_heads": 4, "num_attention_heads": 2}`:              {Distil: 2},
	`{"model_type": "whisper", "encoder_attention_heads": 4, "num_attention_heads": 2}`: {Whisper: 2},
	`{"model_type": "llama", "num_attention_heads": 2, "n_head": 4}`:                    {GPT2: 4},
}

func TestAGeneralNameRulesOverAFamilysOwn(t *testing.T) {
	for config, want := range aliased {
		if got, err := Parse([]byte(config), parseHeads); err != nil || *got != want {
			t.Errorf("%s: got %v and error %v", config, got, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for config := range aliased {
		f.Add([]byte(config))
	}
	f.Add([]byte(`{"text_config": {"text_config": null, "quantization": {"bits": []}}, "model_type": null}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := Parse(data, parseHeads); err == nil && !json.Valid(data) {
			t.Errorf("accepted %q", data)
		}
	})
}
