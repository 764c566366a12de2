package cpu

import (
	"github.com/wick/wick/device/internal/cpu/gemm"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/round"
)

const (
	blockPages = 8
	blockKeys  = blockPages * pageTokens
)

// A keyBlock is one head's keys and values in a run of pages. Its methods count positions from the block's start.
type keyBlock struct {
	start        int
	lo, hi       int // the positions in use
	keys, values [blockPages]gemm.Packed
}

// locate moves to the block that holds position first of a span, where the work goes on up to position end. It finds
// all the pages at once, because each is a cache miss, and has each name the one that is read after it.
func (b *keyBlock) locate(l pageLayout, span *backend.Span, head, first, end int) {
	b.start = first / blockKeys * blockKeys
	b.lo, b.hi = first-b.start, min(end-b.start, blockKeys)
	lo, last := b.lo/pageTokens, (b.hi-1)/pageTokens
	for page := lo; page <= last; page++ {
		b.keys[page], b.values[page] = l.locate(span, b.start+page*pageTokens, head)
	}
	for page := lo; page < last; page++ {
		b.keys[page].Precede(b.keys[page+1])
		b.values[page].Precede(b.values[page+1])
	}
	b.keys[last].Precede(b.values[lo])
	if next := b.start + blockKeys; next < end {
		keys, _ := l.locate(span, next, head)
		b.values[last].Precede(keys)
	}
}

// clip returns the block's part of a range of the span's positions.
func (b *keyBlock) clip(lo, hi int) (int, int) { return max(lo-b.start, b.lo), min(hi-b.start, b.hi) }

// score stores the products of some queries with the keys in [lo, hi), and with the others in their panels.
func (b *keyBlock) score(scores, queries gemm.Matrix, rows, headDim, lo, hi int) {
	for key := lo / pageTokens * pageTokens; key < hi; key += pageTokens {
		cols := min(pageTokens, round.Up(hi-key, gemm.PanelWidth))
		gemm.Multiply(scores.From(0, key), queries, b.keys[key/pageTokens], gemm.Matrix{}, rows, cols, headDim)
	}
}

// addValues adds the weighted values in [lo, hi) to some rows of sums.
func (b *keyBlock) addValues(sums, weights gemm.Matrix, rows, lo, hi int) {
	for key := lo; key < hi; key = (key/pageTokens + 1) * pageTokens {
		values := b.values[key/pageTokens].From(0, key%pageTokens*gemm.PanelWidth)
		gemm.Multiply(sums, weights.From(0, key), values, sums, rows, sums.Stride, min(pageTokens-key%pageTokens, hi-key))
	}
}
