// Package attention stores keys and values in pages, and attends to them without ever storing all the scores.
package attention

import (
	"cmp"
	"math"

	"github.com/wick/wick/device/internal/cpu/gemm"
	"github.com/wick/wick/device/internal/cpu/memory"
	"github.com/wick/wick/device/internal/cpu/pool"
	"github.com/wick/wick/device/internal/cpu/vec"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/internal/raw"
	"github.com/wick/wick/internal/round"
)

// A Call is one attention. The query heads that share a key head go together: query i of a task is head i%group of
// its token i/group.
type Call struct {
	backend.Attention
	pageLayout
	group  int
	q, dst []float32
	k, v   []float32 // nil if they are in pages

	tasks    []task
	partials []float32 // the softmaxes of split tasks
}

// Paged prepares the attention of q to keys and values in pages, with the operands of backend.Fused's Attend.
func Paged(dst, q backend.View, layout backend.PageLayout, o backend.Attention) *Call {
	return &Call{Attention: o, pageLayout: pageLayout(layout), group: q.Shape[1] / layout.Heads, q: from(q), dst: from(dst)}
}

// Unpaged prepares the attention of q to k and v. Each task packs the keys and values that it needs, which then never
// leave its core's cache.
func Unpaged(dst, q, k, v backend.View, o backend.Attention) *Call {
	a := Paged(dst, q, backend.PageLayout{DType: dtype.F32, Heads: k.Shape[1], HeadDim: k.Shape[2]}, o)
	a.k, a.v = from(k)[:k.Len()], from(v)[:v.Len()]
	return a
}

// Run computes the attention of the given spans.
func (a *Call) Run(threads *pool.Pool, buffers *memory.Pool, spans []backend.Span) {
	tasks, partialSize := a.plan(spans, threads.Threads())
	buf := buffers.Take(4 * partialSize)
	defer buffers.Put(buf)
	a.tasks, a.partials = tasks, raw.As[float32](buf.Host)

	// Neighbouring heads lie side by side in memory, so where tasks are many, a thread takes a run of them.
	threads.Range(len(tasks), max(1, len(tasks)/(10*threads.Threads())), func(lo, hi int, s *pool.Scratch) {
		for i := lo; i < hi; i++ {
			s.Rewind(0)
			a.run(&tasks[i], s)
		}
	})
}

func (a *Call) run(t *task, s *pool.Scratch) {
	if t.split == nil {
		sums := a.softmaxAt(s.Floats(a.softmaxSize(t)), t)
		a.attend(t, sums, s)
		a.finish(t, sums)
		return
	}
	a.attend(t, a.softmaxAt(a.partials[t.partial:], t), s)
	if int(t.split.ended.Add(1)) == t.split.parts {
		parts := a.tasks[t.split.first:][:t.split.parts]
		sums := a.softmaxAt(a.partials[parts[0].partial:], t)
		for _, part := range parts[1:] {
			sums.merge(a.softmaxAt(a.partials[part.partial:], t))
		}
		a.finish(t, sums)
	}
}

// visible returns the range of keys that any of the task's queries in [first, first+count) sees.
func (a *Call) visible(t *task, first, count int) (lo, hi int) {
	if !a.Causal && a.Window == 0 {
		return 0, t.span.Len
	}
	if a.Window > 0 {
		lo = max(0, t.position+first/a.group+1-a.Window)
	}
	last := t.position + (first+count-1)/a.group
	if a.Causal && t.span.Bidirectional {
		return lo, t.span.Len
	}
	if a.Causal {
		return lo, last + 1
	}
	return lo, min(last+a.Window, t.span.Len)
}

// at returns one of a task's queries within q, or its result within dst.
func (a *Call) at(data []float32, t *task, query int) []float32 {
	head := ((t.row+query/a.group)*a.Heads+t.head)*a.group + query%a.group
	return data[head*a.HeadDim:][:a.HeadDim]
}

