package loader_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/loader"
	"github.com/wick/wick/loader/internal/hubtest"
	"github.com/wick/wick/pipeline"
)

// pickled returns tiny-mistral with its weights as shards of a pickle.
func pickled() files {
	model := readFolder(pickles + "mistral")
	for name, text := range readFolder("../weights/tiny-mistral") {
		if !strings.Contains(name, ".safetensors") {
			model[name] = text
		}
	}
	return model
}

func TestEveryTaskOpensAPulledModelWithoutARequest(t *testing.T) {
	models := map[string]files{"pickled": pickled()}
	for name := range strings.FieldsSeq("gpt2 bert bert-reranker distilbert roberta xlm-roberta whisper mimi") {
		models[name] = readFolder("../weights/tiny-" + name)
	}
	for name, model := range models {
		for _, mirror := range []bool{false, true} {
			h := model.serve(t)
			h.Mirror = mirror
			must(loader.Pull(t.Context(), hubtest.Model))
			h.Requests()
			must(pipeline.Open(t.Context(), hubtest.Model, pipeline.Threads(1))).Close()
			must(pipeline.Tasks(t.Context(), open(t, hubtest.Model)))
			if requests := h.Requests(); requests != nil {
				t.Errorf("%s, mirror = %v: sent %v", name, mirror, requests)
			}
		}
	}
}

func TestAPullBringsOlderFormsOnlyWhereTheyAreNeeded(t *testing.T) {
	dense := `[{"path": "", "type": "Transformer"}, {"path": "2_Dense", "type": "Dense"}]`
	needed := readFolder(tinyBERT).with(files{
		"tokenizer.json": "", "vocab.txt": "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\n", "added_tokens.json": "{}",
		"modules.json": dense, "1_Pooling/config.json": "", "2_Dense/config.json": "{}", "2_Dense/pytorch_model.bin": "x",
		"2_Dense/route/config.json": "{}", "2_Dense/route/model.safetensors": "x",
	})
	needed.with(files{"pytorch_model.bin": "x", "2_Dense/route/pytorch_model.bin": "x", "onnx/model.onnx": "x"}).serve(t)
	got := slices.Sorted(maps.Keys(readFolder(must(loader.Pull(t.Context(), hubtest.Model)))))
	if want := slices.Sorted(maps.Keys(needed)); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAPullFailsWithAnyFile(t *testing.T) {
	for _, dir := range []string{tinyLlama, tinyBERT} {
		for name := range readFolder(dir) {
			readFolder(dir).serve(t).Gate = func(w http.ResponseWriter, r *http.Request) bool {
				fails := strings.HasSuffix(r.URL.Path, "/"+name)
				if fails {
					w.WriteHeader(http.StatusBadRequest)
				}
				return fails
			}
			requireError(t, second(loader.Pull(t.Context(), hubtest.Model)), "400")
		}
	}
}

func TestTasksAndTensorsAreKnownWithoutTheWeights(t *testing.T) {
	for want, model := range map[string]files{
		"[generate] shards":       readFolder("../weights/tiny-mistral"),
		"[generate] GGUF":         ggufRepo(),
		"[generate] pickle":       pickled(),
		"[embed]":                 readFolder(tinyBERT),
		"[rerank classify embed]": readFolder("../weights/tiny-bert-reranker"),
		"[classify embed]":        readFolder("../weights/tiny-distilbert"),
		"[transcribe]":            readFolder("../weights/tiny-whisper"),
		"[codec]":                 readFolder("../weights/tiny-mimi"),
	} {
		model.serve(t)
		var downloaded string
		c := open(t, hubtest.Model, loader.Progress(func(d loader.Download) { downloaded += d.File + " " }))
		tasks, described := must(pipeline.Tasks(t.Context(), c)), must(c.Describe(t.Context()))
		if !strings.HasPrefix(want, fmt.Sprint(tasks)) || hasWeights(downloaded) {
			t.Errorf("got %v, want %s; downloaded %s", tasks, want, downloaded)
		}
		all := must(c.Weights(t.Context())).Describe()
		if strings.HasSuffix(want, "pickle") {
			all = nil
		}
		if !reflect.DeepEqual(described, all) {
			t.Errorf("%s: the headers say %v, and the files %v", want, described, all)
		}
	}
}

func hasWeights(names string) bool {
	return strings.Contains(names, ".safetensors ") || strings.Contains(names, ".gguf ") || strings.Contains(names, ".bin ")
}

func TestAPullWarnsFirstAndStillDownloads(t *testing.T) {
	model := readFolder(tinyLlama)
	edit := func(name, from, to string) files {
		return model.with(files{name: strings.Replace(model[name], from, to, 1)})
	}
	file := ggufRepo()["m-Q4_K_M.gguf"]
	typeAt := strings.Index(file, "token_embd.weight") + len("token_embd.weight") + 4 + 2*8 // after its rank and shape
	for cause, model := range map[string]files{
		`"rwkv7"`:      {"m.gguf": strings.Replace(file, "llama", "rwkv7", 1)},
		"99":           {"m.gguf": file[:typeAt] + "\x63" + file[typeAt+1:]},
		`"mamba"`:      edit("config.json", `"llama"`, `"mamba"`),
		"MLX":          edit("config.json", `{`, `{"quantization": {"group_size": 64, "bits": 4},`),
		"type F8E4":    edit("model.safetensors", `"BF16"`, `"F8E4"`),
		"NoSuchMethod": edit("tokenizer.json", `"BPE"`, `"NoSuchMethod"`),
	} {
		model.serve(t)
		var downloaded string
		var warning error
		where := must(loader.Pull(t.Context(), hubtest.Model,
			loader.Check(func(ctx context.Context, c *loader.Checkpoint) error { return second(pipeline.Tasks(ctx, c)) }),
			loader.Progress(func(d loader.Download) { downloaded += d.File + " " }),
			loader.Warnings(func(err error) {
				if warning = errors.Join(warning, err); hasWeights(downloaded) {
					t.Errorf("%s: the warning came after %s", cause, downloaded)
				}
			})))
		if requireError(t, warning, "will not run", cause); !hasWeights(downloaded) {
			t.Errorf("%s: only %s came to %s", cause, downloaded, where)
		}
	}
}
