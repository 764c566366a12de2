package llamacpp

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/loader/internal/array"
	"github.com/wick/wick/loader/internal/safetensors"
)

// The guess is the rule of the first release, whose types must not change.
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
			if !a.IsMatrix() {
				continue
			}
			got, ok := RolesOf(config.ModelType).declared(name)
			if want := guessRole(name, a); !ok || got != want {
				t.Errorf("%s: %s has role %d (declared: %v), want %d", file, name, got, ok, want)
			}
		}
	}
	for _, modelType := range []string{"llama", "gemma3_text", "gpt2", "bert", "distilbert", "whisper", "mimi"} {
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
