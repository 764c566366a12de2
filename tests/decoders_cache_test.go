package tests

import (
	"slices"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// windows has models whose sliding windows are below a page of the cache, of exactly one, and above one.
var windows = map[string]int{"tiny-llama": 0, "tiny-gpt2": 0, "tiny-gemma3": 16, "tiny-qwen2": 64, "tiny-mistral": 70}

func init() {
	deviceChecks["decoder caches"] = func(t *testing.T, dev *device.Device) {
		for name, window := range windows {
			t.Run(name, func(t *testing.T) { decoderCaseNamed(name).open(t, dev).CheckCaches(t, window) })
		}
		t.Run("far", func(t *testing.T) {
			r, cache := decoderCaseNamed("far-yarn").open(t, dev), nn.NewCache(tensor.F32)
			for chunk := range slices.Chunk(r.IDs[:r.First], 500) {
				r.Forward(chunk, nn.Sequence{Tokens: len(chunk), Cache: cache, SkipOutputs: len(chunk)})
			}
			r.Decode(t, cache, len(r.IDs))
		})
	}
}

func TestScheduledDecoders(t *testing.T) {
	checkpoint := must(loader.Open(t.Context(), "../weights/tiny-llama"))
	defer checkpoint.Close()
	tok := must(checkpoint.Tokenizer(t.Context()))
	for name := range windows {
		t.Run(name, func(t *testing.T) { decoderCaseNamed(name).open(t, device.CPU()).CheckScheduled(t, tok) })
	}
}
