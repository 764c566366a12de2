package decodertest

import (
	"fmt"
	"slices"
	"testing"

	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// CheckCaches feeds the sequence through caches in every way. window is that of the model's sliding layers, or 0.
func (r *Reference) CheckCaches(t *testing.T, window int) {
	t.Run("chunks", r.checkChunks)
	t.Run("no outputs", r.checkNoOutputs)
	t.Run("ragged", r.checkRaggedBatch)
	t.Run("fork", r.checkFork)
	t.Run("truncate", func(t *testing.T) { r.checkTruncate(t, window) })
	t.Run("snapshots", r.checkSnapshots)
	t.Run("f16", r.checkF16)
	if window > 0 {
		t.Run("window", func(t *testing.T) { r.checkWindow(t, window) })
	}
}

// Feed brings a cache to the given length in one step, and checks every row.
func (r *Reference) Feed(t *testing.T, cache *nn.Cache, length int) {
	t.Helper()
	start := cache.Len()
	r.compare(t, r.Forward(r.IDs[start:length], nn.Sequence{Tokens: length - start, Cache: cache}), start, length)
}

// Decode does the same a token at a time.
func (r *Reference) Decode(t *testing.T, cache *nn.Cache, length int) {
	t.Helper()
	for cache.Len() < length {
		r.Feed(t, cache, cache.Len()+1)
	}
}

func (r *Reference) checkChunks(t *testing.T) {
	cache := nn.NewCache(tensor.F32)
	for _, length := range []int{1, 3, 63, 64, 65, 200, len(r.IDs)} {
		r.Feed(t, cache, length)
	}
}

func (r *Reference) checkNoOutputs(t *testing.T) {
	cache := nn.NewCache(tensor.F32)
	if logits := r.Forward(r.IDs[:30], nn.Sequence{Tokens: 30, Cache: cache, SkipOutputs: 30}); len(logits) > 0 {
		t.Fatalf("got %d logits from a step that wants none", len(logits))
	}
	r.Feed(t, cache, 32)
}

func (r *Reference) checkWindow(t *testing.T, window int) {
	for _, length := range []int{window - 1, window, window + 1, 2*window + 1} {
		t.Run(fmt.Sprint(length), func(t *testing.T) {
			cache := nn.NewCache(tensor.F32)
			r.Feed(t, cache, length)
			r.Decode(t, cache, length+2)
		})
	}
	r.Decode(t, nn.NewCache(tensor.F32), len(r.IDs))
}

// checkRaggedBatch joins a decode, the middle of a prompt, the end of one and a sequence with no cache.
func (r *Reference) checkRaggedBatch(t *testing.T) {
	parts := []struct{ lo, hi, skip int }{{130, 131, 0}, {10, 40, 30}, {60, 90, 29}, {0, 7, 0}}
	var ids []int
	var sequences []nn.Sequence
	for _, p := range parts {
		seq := nn.Sequence{Tokens: p.hi - p.lo, SkipOutputs: p.skip}
		if p.lo > 0 {
			seq.Cache = nn.NewCache(tensor.F32)
			r.Feed(t, seq.Cache, p.lo)
		}
		ids, sequences = append(ids, r.IDs[p.lo:p.hi]...), append(sequences, seq)
	}
	logits := r.Forward(ids, sequences...)
	for i, p := range parts {
		if size := (p.hi - p.lo - p.skip) * len(r.last); size > 0 {
			r.compare(t, logits[:size], p.lo+p.skip, p.hi)
			logits = logits[size:]
		}
		if cache := sequences[i].Cache; cache != nil {
			r.Feed(t, cache, p.hi+1)
		}
	}
	if len(logits) > 0 {
		t.Errorf("%d logits too many", len(logits))
	}
}

// stray adds tokens that differ from the reference's.
func (r *Reference) stray(cache *nn.Cache, tokens int) {
	r.Forward(slices.Repeat([]int{7}, tokens), nn.Sequence{Tokens: tokens, Cache: cache, SkipOutputs: tokens})
}

func (r *Reference) checkFork(t *testing.T) {
	parent := nn.NewCache(tensor.F32)
	r.Feed(t, parent, 100)
	child, other := parent.Fork(), parent.Fork()
	r.Feed(t, child, 102)
	r.stray(other, 40)
	r.Feed(t, parent, 110)
	parent.Reset()
	r.Feed(t, child, 140)
}

func (r *Reference) checkTruncate(t *testing.T, window int) {
	cache := nn.NewCache(tensor.F32)
	r.Feed(t, cache, 150)
	rewinds := cache.CanRewind()
	if !rewinds {
		cache.Snapshot()
	}
	r.stray(cache, 50)
	if length := cache.Truncate(150); length != 150 {
		t.Fatalf("undoing the latest step left %d tokens, want 150", length)
	}
	r.Feed(t, cache, 160)
	if length := cache.Truncate(20); window == 0 && rewinds && length != 20 {
		t.Fatalf("Truncate(20) left %d tokens", length)
	}
	r.Feed(t, cache, 70) // from 20, or from the start if a window has dropped those tokens or a state cannot rewind
}

// checkSnapshots goes back further than a window or a recurrence could, in a fork that outlives its parent.
func (r *Reference) checkSnapshots(t *testing.T) {
	parent := nn.NewCache(tensor.F32)
	for _, length := range []int{40, 42, 80, 120, 121, 160} { // The snapshots at 42 and 121 give way.
		r.Feed(t, parent, length)
		parent.Snapshot()
	}
	r.stray(parent, 50)
	cache := parent.Fork()
	parent.Reset()
	for _, snapshot := range []int{160, 120, 80, 40, 40} {
		if length := cache.Truncate(min(160, snapshot+5)); length < snapshot {
			t.Fatalf("with a snapshot at %d tokens, Truncate left %d", snapshot, length)
		}
		r.Feed(t, cache, snapshot+9)
	}
	if cache.Reset(); cache.Bytes() != 0 {
		t.Errorf("a cache holds %d bytes after Reset", cache.Bytes())
	}
}

func (r *Reference) checkF16(t *testing.T) {
	rounded, cache := *r, nn.NewCache(tensor.F16)
	rounded.Tolerance = F16Tolerance
	rounded.Feed(t, cache, len(r.IDs)-3)
	rounded.Decode(t, cache, len(r.IDs))
}
