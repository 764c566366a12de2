package loader_test

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/tensor"
	"github.com/wick/wick/tokenizer"
)

const (
	tinyLlama = "../weights/tiny-llama"
	ggufFiles = "../tests/testdata/gguf/"
	adapters  = "../tests/testdata/lora/"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t *testing.T, name string, opts ...loader.Option) *loader.Checkpoint {
	c := must(loader.Open(t.Context(), name, opts...))
	t.Cleanup(func() { c.Close() })
	return c
}

func requireError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got error %v, want one line with %q", err, part)
		}
	}
}

func second[T any](_ T, err error) error { return err }

// files maps names to contents.
type files map[string]string

func readFolder(dir string) files {
	all := files{}
	must(0, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			all[name] = string(must(os.ReadFile(filepath.Join(dir, name))))
		}
		return err
	}))
	return all
}

// with returns the files after changes, in which the empty text removes a file.
func (f files) with(changes files) files {
	changed := maps.Clone(f)
	maps.Copy(changed, changes)
	maps.DeleteFunc(changed, func(_, text string) bool { return text == "" })
	return changed
}

func (f files) folder(t *testing.T) string {
	dir := t.TempDir()
	for name, text := range f {
		must(0, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o777))
		must(0, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666))
	}
	return dir
}

func TestStopIDsComeFromEverySource(t *testing.T) {
	bare := readFolder(tinyLlama).with(files{"config.json": "{}", "generation_config.json": "", "tokenizer_config.json": ""})
	for want, changes := range map[string]files{
		"[]":      {"config.json": `{"eos_token_id": null}`},
		"[7]":     {"config.json": `{"eos_token_id": 7}`},
		"[4]":     {"config.json": `{"eos_token_id": -1, "text_config": {"eos_token_id": [4]}}`},
		"[5 7 9]": {"config.json": `{"eos_token_id": 7}`, "generation_config.json": "\uFEFF{\r\n\"eos_token_id\": [9, 7, 5]}"},
		"[2]":     {"tokenizer_config.json": `{"eos_token": "<|im_end|>"}`},
		"[1]":     {"special_tokens_map.json": `{"eos_token": {"content": "<|im_start|>", "lstrip": false}}`},
	} {
		config := must(open(t, bare.with(changes).folder(t)).GenerationConfig(t.Context()))
		if got := fmt.Sprint(config.StopIDs); got != want {
			t.Errorf("%v: got %s, want %s", changes, got, want)
		}
	}
}

func TestZeroIsASetting(t *testing.T) {
	dir := files{"generation_config.json": `{"do_sample": true, "temperature": 0, "top_p": null}`}.folder(t)
	config := must(open(t, dir).GenerationConfig(t.Context()))
	if !config.Sample || config.Temperature == nil || *config.Temperature != 0 || config.TopP != nil {
		t.Errorf("got %+v", config)
	}
}

func TestAModelThatSamplesHasTransformersTopK(t *testing.T) {
	for saved, want := range map[string]*int{
		`{"do_sample": true}`: new(50), `{"do_sample": true, "top_k": null}`: new(50),
		`{"do_sample": true, "top_k": 0}`: new(0), `{"temperature": 0.5}`: nil,
	} {
		config := must(open(t, files{"generation_config.json": saved}.folder(t)).GenerationConfig(t.Context()))
		if !reflect.DeepEqual(config.TopK, want) {
			t.Errorf("%s: got %+v", saved, config)
		}
	}
}

func TestToolsChooseTheTemplateForTools(t *testing.T) {
	const plain, forTools = "\n {{ messages[0].content }}\n \n", "  {% macro name(t) %}{{ t.function.name }}{% endmacro %}\n{{ name(tools[0]) }}\n\n"
	for name, saved := range map[string]files{
		"list": {"tokenizer_config.json": fmt.Sprintf(
			`{"chat_template": [{"name": "default", "template": %q}, {"name": "tool_use", "template": %q}]}`, plain, forTools)},
		"files": {"chat_template.jinja": plain, "additional_chat_templates/tool_use.jinja": forTools},
	} {
		chat := must(open(t, saved.folder(t)).ChatTemplate(t.Context()))
		for want, tools := range map[string][]tokenizer.Tool{"\n hi\n ": nil, "add\n": {{Name: "add"}}} { // as Jinja renders each alone
			if got := must(chat.Render([]tokenizer.Message{{Role: "user", Content: "hi"}}, tokenizer.ChatOptions{Tools: tools})); got != want {
				t.Errorf("%s: got %q, want %q", name, got, want)
			}
		}
	}
}

