// Package packed puts together the weights that transformers stores as several tensors: FP8 values with their scales,
// and the experts of gpt-oss.
package packed

import "github.com/wick/wick/loader/internal/array"

// Config is what Unpack needs of config.json.
type Config struct {
	ModelType    string `json:"model_type"`
	DType        string `json:"dtype"`
	OlderDType   string `json:"torch_dtype"`
	Quantization *struct {
		Method string `json:"quant_method"`
		Block  []int  `json:"weight_block_size"`
	} `json:"quantization_config"`
	Text *Config `json:"text_config"`
}

// Unpack replaces such tensors among arrays with plain weights, which are computed as they are read.
func Unpack(arrays array.Set, c Config) error {
	if c.Quantization == nil && c.Text != nil {
		c.Quantization = c.Text.Quantization
	}
	if c.Quantization != nil && c.Quantization.Method == "fp8" {
		if err := applyScales(arrays, c); err != nil {
			return err
		}
	}
	if c.ModelType == "gpt_oss" {
		return separateExperts(arrays)
	}
	return nil
}
