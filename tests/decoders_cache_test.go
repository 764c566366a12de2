package tests

import (
	"fmt"
	"slices"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// However a sequence is cut into steps, batched, forked or rewound, its logits are those of transformers' one pass.
func init() {
	deviceChecks["decoder caches"] = func(t *testing.T, dev *device.Device) {
		// Windows below a page of the cache, of exactly one, and above one.
		windows := map[string]int{"tiny-llama": 0, "tiny-gpt2": 0, "tiny-gemma3": 16, "tiny-qwen2": 64, "tiny-mistral": 70}
		for name, window := range windows {
			t.Run(name, func(t *testing.T) {
				r := decoderCaseNamed(name).open(t, dev)
				t.Run("chunks", r.checkChunks)
				t.Run("no outputs", r.checkNoOutputs)
				t.Run("ragged", r.checkRaggedBatch)
				t.Run("fork", r.checkFork)
				t.Run("truncate", func(t *testing.T) { r.checkTruncate(t, window) })
				t.Run("f16", r.checkF16)
				if window > 0 {
					t.Run("window", func(t *testing.T) { r.checkWindow(t, window) })
				}
			})
		}
		t.Run("far", func(t *testing.T) {
			r, cache := decoderCaseNamed("far-yarn").open(t, dev), nn.NewCache(tensor.F32)
			for chunk := range slices.Chunk(r.ids[:r.first], 500) {
				r.forward(chunk, nn.Sequence{Tokens: len(chunk), Cache: cache, SkipOutputs: len(chunk)})
			}
			r.decode(t, cache, len(r.ids))
		})
	}
}

// feed brings a cache to the given length in one step, and checks every row.
func (r *decoderReference) feed(t *testing.T, cache *nn.Cache, length int) {
	t.Helper()
	start := cache.Len()
	r.compare(t, r.forward(r.ids[start:length], nn.Sequence{Tokens: length - start, Cache: cache}), start, length)
}

// decode does the same a token at a time.
func (r *decoderReference) decode(t *testing.T, cache *nn.Cache, length int) {
	t.Helper()
	for cache.Len() < length {
		r.feed(t, cache, cache.Len()+1)
	}
}

func (r *decoderReference) checkChunks(t *testing.T) {
	cache := nn.NewCache(tensor.F32)
	for _, length := range []int{1, 3, 63, 64, 65, 200, len(r.ids)} {
		r.feed(t, cache, length)
	}
}

func (r *decoderReference) checkNoOutputs(t *testing.T) {
	cache := nn.NewCache(tensor.F32)
	if logits := r.forward(r.ids[:30], nn.Sequence{Tokens: 30, Cache: cache, SkipOutputs: 30}); len(logits) > 0 {
		t.Fatalf("got %d logits from a step that wants none", len(logits))
	}
	r.feed(t, cache, 32)
}

func (r *decoderReference) checkWindow(t *testing.T, window int) {
	for _, length := range []int{window - 1, window, window + 1, 2*window + 1} {
		t.Run(fmt.Sprint(length), func(t *testing.T) {
			cache := nn.NewCache(tensor.F32)
			r.feed(t, cache, length)
			r.decode(t, cache, length+2)
		})
	}
	r.decode(t, nn.NewCache(tensor.F32), len(r.ids))
}

// checkRaggedBatch joins a decode, the middle of a prompt, the end of one and a sequence with no cache.
func (r *decoderReference) checkRaggedBatch(t *testing.T) {
	parts := []struct{ lo, hi, skip int }{{130, 131, 0}, {10, 40, 30}, {60, 90, 29}, {0, 7, 0}}
	var ids []int
	var sequences []nn.Sequence
	for _, p := range parts {
		seq := nn.Sequence{Tokens: p.hi - p.lo, SkipOutputs: p.skip}
		if p.lo > 0 {
			seq.Cache = nn.NewCache(tensor.F32)
			r.feed(t, seq.Cache, p.lo)
		}
		ids, sequences = append(ids, r.ids[p.lo:p.hi]...), append(sequences, seq)
	}
	logits := r.forward(ids, sequences...)
	for i, p := range parts {
		if size := (p.hi - p.lo - p.skip) * len(r.last); size > 0 {
			r.compare(t, logits[:size], p.lo+p.skip, p.hi)
			logits = logits[size:]
		}
		if cache := sequences[i].Cache; cache != nil {
			r.feed(t, cache, p.hi+1)
		}
	}
	if len(logits) > 0 {
		t.Errorf("%d logits too many", len(logits))
	}
}

// stray adds tokens that differ from the reference's.
func (r *decoderReference) stray(cache *nn.Cache, tokens int) {
	r.forward(slices.Repeat([]int{7}, tokens), nn.Sequence{Tokens: tokens, Cache: cache, SkipOutputs: tokens})
}

func (r *decoderReference) checkFork(t *testing.T) {
	parent := nn.NewCache(tensor.F32)
	r.feed(t, parent, 100)
	child, other := parent.Fork(), parent.Fork()
	r.feed(t, child, 102)
	r.stray(other, 40)
	r.feed(t, parent, 110)
	parent.Reset()
	r.feed(t, child, 140)
}

func (r *decoderReference) checkTruncate(t *testing.T, window int) {
	cache := nn.NewCache(tensor.F32)
	r.feed(t, cache, 150)
	r.stray(cache, 50)
	if length := cache.Truncate(150); length != 150 {
		t.Fatalf("undoing the latest step left %d tokens, want 150", length)
	}
	r.feed(t, cache, 160)
	if length := cache.Truncate(20); window == 0 && length != 20 {
		t.Fatalf("Truncate(20) left %d tokens", length)
	}
	r.feed(t, cache, 70) // from 20, or from the start if the window has dropped those tokens
}

func (r *decoderReference) checkF16(t *testing.T) {
	rounded, cache := *r, nn.NewCache(tensor.F16)
	rounded.tolerance = f16Tolerance
	rounded.feed(t, cache, len(r.ids)-3)
	rounded.decode(t, cache, len(r.ids))
}
