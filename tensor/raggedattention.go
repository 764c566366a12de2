package tensor

import (
	"slices"

	"github.com/wick/wick/internal/backend"
)

// RaggedAttention is [KVAttention] for whole sequences, whose keys and values need not be kept. The sequences take the
// given numbers of rows of q, k and v, in order, and each attends to itself. k and v are [rows, keyHeads, headDim].
func RaggedAttention(q, k, v *Tensor, opts KVAttentionOptions, rows ...int) *Tensor {
	if out := attendUnpaged(q, k, v, opts, rows); out != nil {
		return out
	}
	spans := make([]KVSpan, len(rows))
	defer releaseSpans(spans)
	for i, n := range rows {
		spans[i] = KVSpan{Rows: n, KV: NewKV(F32)}
	}
	StoreKV(k, v, spans...)
	return KVAttention(q, opts, spans...)
}

func releaseSpans(spans []KVSpan) {
	for _, s := range spans {
		s.KV.Truncate(0)
	}
}

// attendUnpaged checks the operands of RaggedAttention. It returns nil if the device needs pages to compute it.
func attendUnpaged(q, k, v *Tensor, opts KVAttentionOptions, rows []int) *Tensor {
	op := begin("RaggedAttention", q, k, v)
	defer op.end()
	op.checkRows(q, len(rows), func(i int) int { return rows[i] })
	if k.Rank() != 3 || !slices.Equal(k.view.Shape, v.view.Shape) || k.Dim(0) != q.Dim(0) || k.Dim(2) != q.Dim(2) ||
		k.Dim(1) == 0 || q.Dim(1)%k.Dim(1) != 0 {
		op.fail("queries %v, keys %v and values %v do not match", q.view.Shape, k.view.Shape, v.view.Shape)
	}
	unpaged, ok := op.backend.(backend.UnpagedAttention)
	if !ok || q.Dim(0) == 0 {
		return nil
	}
	attention := op.attention(q, opts, len(rows), slices.Max(rows), slices.Max(rows))
	queries, keys, values, out := op.dense(q, F32), op.dense(k, F32), op.dense(v, F32), op.result(F32, q.view.Shape...)
	unpaged.AttendUnpaged(out.view, queries.view, keys.view, values.view, rows, attention)
	return out
}
