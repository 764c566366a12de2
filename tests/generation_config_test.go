package tests

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tensor"
)

// openWithSettings opens a copy of opticks whose settings for generation are the given ones, in the given file.
func openWithSettings(t *testing.T, file string, settings []byte) (*pipeline.Generator, error) {
	dir, keys := t.TempDir(), map[string]json.RawMessage{}
	must(0, os.CopyFS(dir, os.DirFS("../weights/opticks")))
	must(0, os.RemoveAll(filepath.Join(dir, "generation_config.json")))
	if others, err := os.ReadFile(filepath.Join(dir, file)); err == nil {
		must(0, json.Unmarshal(others, &keys))
	}
	must(0, json.Unmarshal(settings, &keys))
	must(0, os.WriteFile(filepath.Join(dir, file), must(json.Marshal(keys)), 0o600))
	g, err := pipeline.OpenGenerator(t.Context(), dir, pipeline.KVDType(tensor.F32), pipeline.Threads(1))
	if err == nil {
		t.Cleanup(func() { g.Close() })
	}
	return g, err
}

func TestGenerationConfigGivesTheTokensOfTransformers(t *testing.T) {
	var cases []struct {
		File, Prompt string
		Settings     json.RawMessage
		IDs          []int
	}
	must(0, json.Unmarshal(must(os.ReadFile("testdata/generation_config.json")), &cases))
	for _, c := range cases {
		g := must(openWithSettings(t, c.File, c.Settings))
		for _, lookup := range []bool{false, true} {
			var ids []int
			for piece, err := range g.Generate(t.Context(), c.Prompt, pipeline.PromptLookup(lookup)) {
				ids = append(ids, must(piece, err).Token.ID)
			}
			if !slices.Equal(ids, c.IDs) {
				t.Errorf("%s in %s: got %v, want %v", c.Settings, c.File, ids, c.IDs)
			}
		}
	}
}

func TestWaysToDecodeThatWickLacksAreRefusedByName(t *testing.T) {
	refused := map[string]string{
		"num_beams": `4, "do_sample": true`, "num_beam_groups": `2, "num_beams": 4`,
		"penalty_alpha": "0.6", "dola_layers": `"high"`, "guidance_scale": "1.5", "constraints": "[]",
		"force_words_ids": "[[5]]", "watermarking_config": `{"bias": 2}`, "token_healing": "true",
	}
	for _, key := range slices.Sorted(maps.Keys(refused)) {
		_, err := openWithSettings(t, "generation_config.json", []byte(`{"`+key+`": `+refused[key]+"}"))
		if !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), key+" in generation_config.json") {
			t.Errorf("%s: got %v", key, err)
		}
	}
	const off = `{"num_beams": 1, "guidance_scale": 1, "dola_layers": null, "penalty_alpha": 0.6, "do_sample": true}`
	if _, err := openWithSettings(t, "generation_config.json", []byte(off)); err != nil {
		t.Error(err)
	}
}

func TestMaxLengthYieldsToTheCaller(t *testing.T) {
	prompt := slices.Repeat([]int{70}, 30)
	g := must(openWithSettings(t, "generation_config.json", []byte(`{"max_length": 20}`)))
	_, err := pipeline.Collect(g.GenerateIDs(t.Context(), prompt))
	if !errors.Is(err, pipeline.ErrTooLong) || !strings.Contains(err.Error(), "max_length") {
		t.Errorf("got %v", err)
	}
	answer := must(pipeline.Collect(g.GenerateIDs(t.Context(), prompt, pipeline.MaxTokens(3))))
	if answer.AnswerTokens != 3 {
		t.Errorf("got %+v", answer.Finish)
	}
	// Older versions of transformers saved their own default in every config.json.
	g = must(openWithSettings(t, "config.json", []byte(`{"max_length": 20, "max_time": 0}`)))
	if _, err := pipeline.Collect(g.GenerateIDs(t.Context(), prompt)); err != nil {
		t.Error(err)
	}
}