func TestChatTemplatesAreFoundWhereverTheyLie(t *testing.T) {
	const template = `"{{ bos_token }}{{ messages[0].content }}\n."`
	for name, saved := range map[string]files{
		"string": {"tokenizer_config.json": `{"bos_token": "<s>", "chat_template": ` + template + `}`},
		"list": {"tokenizer_config.json": `{"bos_token": {"content": "<s>"}, "chat_template": [
			{"name": "tool_use", "template": "tools"}, {"name": "default", "template": ` + template + `}]}`},
		"file from Windows": {
			"tokenizer_config.json": `{"bos_token": "<s>", "chat_template": "older"}`,
			"chat_template.jinja":   "\uFEFF{{ bos_token }}{{ messages[0].content }}\r\n.",
		},
	} {
		chat := must(open(t, saved.folder(t)).ChatTemplate(t.Context()))
		if got := must(chat.Render([]tokenizer.Message{{Role: "user", Content: "hi"}}, tokenizer.ChatOptions{})); got != "<s>hi\n." {
			t.Errorf("%s: got %q", name, got)
		}
	}
	if _, err := open(t, t.TempDir()).ChatTemplate(t.Context()); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("without a template, got error %v", err)
	}
}

func TestVocabTxt(t *testing.T) {
	saved := files{"vocab.txt": "[PAD]\r\n[UNK]\r\n[CLS]\r\n[SEP]\r\ncafe\r\n##s\r\nCafé"}
	for settings, want := range map[string][]int{"{}": {2, 4, 5, 3}, `{"do_lower_case": false}`: {2, 6, 5, 3}} {
		c := open(t, saved.with(files{"tokenizer_config.json": settings}).folder(t))
		if got := must(c.Tokenizer(t.Context())).Encode("Cafés"); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", settings, got, want)
		}
	}
}

func TestOnlyTheIndexedShardsAreOpened(t *testing.T) {
	sharded := readFolder("../weights/tiny-mistral")
	shard := filepath.Base(must(filepath.Glob("../weights/tiny-mistral/model-00002-*"))[0])
	want := must(open(t, "../weights/tiny-mistral").Weights(t.Context())).Names()
	dir := sharded.with(files{"consolidated.safetensors": "junk", "model.safetensors": "junk"}).folder(t)
	for _, name := range []string{"", shard, "config.json", "model.safetensors.index.json"} {
		if got := must(open(t, filepath.Join(dir, name)).Weights(t.Context())).Names(); len(got) < 20 || !slices.Equal(got, want) {
			t.Errorf("%q: got %v", name, got)
		}
	}
	requireError(t, second(open(t, sharded.with(files{shard: ""}).folder(t)).Weights(t.Context())), shard, "missing")
}

func safetensorsFile(header string, size int) string {
	return string([]byte{byte(len(header)), 0, 0, 0, 0, 0, 0, 0}) + header + strings.Repeat("\x00", size)
}

func TestBadWeightsNameTheFileAndTheWayOut(t *testing.T) {
	const name = "model.safetensors"
	good := readFolder(tinyLlama)
	for cause, contents := range map[string]string{
		"git lfs pull":      "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n",
		"web page":          "<!DOCTYPE html><html>",
		"cut short or":      good[name][:len(good[name])-1],
		"cut short at 100":  good[name][:100],
		"cut short at 3":    good[name][:3],
		"not a safetensors": "PK\x03\x04 and the rest of a zip file",
		"type F4":           safetensorsFile(`{"a":{"dtype":"F4","shape":[2],"data_offsets":[0,1]}}`, 1),
		"impossible shape":  safetensorsFile(`{"a":{"dtype":"U8","shape":[0,18446744073709551615],"data_offsets":[0,0]}}`, 0),
	} {
		requireError(t, second(open(t, good.with(files{name: contents}).folder(t)).Weights(t.Context())), name, cause)
	}
}

