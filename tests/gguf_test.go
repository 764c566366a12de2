package tests

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/internal/testing/decodertest"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
	"github.com/wick/wick/tokenizer"
)

func init() { deviceChecks["quantised weights"] = checkQuantizedWeights }

func openCheckpoint(t *testing.T, name string, opts ...loader.Option) *loader.Checkpoint {
	checkpoint := must(loader.Open(t.Context(), name, opts...))
	t.Cleanup(func() { checkpoint.Close() })
	return checkpoint
}

func checkpointFiles(t *testing.T, c *loader.Checkpoint) (config map[string]any, weights nn.Source) {
	must(0, json.Unmarshal(must(c.Config(t.Context())), &config))
	return config, must(c.Weights(t.Context()))
}

// lastLogits runs a decoder over ids in one pass.
func lastLogits(config map[string]any, weights nn.Source, dev *device.Device, ids []int) []float32 {
	r := decodertest.Reference{Model: must(loadDecoder(config, weights, dev, len(ids))), Device: dev}
	return r.Forward(ids, nn.Sequence{Tokens: len(ids), SkipOutputs: len(ids) - 1})
}

func copyCheckpoint(t *testing.T, name string) string {
	dir := t.TempDir()
	must(0, os.CopyFS(dir, os.DirFS("../weights/"+name)))
	return dir
}

// saveAsGGUF writes a checkpoint and opens what it wrote.
func saveAsGGUF(t *testing.T, c *loader.Checkpoint) (*loader.Checkpoint, error) {
	path := filepath.Join(t.TempDir(), "model.gguf")
	if err := c.SaveGGUF(t.Context(), path, loader.GGUFOptions{}); err != nil {
		return nil, err
	}
	return openCheckpoint(t, path), nil
}

// requireSameText compares two forms of one model with each other.
func requireSameText(t *testing.T, got, want *loader.Checkpoint) {
	t.Helper()
	messages := []tokenizer.Message{{Role: "user", Content: "Why is  the sky blue? 12345 é"}}
	prompt := func(c *loader.Checkpoint) []int {
		text := must(must(c.ChatTemplate(t.Context())).Render(messages, tokenizer.ChatOptions{}))
		return must(c.Tokenizer(t.Context())).Encode(text)
	}
	if got, want := prompt(got), prompt(want); !slices.Equal(got, want) {
		t.Errorf("prompt ids\n got %v\nwant %v", got, want)
	}
	stops := must(got.GenerationConfig(t.Context())).StopIDs
	for _, id := range must(want.GenerationConfig(t.Context())).StopIDs {
		if !slices.Contains(stops, id) {
			t.Errorf("the stop ids %v lack %d", stops, id)
		}
	}
}

// The files come from llama.cpp's converter, through reference/gguf_converted.py.
func TestConvertedGGUFMatchesTransformers(t *testing.T) {
	for _, a := range ggufAnswers("decoders") {
		t.Run(a.Checkpoint, func(t *testing.T) {
			parts := must(filepath.Glob("testdata/gguf/" + a.Checkpoint + "*.gguf"))
			converted := openCheckpoint(t, parts[len(parts)-1])
			for _, c := range []*loader.Checkpoint{converted, must(saveAsGGUF(t, converted))} {
				a.check(t, c.Name(), logitTolerance)
				requireSameText(t, c, openCheckpoint(t, "../weights/"+a.Checkpoint))
			}
		})
	}
}

// These files come from the same script, each for the decoder case of its name.
func TestConvertedFamiliesMatchTransformers(t *testing.T) {
	for _, file := range must(filepath.Glob("testdata/gguf/converted/*.gguf")) {
		c := decoderCaseNamed(strings.TrimSuffix(filepath.Base(file), ".gguf"))
		t.Run(c.Name, func(t *testing.T) {
			converted := openCheckpoint(t, file)
			for _, form := range []*loader.Checkpoint{converted, must(saveAsGGUF(t, converted))} {
				config, weights := checkpointFiles(t, form)
				c.openWith(t, config, weights, device.CPU()).CheckOnePass(t)
				requireSameText(t, form, openCheckpoint(t, "../weights/"+c.Checkpoint))
			}
		})
	}
}

