package settings

import (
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
