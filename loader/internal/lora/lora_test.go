package lora

import (
	"strings"
	"testing"

	"github.com/wick/wick/loader/internal/array"
)

// Agreement with PEFT is tested in tests/lora_test.go.

func merge(config string) error {
	matrix := func(shape ...int) array.Array {
		return array.Vector(make([]float32, shape[0]*shape[1])).Reshape(shape...)
	}
	adapter, err := New([]byte(config), array.Set{
		"base_model.model.model.layers.0.q_proj.lora_A.weight":                     matrix(1, 2),
		"base_model.model.model.layers.0.q_proj.lora_B.weight":                     matrix(2, 1),
		"base_model.model.model.embed_tokens.token_adapter.trainable_tokens_delta": matrix(1, 2),
	})
	if err != nil {
		return err
	}
	weights := array.Set{"model.layers.0.q_proj.weight": matrix(2, 2), "model.embed_tokens.weight": matrix(3, 2)}
	if err := adapter.Merge(weights); err != nil {
		return err
	}
	for _, weight := range weights {
		if _, err := weight.Floats(); err != nil {
			return err
		}
	}
	return nil
}

var refusals = map[string]string{
	`{"init_lora_weights": "astra"}`:                     "astra",
	`{"kasa_config": {"beta": 1}}`:                       "kasa_config",
	`{"target_modules": "("}`:                            "not a regular expression",
	`{"trainable_token_indices": [3]}`:                   "outside the model's 3 tokens",
	`{"trainable_token_indices": {"embed_tokens": []}}`:  "do not fit",
	`{"trainable_token_indices": [0], "use_dora": true}`: "0 magnitudes",
	`{"target_modules": ["k_proj"]}`:                     "target_modules",
}

func TestSettingsAreRefusedByName(t *testing.T) {
	for config, want := range refusals {
		if err := merge(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", config, err, want)
		}
	}
}

func FuzzConfig(f *testing.F) {
	for config := range refusals {
		f.Add(config)
	}
	f.Add(`{"target_modules": ["q_proj"], "layers_to_transform": 0, "layers_pattern": "layers", "use_rslora": true,
		"alpha_pattern": {"q.*": 2}, "exclude_modules": "(?!model).*", "trainable_token_indices": [1]}`)
	f.Fuzz(func(t *testing.T, config string) {
		if err := merge(config); err == nil && !strings.Contains(config, "{") {
			t.Error("what is not an object was taken for a config")
		}
	})
}
