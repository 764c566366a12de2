package attention

import (
	"github.com/wick/wick/device/internal/cpu/gemm"
	"github.com/wick/wick/device/internal/cpu/pool"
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

	keyScales, valueScales []float32 // for each position, if the pages have scales

	pairs gemm.Matrix // room for rounded weights, if the block is one long page of gemm.Pairs
}

// moveTo makes b the block that holds position first of a span, in work that goes on up to position end.
func (b *keyBlock) moveTo(first, end int) {
	b.start = first / blockKeys * blockKeys
	b.lo, b.hi = first-b.start, min(end-b.start, blockKeys)
}

// locate finds the block's pages, all at once because each is a cache miss, and has each name the one that is read
// after it.
func (b *keyBlock) locate(l pageLayout, span *backend.Span, head, end int) {
	lo, last := b.lo/pageTokens, (b.hi-1)/pageTokens
	var pages [blockPages][]byte
	for page := lo; page <= last; page++ {
		pages[page] = pageAt(span, b.start+page*pageTokens)
	}
	for page := lo; page <= last; page++ {
		b.keys[page], b.values[page] = l.panels(pages[page], head)
		if l.scaled() {
			keys, values := l.scales(pages[page], head)
			copy(b.keyScales[page*pageTokens:], keys)
			copy(b.valueScales[page*pageTokens:], values)
		}
	}
	for page := lo; page < last; page++ {
		b.keys[page].Precede(b.keys[page+1])
		b.values[page].Precede(b.values[page+1])
	}
	b.keys[last].Precede(b.values[lo])
	if next := b.start + blockKeys; next < end {
		keys, _ := l.panels(pageAt(span, next), head)
		b.values[last].Precede(keys)
	}
}

// pack makes the block's pages in working memory, from a row for each of the span's positions.
func (b *keyBlock) pack(k, v gemm.Matrix, headDim int, s *pool.Scratch) {
	if b.pairs.Data != nil {
		b.packPairs(k.From(b.start, 0), v.From(b.start, 0), headDim, s)
		return
	}
	for key := b.lo / pageTokens * pageTokens; key < b.hi; key += pageTokens {
		count := min(pageTokens, b.hi-key)
		keys := gemm.Matrix{Data: s.Floats(round.Up(count, gemm.PanelWidth) * headDim), Stride: headDim * gemm.PanelWidth}
		values := gemm.Matrix{Data: s.Floats(count * round.Up(headDim, gemm.PanelWidth)), Stride: count * gemm.PanelWidth}
		// Transposing is quickest by eights, so it takes any rows that follow too. Their scores are ignored.
		rows := k.From(b.start+key, 0)
		gemm.PackTransposed(keys, rows.Pack(), min(round.Up(count, 8), round.DivUp(len(rows.Data), rows.Stride)), headDim)
		gemm.PackRows(values, v.From(b.start+key, 0), count, headDim)
		b.keys[key/pageTokens], b.values[key/pageTokens] = keys.Pack(), values.Pack()
	}
}

// clip returns the block's part of a range of the span's positions.
func (b *keyBlock) clip(lo, hi int) (int, int) { return max(lo-b.start, b.lo), min(hi-b.start, b.hi) }

// score stores the products of some queries with the keys in [lo, hi), and with the others in their panels.
func (b *keyBlock) score(scores, queries gemm.Matrix, rows, headDim, lo, hi int) {
	if b.pairs.Data != nil {
		gemm.Multiply(scores, queries, b.keys[0], gemm.Matrix{}, rows, round.Up(hi, gemm.PanelWidth), headDim/2)
		return
	}
	for key := lo / pageTokens * pageTokens; key < hi; key += pageTokens {
		cols := min(pageTokens, round.Up(hi-key, gemm.PanelWidth))
		gemm.Multiply(scores.From(0, key), queries, b.keys[key/pageTokens], gemm.Matrix{}, rows, cols, headDim)
	}
}

// addValues adds the weighted values in [lo, hi) to some rows of sums.
func (b *keyBlock) addValues(sums, weights gemm.Matrix, rows, lo, hi int) {
	if b.pairs.Data != nil {
		b.addPairs(sums, weights, rows, hi)
		return
	}
	for key := lo; key < hi; key = (key/pageTokens + 1) * pageTokens {
		values := b.values[key/pageTokens].From(0, key%pageTokens*gemm.PanelWidth)
		gemm.Multiply(sums, weights.From(0, key), values, sums, rows, sums.Stride, min(pageTokens-key%pageTokens, hi-key))
	}
}
