package settings

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// general holds the keys of config.json that mean the same in every family.
type general struct {
	ModelType string `json:"model_type"`

	Quantization map[string]any `json:"quantization_config"`
	Compression  map[string]any `json:"compression_config"` // its older name in compressed-tensors
	MLX          any            `json:"quantization"`

	Causal   *bool          `json:"is_causal"`
	PerLayer map[string]any `json:"per_layer_config"`
	Text     *general       `json:"text_config"`
}

// Read is [Decode] for a whole config.json. It refuses what no family implements, such as weights packed by GPTQ, AWQ
// or MLX, and, if modelType is not empty, a model of another type. It leaves to the caller any of the keys in own.
func Read(configJSON []byte, modelType string, into any, own ...string) error {
	var c general
	if err := cmp.Or(Decode(configJSON, into), Decode(configJSON, &c)); err != nil {
		return err
	}
	if modelType != "" && c.ModelType != modelType {
		return fmt.Errorf("model_type is %q, not %s", c.ModelType, modelType)
	}
	return c.check(own)
}

var encoderTypes = []string{
	"bert", "camembert", "deberta-v2", "distilbert", "modernbert", "mpnet", "nomic_bert", "roberta", "xlm-roberta",
}

func (c *general) check(own []string) error {
	if c == nil {
		return nil
	}
	const wayOut = "use the unquantised checkpoint, which Wick can quantise as it loads, or a GGUF file"
	mlx, _ := c.MLX.(map[string]any)
	switch isEncoder := slices.Contains(encoderTypes, c.ModelType); {
	case mlx["bits"] != nil:
		return fmt.Errorf("quantization says that MLX packed the weights in %v bits, which is not supported: %s",
			mlx["bits"], wayOut)
	case len(c.Quantization) > 0 && !c.isUnpackedByLoader():
		return fmt.Errorf("quantization_config%s is not supported: %s", method(c.Quantization), wayOut)
	case len(c.Compression) > 0:
		return errors.New("compression_config is not supported: " + wayOut)
	case c.Causal != nil && *c.Causal == isEncoder:
		return Refuse(fmt.Sprintf("is_causal = %v", *c.Causal), true)
	}
	const byLayer = "per_layer_config"
	return cmp.Or(Refuse(byLayer, len(c.PerLayer) > 0 && !slices.Contains(own, byLayer)), c.Text.check(own))
}

func (c *general) isUnpackedByLoader() bool {
	name := c.Quantization["quant_method"]
	return name == "fp8" || name == "mxfp4" && c.ModelType == "gpt_oss"
}

func method(quantization map[string]any) string {
	if name, ok := quantization["quant_method"].(string); ok {
		return fmt.Sprintf(" with the method %.40q", name)
	}
	return ""
}