func TestBadSettingsNameTheFile(t *testing.T) {
	c := open(t, files{"config.json": "{\n\"a\": 1,\n}", "generation_config.json": `{"top_p": "high"}`}.folder(t))
	requireError(t, second(c.Config(t.Context())), "line 3 of config.json")
	c = open(t, files{"generation_config.json": `{"top_p": "high"}`, "adapter_config.json": "{}"}.folder(t))
	requireError(t, second(c.GenerationConfig(t.Context())), "top_p in generation_config.json")
	requireError(t, second(c.Config(t.Context())), "LoRA adapter")
	requireError(t, second(c.ReadFile(t.Context(), "../config.json")), "inside the model")
}

func TestBadNames(t *testing.T) {
	for _, name := range []string{"./nowhere", "/no/such/folder", "model.gguf", "models/model.gguf", "a/b/c", "internal/hub/typo.gguf", "two words"} {
		requireError(t, second(loader.Open(t.Context(), name)), name, "no file or folder")
	}
	requireError(t, second(loader.Open(t.Context(), "owner/model@../x")), "not a revision")
	requireError(t, second(loader.Open(t.Context(), ggufFiles)), "several GGUF", "tiny-llama.gguf")
	requireError(t, second(loader.Open(t.Context(), tinyLlama, loader.Quantize("q3"))), `"q3"`, "q4_k_m")
}

func TestLocalGGUFForms(t *testing.T) {
	all := readFolder(ggufFiles)
	for file, name := range map[string]string{"sha256-blob": "sha256-blob", "only.GGUF": ""} {
		dir := files{file: all["tiny-llama.gguf"]}.folder(t)
		if config := must(open(t, filepath.Join(dir, name)).Config(t.Context())); !strings.Contains(string(config), `"llama"`) {
			t.Errorf("%s: got %s", file, config)
		}
	}
	const first = "tiny-mistral-00001-of-00002.gguf"
	requireError(t, second(open(t, files{first: all[first]}.folder(t)).Config(t.Context())), "tiny-mistral-00002-of-00002.gguf")
	requireError(t, second(open(t, files{"renamed.gguf": all[first]}.folder(t)).Config(t.Context())), "one of 2 parts")
}

func TestWeightsAfterClose(t *testing.T) {
	c := open(t, tinyLlama)
	weights := must(c.Weights(t.Context()))
	norm := must(weights.Tensor("model.norm.weight", device.CPU()))
	must(0, c.Close())
	requireError(t, tensor.Try(func() { tensor.ToSlice[float32](norm) }), "model.safetensors", "closed")
	requireError(t, second(weights.Tensor("model.norm.weight", device.CPU())), "closed")
}

func TestQuantizedFilesAreNotQuantizedAgain(t *testing.T) {
	path := filepath.Join(t.TempDir(), "q8.gguf")
	must(0, open(t, ggufFiles+"tiny-llama.gguf", loader.Quantize("q8_0")).SaveGGUF(t.Context(), path, loader.GGUFOptions{}))
	requireError(t, second(open(t, path, loader.Quantize("q4_0")).Weights(t.Context())), "already quantised")
}

func TestBadAdapters(t *testing.T) {
	good := readFolder(adapters + "all-linear")
	for cause, changes := range map[string]files{
		"has no adapter_config.json": {"adapter_config.json": ""},
		`"IA3"`:                      {"adapter_config.json": `{"peft_type": "IA3"}`},
		"layer_replication":          {"adapter_config.json": `{"layer_replication": [[0, 2]]}`},
		"changes the base model":     {"adapter_config.json": `{"init_lora_weights": "pissa"}`},
		"alpha_pattern":              {"adapter_config.json": `{"alpha_pattern": {"(": 1}}`},
		"has no weight":              readFolder(adapters + "conv1d"),
		"in the model and":           readFolder(adapters + "whole"),
	} {
		c := open(t, tinyLlama, loader.LoRA(good.with(changes).folder(t)))
		requireError(t, second(c.Weights(t.Context())), "LoRA adapter", cause)
	}
}