func TestSavedGGUFMatchesTransformers(t *testing.T) {
	for _, c := range decoderCases() {
		t.Run(c.Name, func(t *testing.T) {
			config, _ := c.files(t)
			dir := copyCheckpoint(t, c.Checkpoint)
			must(0, os.WriteFile(filepath.Join(dir, "config.json"), must(json.Marshal(config)), 0o666))
			original := openCheckpoint(t, dir)
			saved, err := saveAsGGUF(t, original)
			if c.Unwritable != "" && err != nil && strings.Contains(err.Error(), c.Unwritable) {
				return
			} else if c.Unwritable != "" || err != nil {
				t.Fatalf("got error %v, want %q", err, c.Unwritable)
			}
			config, weights := checkpointFiles(t, saved)
			c.openWith(t, config, weights, device.CPU()).CheckOnePass(t)
			requireSameText(t, saved, original)
		})
	}
}

// A round trip: the tokenizers that it starts from are compared with Hugging Face's elsewhere.
func TestSavedGGUFKeepsTheTokenizer(t *testing.T) {
	texts, _ := tokenizerReference(t, "tiny")
	cases := []string{"llama2 llama", "llama3 llama", "qwen llama", "gemma llama", "gemma gemma4_text", "bert llama"}
	for _, c := range cases {
		t.Run(c, func(t *testing.T) {
			name, modelType, _ := strings.Cut(c, " ")
			want, dir := tinyTokenizer(t, name), t.TempDir()
			must(0, os.WriteFile(dir+"/tokenizer.json", readTokenizerData(t, name+".json.gz"), 0o666))
			must(0, os.WriteFile(dir+"/config.json", []byte(`{"model_type": "`+modelType+`"}`), 0o666))
			must(0, loader.SaveTensors(dir+"/model.safetensors", map[string]*tensor.Tensor{
				"model.embed_tokens.weight": tensor.Zeros(device.CPU(), tensor.F32, want.Size()+3, 2),
			}))
			got := must(must(saveAsGGUF(t, openCheckpoint(t, dir))).Tokenizer(t.Context()))
			for _, text := range texts[:2000] {
				if !slices.Equal(got.Encode(text), want.Encode(text)) {
					t.Fatalf("%q:\n got %v\nwant %v", text, got.Encode(text), want.Encode(text))
				}
			}
		})
	}
}

// Quantising may cost little more than it does in llama.cpp, as reference/gguf_written.py measured on these ids.
// The margin is for chance: the two round activations differently, and random weights magnify every difference.
func checkQuantizedWeights(t *testing.T, dev *device.Device) {
	var peerNoise map[string]float64
	must(0, json.Unmarshal(must(os.ReadFile("testdata/gguf/noise.json")), &peerNoise))
	logits := func(t *testing.T, c *loader.Checkpoint) []float32 {
		config, weights := checkpointFiles(t, c)
		r := decodertest.Reference{Model: must(loadDecoder(config, weights, dev, 0)), Device: dev}
		return r.Forward(squareIDs(16), nn.Sequence{Tokens: 16})
	}
	for name, limit := range peerNoise {
		t.Run(name, func(t *testing.T) {
			checkpoint, mix, _ := strings.Cut(name, "/")
			exact := logits(t, openCheckpoint(t, "../weights/"+checkpoint))
			quantized := openCheckpoint(t, "../weights/"+checkpoint, loader.Quantize(mix))
			for _, c := range []*loader.Checkpoint{quantized, must(saveAsGGUF(t, quantized))} {
				var noise, signal float64
				for i, got := range logits(t, c) {
					noise, signal = math.Hypot(noise, float64(got-exact[i])), math.Hypot(signal, float64(exact[i]))
				}
				if share := noise / signal; !(limit/4 < share && share < 1.5*limit) {
					t.Errorf("%s: the error is %.4f of the logits, and llama.cpp's %.4f", c.Name(), share, limit)
				}
			}
		})
	}
}

func squareIDs(n int) (ids []int) {
	for i := range n {
		ids = append(ids, i*i%311)
	}
	return ids
}
