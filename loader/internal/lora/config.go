// Package lora merges low-rank adapters, as PEFT saves them, into a model's weights.
package lora

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
)

// config is adapter_config.json. Ranks are read from the matrices themselves.
type config struct {
	targets
	Type         string          `json:"peft_type"`
	Alpha        *float64        `json:"lora_alpha"`
	AlphaPattern json.RawMessage `json:"alpha_pattern"`
	Stabilized   bool            `json:"use_rslora"`
	Init         any             `json:"init_lora_weights"`
	Decomposed   bool            `json:"use_dora"`
	Biased       bool            `json:"lora_bias"`
	Tied         bool            `json:"ensure_weight_tying"`
	Tokens       json.RawMessage `json:"trainable_token_indices"`
}

// refused are the settings that make an adapter something other than W + scale·B·A.
var refused = []string{
	"layer_replication", "alora_invocation_tokens", "use_qalora", "target_parameters", "arrow_config", "use_bdlora",
	"kasa_config",
}

// parseConfig reads adapter_config.json, and refuses by name what Merge would get wrong.
func parseConfig(data []byte) (*config, error) {
	var c config
	var fields map[string]any
	for _, into := range []any{&c, &fields} {
		if err := json.Unmarshal(data, into); err != nil {
			return nil, err
		}
	}
	if c.Type != "" && c.Type != "LORA" {
		return nil, fmt.Errorf("the peft_type %q is not supported, only LORA", c.Type)
	}
	for _, key := range refused {
		if !slices.Contains([]string{"<nil>", "false", "[]", "map[]"}, fmt.Sprint(fields[key])) {
			return nil, fmt.Errorf("%s is not supported; merge the adapter with PEFT's merge_and_unload", key)
		}
	}
	if init, _ := c.Init.(string); altersBase.MatchString(init) {
		return nil, fmt.Errorf("init_lora_weights %q changes the base model; have PEFT convert the adapter to plain LoRA", init)
	}
	return &c, nil
}

var altersBase = regexp.MustCompile(`(?i)^(pissa|olora|corda|astra|loftq|lora_ga)`)

// scale returns the factor for a module's update. The first of alpha_pattern's keys that matches rules.
func (c *config) scale(module string, rank int) (float32, error) {
	alpha := 8.0
	if c.Alpha != nil {
		alpha = *c.Alpha
	}
	patterns := json.NewDecoder(strings.NewReader(string(c.AlphaPattern)))
	for _, _ = patterns.Token(); patterns.More(); {
		key, _ := patterns.Token()
		var value float64
		match, err := find(fmt.Sprintf(`^(.*\.)?(%v)$`, key), module)
		if err != nil || patterns.Decode(&value) != nil {
			return 0, fmt.Errorf("the alpha_pattern entry %q is not a regular expression with a number", key)
		}
		if match != nil {
			alpha = value
			break
		}
	}
	if c.Stabilized {
		return float32(alpha / math.Sqrt(float64(rank))), nil
	}
	return float32(alpha / float64(rank)), nil
}
