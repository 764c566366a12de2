// Package settings reads and checks what the config.json files of different model families have in common.
package settings

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"

	"github.com/wick/wick/tensor"
)

// Limits on the sizes in a config. They lie far above any published model, and keep a damaged file from overflowing
// a product or exhausting memory.
const (
	MaxLayers  = 1 << 10
	MaxHeads   = 1 << 12 // also the most elements in a head
	MaxExperts = 1 << 12 // in a layer
	MaxWidth   = 1 << 20
	MaxVocab   = 1 << 24
	MaxContext = 1 << 24 // beyond it, float32 cannot tell positions apart
)

// Parse calls parse with each setting under its family's own name, and names the file in any error.
func Parse[Config any](configJSON []byte, parse func([]byte) (*Config, error)) (*Config, error) {
	c, err := parse(applyAliases(configJSON))
	if err != nil {
		return nil, fmt.Errorf("config.json: %w", err)
	}
	return c, nil
}

// Decode is json.Unmarshal with errors in the file's own terms. Keys that are absent leave their defaults in place.
func Decode(data []byte, into any) error {
	err := json.Unmarshal(data, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return fmt.Errorf("%s cannot be a JSON %s", withoutEmbedded(wrong.Field, into), wrong.Value)
	}
	if err != nil {
		return fmt.Errorf("not a JSON object: %w", err)
	}
	return nil
}

// withoutEmbedded drops the names of embedded structs, which encoding/json puts before the key of a field.
func withoutEmbedded(path string, into any) string {
	if t := reflect.TypeOf(into).Elem(); t.Kind() == reflect.Struct {
		for _, field := range reflect.VisibleFields(t) {
			if field.Anonymous {
				path = strings.TrimPrefix(path, field.Name+".")
			}
		}
	}
	return path
}

// Size checks that a setting lies between 1 and limit.
func Size(key string, value, limit int) error {
	if value < 1 || value > limit {
		return fmt.Errorf("%s is %d, and must be between 1 and %d", key, value, limit)
	}
	return nil
}

// Multiple checks that one setting is a multiple of another, which [Size] must check too.
func Multiple(key string, value int, unitKey string, unit int) error {
	if unit > 0 && value%unit != 0 {
		return fmt.Errorf("%s (%d) is not a multiple of %s (%d)", key, value, unitKey, unit)
	}
	return nil
}

// Positive checks that a setting is above zero, and finite as a float32.
func Positive(key string, value float64) error {
	if value <= 0 || value > math.MaxFloat32 {
		return fmt.Errorf("%s is %v, and must be positive and finite", key, value)
	}
	return nil
}

// Refuse returns an error naming a setting that changes the maths in a way that is not implemented, if it is set.
func Refuse(key string, set bool) error {
	if set {
		return fmt.Errorf("%s is not supported: choose a model that does not set it", key)
	}
	return nil
}

// Activation returns the function that transformers knows by this name.
func Activation(key, name string) (tensor.Activation, error) {
	switch name {
	case "silu", "swish":
		return tensor.SiLU, nil
	case "gelu", "gelu_python":
		return tensor.GELU, nil
	case "gelu_new", "gelu_fast", "gelu_pytorch_tanh", "gelu_python_tanh", "gelu_accurate":
		return tensor.GELUTanh, nil
	case "relu":
		return tensor.ReLU, nil
	}
	return 0, fmt.Errorf("%s %q is not supported: use a model with silu, gelu, gelu_new or relu", key, name)
}
