package tests

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tensor"
	"github.com/wick/wick/tokenizer"
)

// A ggufAnswer is a case of reference/gguf_answers.py.
type ggufAnswer struct {
	Task, Checkpoint string
	Edits            fileEdits
	Want             []float32
}

// fileEdits has, for each file, keys to set, a list that replaces it, or nil to remove it.
type fileEdits map[string]any

func ggufAnswers(group string) []ggufAnswer {
	var groups map[string][]ggufAnswer
	must(0, json.Unmarshal(must(os.ReadFile("testdata/gguf/answers.json")), &groups))
	return groups[group]
}

// apply returns the folder of an edited copy of a checkpoint.
func (edits fileEdits) apply(t *testing.T, checkpoint string) string {
	dir := copyCheckpoint(t, checkpoint)
	for name, edit := range edits {
		path := filepath.Join(dir, name)
		if edit == nil {
			must(0, os.Remove(path))
			continue
		}
		if data, err := os.ReadFile(path); err == nil && reflect.ValueOf(edit).Kind() == reflect.Map {
			var keys map[string]any
			must(0, json.Unmarshal(data, &keys))
			maps.Copy(keys, edit.(map[string]any))
			edit = keys
		}
		must(0, os.WriteFile(path, must(json.Marshal(edit)), 0o666))
	}
	return dir
}

// check runs the case's task on a model.
func (a ggufAnswer) check(t *testing.T, name string, tolerance float64) {
	t.Helper()
	var got []float32
	switch a.Task {
	case "logits":
		config, weights := checkpointFiles(t, openCheckpoint(t, name))
		got = lastLogits(config, weights, device.CPU(), squareIDs(150))[:len(a.Want)]
	case "embed":
		e := must(pipeline.OpenEmbedder(t.Context(), name))
		defer e.Close()
		for _, embedding := range must(e.Embed(t.Context(), ggufTexts)) {
			got = append(got, embedding.Vector...)
		}
	case "rerank":
		got = scoresInOrder(t, name)
	case "classify":
		c := must(pipeline.OpenClassifier(t.Context(), name))
		defer c.Close()
		for _, best := range must(c.Classify(t.Context(), ggufTexts)) {
			got = append(got, best.Score)
		}
	case "ids":
		for _, id := range must(openCheckpoint(t, name).Tokenizer(t.Context())).Encode("Light is<|endoftext|>refracted 12 times.") {
			got = append(got, float32(id))
		}
	}
	requireWithin(t, a.Task+" of "+filepath.Base(name), got, a.Want, tolerance)
}

func TestSavedGGUFLosesNoSetting(t *testing.T) {
	for i, a := range ggufAnswers("settings") {
		t.Run(fmt.Sprint(i, " ", a.Checkpoint), func(t *testing.T) {
			dir := a.Edits.apply(t, a.Checkpoint)
			a.check(t, dir, logitTolerance)
			if a.Checkpoint != "tiny-distilbert" { // which cannot be saved
				saved := must(saveAsGGUF(t, openCheckpoint(t, dir)))
				a.check(t, saved.Name(), logitTolerance)
				a.check(t, must(saveAsGGUF(t, saved)).Name(), logitTolerance)
			}
		})
	}
}

func TestSavedGGUFKeepsSettingsOfGenerationAndChat(t *testing.T) {
	edits := fileEdits{
		"generation_config.json": map[string]any{
			"do_sample": false, "top_k": 7, "no_repeat_ngram_size": 2, "suppress_tokens": []int{9}, "max_new_tokens": 5,
			"stop_strings": []string{"\n"}, "eos_token_id": []int{0, 2, 5, 6, 7},
		},
		"tokenizer_config.json": map[string]any{"boi_token": "<|im_start|>", "truncation_side": "left"},
	}
	saved := must(saveAsGGUF(t, openCheckpoint(t, edits.apply(t, "tiny-llama"))))
	cut := func(c *loader.Checkpoint) []int {
		return must(c.Tokenizer(t.Context())).Encode("one two three", tokenizer.MaxLength(2))
	}
	if slices.Equal(cut(saved), cut(openCheckpoint(t, "../weights/tiny-llama"))) {
		t.Error("the tokenizer still cuts a text's end")
	}
	for name, keys := range edits {
		var got map[string]any
		must(0, json.Unmarshal(must(saved.ReadFile(t.Context(), name)), &got))
		for key, want := range keys.(map[string]any) {
			if fmt.Sprint(got[key]) != fmt.Sprint(want) {
				t.Errorf("%s in %s: got %v, want %v", key, name, got[key], want)
			}
		}
	}
}

