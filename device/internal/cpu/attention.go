package cpu

import (
	"github.com/wick/wick/device/internal/cpu/gemm"
	"github.com/wick/wick/device/internal/cpu/pool"
	"github.com/wick/wick/device/internal/cpu/vec"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/internal/raw"
	"github.com/wick/wick/internal/round"
)

// attention is one call of Attend. The query heads that share a key head go together: query i of a task is head
// i%group of its token i/group.
type attention struct {
	backend.Attention
	pageLayout
	group  int
	q, dst []float32
	k, v   []float32 // nil if they are in pages

	tasks    []attentionTask
	partials []float32 // the softmaxes of split tasks
}

func newAttention(dst, q backend.View, layout backend.PageLayout, o backend.Attention) *attention {
	return &attention{Attention: o, pageLayout: pageLayout(layout), group: q.Shape[1] / layout.Heads, q: floats(q), dst: floats(dst)}
}

// Attend implements backend.Fused.
func (b *Backend) Attend(dst, q backend.View, layout backend.PageLayout, spans []backend.Span, o backend.Attention) {
	b.attend(newAttention(dst, q, layout, o), spans)
}

// AttendUnpaged implements backend.UnpagedAttention. Each task packs the keys and values that it needs, which then
// never leave its core's cache.
func (b *Backend) AttendUnpaged(dst, q, k, v backend.View, rows []int, o backend.Attention) {
	spans := make([]backend.Span, 0, len(rows))
	for _, n := range rows {
		if n > 0 {
			spans = append(spans, backend.Span{Rows: n, Len: n})
		}
	}
	a := newAttention(dst, q, backend.PageLayout{DType: dtype.F32, Heads: k.Shape[1], HeadDim: k.Shape[2]}, o)
	a.k, a.v = floats(k), floats(v)
	b.attend(a, spans)
}

func (b *Backend) attend(a *attention, spans []backend.Span) {
	tasks, partialSize := a.plan(spans)
	buf := b.AllocPooled(4 * partialSize)
	defer b.Free(buf)
	a.tasks, a.partials = tasks, raw.As[float32](buf.Host)

	// Neighbouring heads lie side by side in memory, so where tasks are many, a thread takes a run of them.
	b.pool.Range(len(tasks), max(1, len(tasks)/(10*b.Threads())), func(lo, hi int, s *pool.Scratch) {
		for i := lo; i < hi; i++ {
			s.Rewind(0)
			a.run(&tasks[i], s)
		}
	})
}

func (a *attention) run(t *attentionTask, s *pool.Scratch) {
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
func (a *attention) visible(t *attentionTask, first, count int) (lo, hi int) {
	if !a.Causal {
		return 0, t.span.Len
	}
	if a.Window > 0 {
		lo = max(0, t.position+first/a.group+1-a.Window)
	}
	return lo, t.position + (first+count-1)/a.group + 1
}

// at returns one of a task's queries within q, or its result within dst.
func (a *attention) at(data []float32, t *attentionTask, query int) []float32 {
	head := ((t.row+query/a.group)*a.Heads+t.head)*a.group + query%a.group
	return data[head*a.HeadDim:][:a.HeadDim]
}

// unpaged returns the keys or values of a task's head, from the start of its span.
func (a *attention) unpaged(data []float32, t *attentionTask) gemm.Matrix {
	return gemm.Matrix{Data: data, Stride: a.Heads * a.HeadDim}.From(t.row-t.position, t.head*a.HeadDim)
}

func (a *attention) attend(t *attentionTask, sums softmax, s *pool.Scratch) {
	count := t.tokens * a.group
	queries := gemm.Matrix{Data: s.Floats(count * a.HeadDim), Stride: a.HeadDim}
	for i := range count {
		vec.Scale(queries.Row(i, a.HeadDim), a.at(a.q, t, i), a.Scale)
	}
	sums.reset()
	const stride = blockKeys + gemm.PanelWidth // Not a power of two, so that the rows use different cache sets.
	scores := gemm.Matrix{Data: s.Floats(gemm.TileRows * stride), Stride: stride}

	var block keyBlock
	for base := t.keyLo / blockKeys * blockKeys; base < t.keyHi; base += blockKeys {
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
				sums.weigh(first+i, weights[seenLo:seenHi])
			}
			block.addValues(sums.values.From(first, 0), scores, rows, lo, hi)
		}
	}
}

func (a *attention) finish(t *attentionTask, sums softmax) {
	for i, total := range sums.totals {
		vec.Scale(a.at(a.dst, t, i), sums.values.Row(i, a.HeadDim), 1/total)
	}
}

func (a *attention) softmaxSize(t *attentionTask) int {
	return round.Up(t.tokens*a.group*(round.Up(a.HeadDim, gemm.PanelWidth)+2), 16) // whole cache lines
}

func (a *attention) softmaxAt(memory []float32, t *attentionTask) softmax {
	count, width := t.tokens*a.group, round.Up(a.HeadDim, gemm.PanelWidth)
	rest := memory[count*width:]
	return softmax{gemm.Matrix{Data: memory[:count*width], Stride: width}, rest[:count], rest[count : 2*count]}
}
