package tensor

import (
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/wick/wick/internal/backend"
)

// A KVSpan is one sequence of a ragged batch. The spans of a batch take the rows of its tensors in order.
type KVSpan struct {
	Rows int
	KV   *KV

	// These are for [KVAttention] alone. With them, several spans can take the parts of one sequence.
	Later         int  // the KV has so many positions after those of the rows, which no row sees
	Bidirectional bool // a causal mask does not hide the rows from each other; a window still hides earlier positions
}

// keys returns the number of positions up to the span's last row.
func (s KVSpan) keys() int { return s.KV.length - s.Later }

// stores numbers the calls of StoreKV.
var stores atomic.Uint64

// StoreKV appends keys and values, each [rows, heads, headDim], to the KV of every span.
func StoreKV(k, v *Tensor, spans ...KVSpan) {
	op := begin("StoreKV", k, v)
	defer op.end()
	if !slices.Equal(k.view.Shape, v.view.Shape) {
		op.fail("keys %v and values %v differ in shape", k.view.Shape, v.view.Shape)
	}
	op.checkSpans(k, spans)
	store := stores.Add(1)
	for _, s := range spans {
		if s.KV.store == store {
			op.fail("two spans write to one KV")
		}
		if s.KV.store = store; s.Later != 0 {
			op.fail("a span with later positions cannot be appended")
		}
		if s.Rows > 0 && s.KV.length < s.KV.Oldest() { // Truncate went back into a forgotten page.
			op.fail("position %d has been forgotten", s.KV.length)
		}
		if s.KV.length == 0 && len(s.KV.pages) == 0 {
			s.KV.device, s.KV.layout.Heads, s.KV.layout.HeadDim = op.device, k.Dim(1), k.Dim(2)
			s.KV.pageSize = op.backend.PageSize(s.KV.layout)
		}
		op.checkKV(k, s.KV, s.KV.layout.Heads == k.Dim(1))
	}
	keys, values := op.dense(k, F32), op.dense(v, F32)
	for _, s := range spans {
		if s.Rows > 0 {
			s.KV.reserve(s.Rows)
			s.KV.length += s.Rows
		}
	}
	eachLayout(spans, func(layout backend.PageLayout, run []backend.Span, lo, hi int) {
		op.backend.StoreKV(keys.rows(lo, hi), values.rows(lo, hi), layout, run)
	})
}

// KVAttention returns the attention of the queries q, [rows, heads, headDim], to the KV of their spans, in F32 and in
// q's shape. With fewer key heads than query heads, consecutive query heads share one. The scores are never stored.
func KVAttention(q *Tensor, opts KVAttentionOptions, spans ...KVSpan) *Tensor {
	op := begin("KVAttention", q)
	defer op.end()
	op.checkSpans(q, spans)
	mostRows, mostKeys := 0, 0
	for _, s := range spans {
		if s.Rows == 0 {
			continue
		}
		if s.Later < 0 {
			op.fail("a span cannot have %d later positions", s.Later)
		}
		if s.keys() <= 0 || opts.placesQueries() && s.keys() < s.Rows {
			op.fail("%d queries have only %d keys", s.Rows, s.keys())
		}
		op.checkKV(q, s.KV, q.Dim(1)%s.KV.layout.Heads == 0)
		if s.KV.first > 0 && (opts.Window == 0 || s.keys()-s.Rows+1-opts.Window < s.KV.Oldest()) {
			op.fail("the queries see positions before %d, which have been forgotten", s.KV.Oldest())
		}
		mostRows, mostKeys = max(mostRows, s.Rows), max(mostKeys, s.keys())
	}
	attention := op.attention(q, opts, len(spans), mostRows, mostKeys)
	queries, out := op.dense(q, F32), op.result(F32, q.view.Shape...)
	eachLayout(spans, func(layout backend.PageLayout, run []backend.Span, lo, hi int) {
		op.backend.Attend(out.rows(lo, hi), queries.rows(lo, hi), layout, run, attention)
	})
	return out
}

func (o *op) checkSpans(t *Tensor, spans []KVSpan) {
	o.checkRows(t, len(spans), func(i int) int { return spans[i].Rows })
	if slices.ContainsFunc(spans, func(s KVSpan) bool { return s.KV == nil || s.KV.layout.DType == 0 }) {
		o.fail("a span has no KV from NewKV")
	}
}

// checkRows checks that the rows of some spans are exactly those of t.
func (o *op) checkRows(t *Tensor, spans int, rowsOf func(span int) int) {
	if t.Rank() != 3 || t.Dim(1) == 0 || t.Dim(2) == 0 {
		o.fail("shape %v is not [rows, heads, headDim]", t.view.Shape)
	}
	left := t.Dim(0)
	for i := range spans {
		rows := rowsOf(i)
		if rows < 0 || rows > left {
			o.fail("a span of %d rows does not fit shape %v", rows, t.view.Shape)
		}
		left -= rows
	}
	if left > 0 {
		o.fail("the spans leave %d rows of shape %v over", left, t.view.Shape)
	}
}

func (o *op) checkKV(t *Tensor, kv *KV, headsFit bool) {
	if !headsFit || kv.layout.HeadDim != t.Dim(2) {
		o.fail("shape %v does not match a KV of %d heads of %d", t.view.Shape, kv.layout.Heads, kv.layout.HeadDim)
	}
	if !shareMemory(o.device, kv.device) {
		o.fail("the operands are on %v and a KV is on %v", o.device, kv.device)
	}
}

// eachLayout calls f for each run of spans with one layout, with the range of rows that the run takes.
func eachLayout(spans []KVSpan, f func(layout backend.PageLayout, run []backend.Span, lo, hi int)) {
	list := spanLists.get()
	defer spanLists.put(list)
	var layout backend.PageLayout
	first, lo, hi := 0, 0, 0
	for i, s := range spans {
		if s.Rows == 0 {
			continue
		}
		if hi > lo && s.KV.layout != layout {
			f(layout, (*list)[first:], lo, hi)
			first, lo = len(*list), hi
		}
		*list = append(*list, backend.Span{
			Index: i, Rows: s.Rows, Len: s.keys(), Bidirectional: s.Bidirectional,
			Pages: s.KV.pages, Addresses: s.KV.addresses, FirstPage: s.KV.first,
		})
		layout, hi = s.KV.layout, hi+s.Rows
	}
	if hi > lo {
		f(layout, (*list)[first:], lo, hi)
	}
	runtime.KeepAlive(spans)
}

// rows returns a range of t's first dimension.
func (t *Tensor) rows(lo, hi int) backend.View {
	v := t.view
	if hi-lo < v.Shape[0] {
		v.Shape = append([]int{hi - lo}, v.Shape[1:]...)
		v.Offset += lo * v.Strides[0]
	}
	return v
}
