package llamacpp

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/loader/internal/array"
	"github.com/wick/wick/loader/internal/safetensors"
)

// released lists the families of the first release. Its rule was the guess, and their types must not change.
var released = []string{
	"llama", "mistral", "phi3", "qwen2", "qwen3", "gemma3_text", "gpt2", "bert", "distilbert", "whisper", "mimi",
}

// roleless matches what is no matrix of a language model, though it has two dimensions.
var roleless = regexp.MustCompile(towerWeight.String() + `|^mtp\.|_bias$|_scale_inv$`)

func TestFamiliesDeclareEveryMatrix(t *testing.T) {
	files, _ := filepath.Glob("../../../weights/tiny-*/model*.safetensors")
	checked := map[string]bool{}
	for _, file := range files {
		var config struct {
			ModelType string `json:"model_type"`
		}
		data, _ := os.ReadFile(filepath.Join(filepath.Dir(file), "config.json"))
		if json.Unmarshal(data, &config) != nil || RolesOf(config.ModelType) == nil {
			continue // the example of a user's own model
		}
		data, _ = os.ReadFile(file)
		arrays, err := safetensors.Parse(data)
		if err != nil {
			t.Fatal(err)
		}
		checked[config.ModelType] = true
		for name, a := range arrays {
			if !a.IsMatrix() || roleless.MatchString(name) {
				continue
			}
			got, ok := RolesOf(config.ModelType).declared(name)
			if want := guessRole(name, a); !ok || got != want && slices.Contains(released, config.ModelType) {
				t.Errorf("%s: %s has role %d (declared: %v), want %d", file, name, got, ok, want)
			}
		}
	}
	for _, modelType := range released {
		if !checked[modelType] {
			t.Errorf("no checkpoint of type %s was checked", modelType)
		}
	}
}

func TestADeclaredRoleRulesOverTheName(t *testing.T) {
	roles := Roles{
		"layers.N.moe.gate": roleRouter, "layers.N.moe.w1": roleExpert, "layers.N.moe.w2": roleDown,
		"layers.N.conv.in": roleProjection, "layers.N.v_proj": roleProjection, "out": roleHead,
	}
	matrix, stack := zeros(2, 256), zeros(3, 2, 256)
	cases := map[string]struct {
		weight array.Array
		want   dtype.DType
	}{
		"model.layers.0.moe.gate.weight": {matrix, dtype.F32},
		"model.layers.0.moe.w1":          {stack, dtype.Q4_K},
		"model.layers.0.moe.w2":          {stack, dtype.Q6_K},
		"model.layers.0.conv.in.weight":  {stack, dtype.Q4_K},
		"model.layers.0.v_proj.weight":   {matrix, dtype.Q4_K},
		"model.layers.0.v_proj.bias":     {zeros(256), dtype.F32},
		"model.embed_tokens.weight":      {matrix, dtype.Q4_K}, // guessed, and not the head
		"out.weight":                     {matrix, dtype.Q6_K},
	}
	arrays := array.Set{}
	for name, c := range cases {
		arrays[name] = c.weight
	}
	mix, _ := FindMix("q4_k_m")
	mix.Apply(arrays, roles)
	for name, c := range cases {
		if got := arrays[name].DType; got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
