package loader_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wick/wick/loader"
	"github.com/wick/wick/loader/internal/hub"
	"github.com/wick/wick/loader/internal/hubtest"
)

func init() { hub.After = hubtest.AtOnce }

func (f files) serve(t *testing.T) *hubtest.Hub {
	contents := map[string][]byte{}
	for name, text := range f {
		contents[name] = []byte(text)
	}
	return hubtest.Start(t, contents)
}

// start asks for all that a chat needs, and returns the number of weights.
func start(t *testing.T, name string) int {
	c := open(t, name)
	must(c.Config(t.Context()))
	must(c.GenerationConfig(t.Context()))
	must(c.Tokenizer(t.Context()))
	must(c.ChatTemplate(t.Context()))
	return len(must(c.Weights(t.Context())).Names())
}

func TestAPulledModelStartsWithoutARequest(t *testing.T) {
	for _, dir := range []string{tinyLlama, "../weights/tiny-mistral"} {
		h := readFolder(dir).with(files{"pytorch_model.bin": "unwanted", "stray.safetensors": "unwanted"}).serve(t)
		h.Mirror = dir == tinyLlama
		finished := map[string]bool{}
		where := must(loader.Pull(t.Context(), hubtest.Model, loader.Progress(func(d loader.Download) { finished[d.File] = d.Done == d.Total })))
		for name, want := range readFolder(dir) {
			if !finished[name] || readFolder(where)[name] != want {
				t.Errorf("%s did not arrive", name)
			}
		}
		if len(finished) != len(readFolder(dir)) {
			t.Errorf("downloaded %v", finished)
		}
		h.Requests()
		for _, name := range []string{hubtest.Model, "hf.co/" + hubtest.Model + "@main", hubtest.Model + "@" + filepath.Base(where)} {
			if start(t, name) != start(t, dir) {
				t.Errorf("%s has other weights", name)
			}
		}
		if requests := h.Requests(); requests != nil {
			t.Errorf("sent %v", requests)
		}
	}
}

func TestTheTokenizerFetchesNoWeights(t *testing.T) {
	h := readFolder(tinyLlama).serve(t)
	must(open(t, hubtest.Model).Tokenizer(t.Context()))
	if requests := fmt.Sprint(h.Requests()); strings.Contains(requests, "safetensors") {
		t.Errorf("sent %s", requests)
	}
}

func ggufRepo() files {
	all := readFolder(ggufFiles)
	return files{
		"m-Q4_K_M.gguf":                     all["tiny-llama.gguf"],
		"m-Q4_K_M_XL.gguf":                  "another type",
		"mmproj-F16.gguf":                   "no model",
		"F16/model-F16-00001-of-00002.gguf": all["tiny-mistral-00001-of-00002.gguf"],
		"F16/model-F16-00002-of-00002.gguf": all["tiny-mistral-00002-of-00002.gguf"],
	}
}

func TestGGUFOnTheHub(t *testing.T) {
	for suffix, like := range map[string]string{
		":Q4_K_M": "tiny-llama", ":q4_k_m@main": "tiny-llama", "/m-Q4_K_M.gguf": "tiny-llama",
		"@main:F16": "tiny-mistral", "/F16/model-F16-00001-of-00002.gguf@main": "tiny-mistral",
	} {
		h := ggufRepo().serve(t)
		for run := range 2 {
			if start(t, hubtest.Model+suffix) != start(t, "../weights/"+like) {
				t.Errorf("%s is not like %s", suffix, like)
			}
			if requests := h.Requests(); run == 1 && requests != nil {
				t.Errorf("%s: the second run sent %v", suffix, requests)
			}
		}
		if where := must(loader.Pull(t.Context(), hubtest.Model+suffix)); filepath.Ext(where) != ".gguf" {
			t.Errorf("%s: pulled to %s", suffix, where)
		}
	}
}

func TestWrongGGUFNamesShowTheRightOnes(t *testing.T) {
	ggufRepo().serve(t)
	requireError(t, second(open(t, hubtest.Model+":Q4_K").Config(t.Context())), "m-Q4_K_M.gguf")
	requireError(t, second(open(t, hubtest.Model+"/typo.gguf").GenerationConfig(t.Context())), "no typo.gguf")
	ggufRepo().serve(t).Mirror = true
	requireError(t, second(open(t, hubtest.Model+":Q4_K_M").Config(t.Context())), "lists no files", "FILE.gguf")
}
