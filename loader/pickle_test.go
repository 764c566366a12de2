package loader_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/loader/internal/hubtest"
	"github.com/wick/wick/tensor"
)

// The files come from torch.save, through tests/reference/pickles.py.
const pickles = "../tests/testdata/pickle/"

func readPickle(name string) string { return string(must(os.ReadFile(pickles + name))) }

func allWeights(t *testing.T, name string, opts ...loader.Option) map[string]*tensor.Tensor {
	weights, all := must(open(t, name, opts...).Weights(t.Context())), map[string]*tensor.Tensor{}
	for _, name := range weights.Names() {
		all[name] = must(weights.Tensor(name, device.CPU()))
	}
	return all
}

func requireSameTensors(t *testing.T, what string, got, want map[string]*tensor.Tensor) {
	t.Helper()
	if len(got) != len(want) || len(want) == 0 {
		t.Errorf("%s: got %d tensors, want %d", what, len(got), len(want))
	}
	for name, w := range want {
		g := got[name]
		if g == nil || g.DType() != w.DType() || !slices.Equal(g.Shape(), w.Shape()) || !bytes.Equal(g.Bytes(), w.Bytes()) {
			t.Errorf("%s: %s is %v, want %v", what, name, g, w)
		}
	}
}

func TestPicklesHoldWhatPyTorchSaved(t *testing.T) {
	dev := device.CPU()
	want := must(loader.LoadTensors(pickles+"views.safetensors", dev))
	for _, name := range []string{"views.bin", "views-legacy.bin", "views-protocol4.bin"} {
		requireSameTensors(t, name+", mapped", allWeights(t, pickles+name), want)
		requireSameTensors(t, name+", loaded", must(loader.LoadTensors(pickles+name, dev)), want)
		requireSameTensors(t, name+", read", must(open(t, pickles).ReadTensors(t.Context(), name, dev)), want)
	}
	for name, source := range map[string]string{"no-extension": "views.bin", "really-safetensors.bin": "views.safetensors"} {
		requireSameTensors(t, name, allWeights(t, filepath.Join(files{name: readPickle(source)}.folder(t), name)), want)
	}
}

func TestPickledWeightsAreMapped(t *testing.T) {
	c := open(t, pickles+"views.bin")
	view := must(must(c.Weights(t.Context())).Tensor("offset", device.CPU()))
	must(0, c.Close())
	requireError(t, tensor.Try(func() { tensor.ToSlice[float32](view) }), "views.bin", "closed")
}

func TestPickledModelsEqualTheirSafetensors(t *testing.T) {
	for _, mix := range []string{"", "f16"} { // Converting transposes GPT-2's matrices.
		got := allWeights(t, pickles+"gpt2", loader.Quantize(mix))
		if got["lm_head.weight"] == nil {
			t.Error("the tied head is missing")
		}
		delete(got, "lm_head.weight")
		want := allWeights(t, "../weights/tiny-gpt2", loader.Quantize(mix))
		requireSameTensors(t, "GPT-2 "+mix, got, want)
	}

	const shard = "pytorch_model-00002-of-00002.bin"
	want := allWeights(t, "../weights/tiny-mistral")
	for _, name := range []string{"", shard, "pytorch_model.bin.index.json"} {
		requireSameTensors(t, "shards by "+name, allWeights(t, pickles+"mistral/"+name), want)
	}
	dir := readFolder(pickles + "mistral").with(files{shard: ""}).folder(t)
	requireError(t, second(open(t, dir).Weights(t.Context())), shard, "missing")
}

func TestAPickledAdapterEqualsItsSafetensors(t *testing.T) {
	dir := readFolder(adapters + "all-linear").
		with(files{"adapter_model.safetensors": "", "adapter_model.bin": readPickle("adapter_model.bin")}).folder(t)
	want := allWeights(t, tinyLlama, loader.LoRA(adapters+"all-linear"))
	requireSameTensors(t, "merged", allWeights(t, tinyLlama, loader.LoRA(dir)), want)
}

func TestTheChoiceOfWeights(t *testing.T) {
	junk := files{"pytorch_model.bin": "junk", "pytorch_model.bin.index.json": "junk"}
	for _, dir := range []string{tinyLlama, "../weights/tiny-mistral"} {
		requireSameTensors(t, dir, allWeights(t, readFolder(dir).with(junk).folder(t)), allWeights(t, dir))
	}
	named := readFolder(tinyLlama).with(files{
		"config.json": `{"transformers_weights": "other.safetensors"}`, "other.safetensors": readPickle("views.safetensors"),
	})
	requireSameTensors(t, "transformers_weights", allWeights(t, named.folder(t)), allWeights(t, pickles+"views.bin"))
	requireError(t, second(open(t, t.TempDir()).Weights(t.Context())), "no model.safetensors or pytorch_model.bin")
}

func TestPicklesComeFromTheHub(t *testing.T) {
	h := readFolder(pickles + "mistral").with(files{"config.json": "{}", "training_args.bin": "unwanted"}).serve(t)
	want := allWeights(t, "../weights/tiny-mistral")
	requireSameTensors(t, "downloaded", allWeights(t, hubtest.Model), want)
	if requests := fmt.Sprint(h.Requests()); strings.Contains(requests, "training_args") {
		t.Errorf("sent %s", requests)
	}
	t.Setenv("HF_HUB_OFFLINE", "1")
	requireSameTensors(t, "cached", allWeights(t, hubtest.Model), want)
}

func TestBadPicklesNameTheFileTheCauseAndTheWayOut(t *testing.T) {
	const resave, download = "save_pretrained", "download it again"
	zip, legacy := readPickle("views.bin"), readPickle("views-legacy.bin")
	for _, bad := range []struct{ contents, cause, wayOut string }{
		{readPickle("object.bin"), `"argparse.Namespace"`, resave},
		{readPickle("object-legacy.bin"), `"argparse.Namespace"`, resave},
		{readPickle("module.bin"), `"torch.nn.modules.linear.Linear"`, resave},
		{readPickle("nested.bin"), "training checkpoint", resave},
		{readPickle("negated.bin"), "negated", resave},
		{readPickle("repeated.bin"), "repeat their elements", resave},
		{readPickle("float8.bin"), "float8_e4m3fn", "bf16"},
		{readPickle("complex.bin"), "ComplexFloat", "bf16"},
		{zip[:len(zip)-1], "cut short", download},
		{zip[:100], "cut short", download},
		{legacy[:len(legacy)-1], "cut short", download},
		{legacy[:300], "cut short", download},
		{strings.Replace(zip, "permuted", "permutes", 1), "checksum", download},
		{strings.ReplaceAll(zip, "data/1", "data/x"), "has no", download},
		{"junk", "not a file from torch.save", download},
		{"version https://git-lfs.github.com/spec/v1\n", "Git LFS", "git lfs pull"},
	} {
		dir := files{"pytorch_model.bin": bad.contents}.folder(t)
		requireError(t, second(open(t, dir).Weights(t.Context())), "pytorch_model.bin", bad.cause, bad.wayOut)
	}
}
