package main

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAnswerIsThatOfTransformers(t *testing.T) {
	var recorded []struct{ Checkpoint, Prompt, Text string }
	data, err := os.ReadFile("../../tests/testdata/generation.json")
	if err = errors.Join(err, json.Unmarshal(data, &recorded)); err != nil {
		t.Fatal(err)
	}
	want := recorded[0]

	// The answer was recorded with this penalty, which must reach the model from its checkpoint.
	folder := t.TempDir()
	err = errors.Join(
		os.CopyFS(folder, os.DirFS("../../weights/"+want.Checkpoint)),
		os.WriteFile(filepath.Join(folder, "generation_config.json"), []byte(`{"repetition_penalty": 1.3}`), 0o600),
	)
	if err != nil {
		t.Fatal(err)
	}
	var got strings.Builder
	if err := run(t.Context(), &got, folder, want.Prompt, true, 24); err != nil || got.String() != want.Text+"\n" {
		t.Errorf("got %q, %v; want %q", got.String(), err, want.Text)
	}
}

func TestRefusesWhatItWouldGetWrong(t *testing.T) {
	for _, settings := range []string{
		`"model_type": "qwen3"`,
		`"hidden_act": "gelu"`,
		`"rope_scaling": {"rope_type": "llama3"}`,
		`"rope_parameters": {"rope_type": "yarn"}`,
		`"num_attention_heads": 0`,
		`"hidden_size": "wide"`,
	} {
		const plain = `{"model_type": "llama", "num_hidden_layers": 1, "num_attention_heads": 1, "rope_scaling": null`
		if _, err := parseConfig([]byte(plain + "}")); err != nil {
			t.Fatal(err)
		}
		if _, err := parseConfig([]byte(plain + ", " + settings + "}")); err == nil {
			t.Errorf("it accepts %s", settings)
		}
	}
}