// unpaged returns the keys or values of a task's head, from the start of its span.
func (a *Call) unpaged(data []float32, t *task) gemm.Matrix {
	return gemm.Matrix{Data: data, Stride: a.Heads * a.HeadDim}.From(t.row-t.position, t.head*a.HeadDim)
}

func (a *Call) attend(t *task, sums softmax, s *pool.Scratch) {
	count := t.tokens * a.group
	queries := gemm.Matrix{Data: s.Floats(count * a.HeadDim), Stride: a.HeadDim}
	for i := range count {
		vec.Scale(queries.Row(i, a.HeadDim), a.at(a.q, t, i), a.queryScale())
	}
	sums.reset()
	const stride = blockKeys + gemm.PanelWidth // Not a power of two, so that the rows use different cache sets.
	scores := gemm.Matrix{Data: s.Floats(gemm.TileRows * stride), Stride: stride}

	var block keyBlock
	if a.takesPairs(t) {
		gemm.RoundToPairs(queries, queries, count, a.HeadDim)
		block.pairs = gemm.Matrix{Data: s.Floats(gemm.TileRows * stride / 2), Stride: stride / 2}
	}
	if a.scaled() {
		block.keyScales, block.valueScales = s.Floats(blockKeys), s.Floats(blockKeys)
	}
	mark := s.Mark()
	for base := t.keyLo / blockKeys * blockKeys; base < t.keyHi; base += blockKeys {
		s.Rewind(mark)
		block.moveTo(max(base, t.keyLo), t.keyHi)
		if a.k == nil {
			block.locate(a.pageLayout, t.span, t.head, t.keyHi)
		} else {
			block.pack(a.unpaged(a.k, t), a.unpaged(a.v, t), a.HeadDim, s)
		}
		for first := 0; first < count; first += gemm.TileRows {
			rows := min(gemm.TileRows, count-first)
			lo, hi := block.clip(a.visible(t, first, rows))
			if lo >= hi {
				continue
			}
			block.score(scores, queries.From(first, 0), rows, a.HeadDim, lo, hi)
			for i := range rows {
				weights := scores.Row(i, hi)
				seenLo, seenHi := block.clip(a.visible(t, first+i, 1))
				if seenLo >= seenHi {
					clear(weights)
					continue
				}
				clear(weights[lo:seenLo])
				clear(weights[seenHi:])
				seen := weights[seenLo:seenHi]
				if a.scaled() {
					vec.Mul(seen, seen, block.keyScales[seenLo:seenHi])
				}
				a.adjust(seen, t, first+i, block.start+seenLo)
				if sums.weigh(first+i, seen); a.scaled() {
					vec.Mul(seen, seen, block.valueScales[seenLo:seenHi])
				}
			}
			block.addValues(sums.values.From(first, 0), scores, rows, lo, hi)
		}
	}
}

func (a *Call) finish(t *task, sums softmax) {
	for i := range sums.totals {
		if a.Sinks.Buf != nil {
			sink := from(a.Sinks)[t.head*a.group+i%a.group]
			sums.raise(i, sink)
			sums.totals[i] += float32(math.Exp(float64(sink - sums.peaks[i])))
		}
		total := cmp.Or(sums.totals[i], 1) // A query that sees no key gives zeros.
		vec.Scale(a.at(a.dst, t, i), sums.values.Row(i, a.HeadDim), 1/total)
	}
}

func (a *Call) softmaxSize(t *task) int {
	return round.Up(t.tokens*a.group*(round.Up(a.HeadDim, gemm.PanelWidth)+2), 16) // whole cache lines
}

func (a *Call) softmaxAt(memory []float32, t *task) softmax {
	count, width := t.tokens*a.group, round.Up(a.HeadDim, gemm.PanelWidth)
	rest := memory[count*width:]
	return softmax{gemm.Matrix{Data: memory[:count*width], Stride: width}, rest[:count], rest[count : 2*count]}
}
