package tests

import (
	"encoding/json"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/internal/testing/decodertest"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// The files here come from reference/packed.py.

func TestEveryFloat8HasPyTorchsValue(t *testing.T) {
	tensors := must(loader.LoadTensors("testdata/packed/float8.safetensors", device.CPU()))
	for _, name := range []string{"torch.float8_e4m3fn", "torch.float8_e5m2", "torch.float8_e8m0fnu"} {
		got, want := tensor.ToSlice[float32](tensors[name]), tensor.ToSlice[float32](tensors[name+".want"])
		same := func(a, b float32) bool { return math.Float32bits(a) == math.Float32bits(b) || a != a && b != b }
		if !slices.EqualFunc(got, want, same) {
			t.Errorf("%s:\n got %v\nwant %v", name, got, want)
		}
	}
}

// widened serves quantised weights as floats, so that no activation is rounded for them.
type widened struct{ nn.Source }

func (w widened) Tensor(name string, dev *device.Device) (*tensor.Tensor, error) {
	t, err := w.Source.Tensor(name, dev)
	if err != nil {
		return nil, err
	}
	return t.To(tensor.F32), nil
}

func checkUnpacked(t *testing.T, c *loader.Checkpoint, reference string) {
	config, weights := checkpointFiles(t, c)
	r := decodertest.Open(t, "testdata/packed/"+reference+".safetensors", device.CPU())
	r.Model = must(loadDecoder(config, widened{weights}, device.CPU(), len(r.IDs)))
	r.CheckOnePass(t)
}

func TestFP8MatchesTransformers(t *testing.T) {
	for _, d := range []string{"bfloat16", "float32"} {
		t.Run(d, func(t *testing.T) {
			dir := copyCheckpoint(t, "tiny-qwen3-fp8")
			config, _ := checkpointFiles(t, openCheckpoint(t, dir))
			config["dtype"] = d
			must(0, os.WriteFile(dir+"/config.json", must(json.Marshal(config)), 0o666))
			c := openCheckpoint(t, dir)
			checkUnpacked(t, c, "fp8-"+d)
			checkUnpacked(t, must(saveAsGGUF(t, c)), "fp8-"+d)
		})
	}
}

func TestMXFP4MatchesTransformers(t *testing.T) {
	published := openCheckpoint(t, "../weights/tiny-gpt-oss-mxfp4")
	for _, c := range []*loader.Checkpoint{published, must(saveAsGGUF(t, published)), openCheckpoint(t, "testdata/packed/mxfp4.gguf")} {
		checkUnpacked(t, c, "mxfp4")
	}
}

func TestQuantisingLeavesMXFP4Experts(t *testing.T) {
	c := openCheckpoint(t, "../weights/tiny-gpt-oss-mxfp4", loader.Quantize("q8_0"))
	for _, form := range []*loader.Checkpoint{c, must(saveAsGGUF(t, c))} {
		types := map[string]tensor.DType{}
		for _, info := range must(form.Describe(t.Context())) {
			types[strings.TrimPrefix(info.Name, "model.layers.1.")] = info.DType
		}
		if types["mlp.experts.up_proj.weight"] != tensor.MXFP4 || types["self_attn.q_proj.weight"] != tensor.Q8_0 {
			t.Errorf("%s has the types %v", form.Name(), types)
		}
		config, weights := checkpointFiles(t, form)
		exact := lastLogits(config, widened{weights}, device.CPU(), squareIDs(4))
		requireWithin(t, "logits from 8-bit activations", lastLogits(config, weights, device.CPU(), squareIDs(4)), exact, 0.3)
	}
}

func TestDamagedPackedWeightsAreNamed(t *testing.T) {
	const scale, experts = "model.layers.1.mlp.up_proj.weight_scale_inv", "model.layers.1.mlp.experts."
	for _, c := range []struct{ checkpoint, old, new, cause string }{
		{"tiny-qwen3-fp8", scale, strings.Replace(scale, "_inv", "_xyz", 1), scale + " is missing"},
		{"tiny-qwen3-fp8", `"shape":[6,2]`, `"shape":[1,12]`, "no grid of blocks"},
		{"tiny-gpt-oss-mxfp4", experts + "down_proj_scales", experts + "down_proj_others", experts + "down_proj is missing"},
		{"tiny-gpt-oss-mxfp4", experts + "down_proj_bias", experts + "down_proj_else", "down_proj_bias is missing"},
	} {
		dir := copyCheckpoint(t, c.checkpoint)
		file := string(must(os.ReadFile(dir + "/model.safetensors")))
		file = string([]byte{file[0] + byte(len(c.new)-len(c.old))}) + strings.Replace(file[1:], c.old, c.new, 1)
		must(0, os.WriteFile(dir+"/model.safetensors", []byte(file), 0o666))
		if _, err := openCheckpoint(t, dir).Weights(t.Context()); err == nil || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("with %s: got %v, want %q", c.new, err, c.cause)
		}
	}
}
