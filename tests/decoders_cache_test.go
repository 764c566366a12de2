package tests

import (
	"slices"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// cachedCases have sliding windows below a page of the cache, of exactly one, and above one.
func cachedCases() []decoderCase {
	return slices.DeleteFunc(decoderCases(), func(c decoderCase) bool { return c.Window == nil })
}

func init() {
	deviceChecks["decoder caches"] = func(t *testing.T, dev *device.Device) {
		for _, c := range cachedCases() {
			t.Run(c.Name, func(t *testing.T) { c.open(t, dev).CheckCaches(t, *c.Window) })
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
	for _, c := range cachedCases() {
		t.Run(c.Name, func(t *testing.T) { c.open(t, device.CPU()).CheckScheduled(t, tok) })
	}
}
