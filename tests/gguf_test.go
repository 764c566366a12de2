package tests

import (
	"encoding/json"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/device"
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
	r := decoderReference{model: must(loadDecoder(config, weights, dev, len(ids))), dev: dev}
	return r.forward(ids, nn.Sequence{Tokens: len(ids), SkipOutputs: len(ids) - 1})
}

func copyCheckpoint(t *testing.T, name string) string {
	dir := t.TempDir()
	must(0, os.CopyFS(dir, os.DirFS("../weights/"+name)))
	return dir
}

// saveAsGGUF writes a checkpoint and opens what it wrote.
func saveAsGGUF(t *testing.T, c *loader.Checkpoint) (*loader.Checkpoint, error) {
	path := filepath.Join(t.TempDir(), "model.gguf")
	if err := c.SaveGGUF(t.Context(), path, nil); err != nil {
		return nil, err
	}
	return openCheckpoint(t, path), nil
}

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
func TestGGUFAgreesWithSafetensors(t *testing.T) {
	var cases map[string]map[string]any
	must(0, json.Unmarshal(must(os.ReadFile("testdata/gguf/changes.json")), &cases))
	ids := make([]int, 150)
	for i := range ids {
		ids[i] = i * i % 317
	}
	for name, changes := range cases {
		t.Run(name, func(t *testing.T) {
			original := openCheckpoint(t, "../weights/"+name)
			config, weights := checkpointFiles(t, original)
			maps.Copy(config, changes)
			want := lastLogits(config, weights, device.CPU(), ids)

			parts := must(filepath.Glob("testdata/gguf/" + name + "*.gguf"))
			converted := openCheckpoint(t, parts[len(parts)-1])
			for _, c := range []*loader.Checkpoint{converted, must(saveAsGGUF(t, converted))} {
				config, weights = checkpointFiles(t, c)
				requireWithin(t, "logits", lastLogits(config, weights, device.CPU(), ids), want, logitTolerance)
				requireSameText(t, c, original)
			}
		})
	}
}

func TestSavedGGUFMatchesTransformers(t *testing.T) {
	refused := map[string]string{
		"gelu-epsilon": "activation", "gpt2-by-depth": "scale_attn_by_inverse_layer_idx", "gpt2-unscaled": "cannot express",
	}
	for _, c := range decoderCases() {
		t.Run(c.Name, func(t *testing.T) {
			config, _ := c.files(t)
			dir := copyCheckpoint(t, c.Checkpoint)
			must(0, os.WriteFile(filepath.Join(dir, "config.json"), must(json.Marshal(config)), 0o666))
			original := openCheckpoint(t, dir)
			saved, err := saveAsGGUF(t, original)
			if cause, ok := refused[c.Name]; ok && err != nil && strings.Contains(err.Error(), cause) {
				return
			} else if ok || err != nil {
				t.Fatalf("got error %v, want %q", err, cause)
			}
			config, weights := checkpointFiles(t, saved)
			c.openWith(t, config, weights, device.CPU()).checkOnePass(t)
			requireSameText(t, saved, original)
		})
	}
}

func TestSavedGGUFKeepsTheTokenizer(t *testing.T) {
	texts, _ := tokenizerReference(t, "tiny")
	for _, name := range []string{"llama2", "llama3", "qwen", "gemma", "bert"} {
		t.Run(name, func(t *testing.T) {
			want, dir := tinyTokenizer(t, name), t.TempDir()
			must(0, os.WriteFile(dir+"/tokenizer.json", readTokenizerData(t, name+".json.gz"), 0o666))
			must(0, os.WriteFile(dir+"/config.json", []byte(`{"model_type": "llama"}`), 0o666))
			must(0, loader.SaveTensors(dir+"/model.safetensors", map[string]*tensor.Tensor{
				"model.embed_tokens.weight": tensor.Zeros(device.CPU(), tensor.F32, want.Size()+3, 2),
			}))
			got := must(must(saveAsGGUF(t, openCheckpoint(t, dir))).Tokenizer(t.Context()))
			for _, text := range texts[:2000] {
				// GGUF has no place for the flags of added tokens.
				if bare := want.Encode(text, tokenizer.WithoutSpecialTokens()); slices.ContainsFunc(bare, want.IsSpecial) {
					continue
				}
				if !slices.Equal(got.Encode(text), want.Encode(text)) {
					t.Fatalf("%q:\n got %v\nwant %v", text, got.Encode(text), want.Encode(text))
				}
			}
		})
	}
}

// checkQuantizedWeights bounds the damage by transformers' logits, and requires a saved file to lose nothing more.
func checkQuantizedWeights(t *testing.T, dev *device.Device) {
	for _, c := range []struct {
		checkpoint, mix string
		noise           float64 // the most error, as a share of the logits' size
	}{
		{"tiny-llama-wide", "q8_0", 0.04}, {"tiny-llama-wide", "q6_k", 0.1}, {"tiny-llama-wide", "q5_k_m", 0.15},
		{"tiny-llama-wide", "q4_k_m", 0.3}, {"tiny-llama", "q4_0", 0.4}, {"tiny-llama", "q4_1", 0.4},
		{"tiny-llama", "q5_k_m", 0.2}, {"tiny-qwen3", "q4_k_m", 0.2}, {"tiny-mistral", "q8_0", 0.04},
		{"tiny-qwen2", "q8_0", 0.04}, {"tiny-phi3", "q8_0", 0.04}, {"tiny-gpt2", "q8_0", 0.04}, {"tiny-gemma3", "q8_0", 0.04},
	} {
		t.Run(c.checkpoint+"/"+c.mix, func(t *testing.T) {
			reference := decoderCaseNamed(c.checkpoint).open(t, dev)
			quantized := openCheckpoint(t, "../weights/"+c.checkpoint, loader.Quantize(c.mix))
			config, weights := checkpointFiles(t, quantized)
			got := lastLogits(config, weights, dev, reference.ids)
			var noise, signal float64
			for i, want := range reference.last {
				noise, signal = math.Hypot(noise, float64(got[i]-want)), math.Hypot(signal, float64(want))
			}
			if share := noise / signal; !(1e-3 < share && share < c.noise) {
				t.Errorf("the error is %.3f of the logits, want some but under %v", share, c.noise)
			}

			saved := must(must(saveAsGGUF(t, quantized)).Weights(t.Context()))
			for _, info := range saved.Describe() {
				if info.DType.IsQuantized() {
					values := func(from nn.Source) []float32 { return tensor.ToSlice[float32](must(from.Tensor(info.Name, dev))) }
					if !slices.Equal(values(saved), values(weights)) {
						t.Errorf("%s changed in the file", info.Name)
					}
				}
			}
		})
	}
}