func TestSavingAsGGUFRefusesWhatItWouldLose(t *testing.T) {
	for cause, edits := range map[string]fileEdits{
		"pooling by":             {"1_Pooling/config.json": map[string]any{"pooling_mode_max_tokens": true}},
		"is_decoder":             {"config.json": map[string]any{"is_decoder": true}},
		"is_causal":              {"config.json": map[string]any{"is_causal": true}},
		"tokenizer_name_or_path": {"sentence_bert_config.json": map[string]any{"tokenizer_name_or_path": "./other"}},
	} {
		_, err := saveAsGGUF(t, openCheckpoint(t, edits.apply(t, "tiny-bert")))
		if !strings.Contains(fmt.Sprint(err), cause) {
			t.Errorf("got error %v, want %q", err, cause)
		}
	}
}

func TestSavingAsGGUFWarnsWhereLlamaCppWillDiffer(t *testing.T) {
	for name, want := range map[string]int{"opticks": 1, "tiny-llama": 0} {
		var warnings []error
		report := loader.Warnings(func(err error) { warnings = append(warnings, err) })
		must(saveAsGGUF(t, openCheckpoint(t, "../weights/"+name, report)))
		if len(warnings) != want || want > 0 && !strings.Contains(warnings[0].Error(), "llama.cpp") {
			t.Errorf("%s: got warnings %v", name, warnings)
		}
	}
}

func init() { deviceChecks["quantised stacks"] = checkQuantizedStacks }

// The values are those of the gguf package's Q8_0.
func checkQuantizedStacks(t *testing.T, dev *device.Device) {
	var values []float32
	for i := range 192 {
		values = append(values, float32(squareIDs(150)[i%150]-150))
	}
	dir, stack := t.TempDir(), tensor.FromSlice(device.CPU(), values, 3, 2, 32)
	want := map[string]tensor.DType{
		"mlp.experts.down_proj": tensor.Q8_0, "mlp.switch.weight": tensor.Q8_0, "conv1.weight": tensor.F32,
	}
	tensors := map[string]*tensor.Tensor{}
	for name := range want {
		tensors[name] = stack
	}
	must(0, loader.SaveTensors(dir+"/model.safetensors", tensors))
	weights := must(openCheckpoint(t, dir+"/model.safetensors", loader.Quantize("q8_0")).Weights(t.Context()))
	for name, d := range want {
		if got := must(weights.Tensor(name, dev)); got.DType() != d {
			t.Errorf("%s: got %v, want %v", name, got.DType(), d)
		}
	}
	rounded := ggufAnswers("stack")[0].Want
	for _, got := range []*tensor.Tensor{must(weights.Tensor("mlp.switch.weight", dev)), stack.ToDevice(dev).To(tensor.Q8_0)} {
		requireWithin(t, "all", tensor.ToSlice[float32](got.To(tensor.F32)), rounded, 1e-6)
		for i := range 3 {
			matrix, want := got.Select(0, i), rounded[64*i:][:64]
			requireWithin(t, "a matrix", tensor.ToSlice[float32](matrix.To(tensor.F32)), want, 1e-6)
			first := tensor.FromSlice(dev, append([]float32{1}, make([]float32, 31)...)) // survives rounding to 8 bits
			column := tensor.ToSlice[float32](tensor.Linear(first, matrix, nil))
			requireWithin(t, "a product", column, []float32{want[0], want[32]}, 1e-4)
		}
	}
}
