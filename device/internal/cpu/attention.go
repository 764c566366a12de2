package cpu

import (
	"github.com/wick/wick/device/internal/cpu/attention"
	"github.com/wick/wick/internal/backend"
)

// PageSize implements backend.Fused.
func (*Backend) PageSize(layout backend.PageLayout) int { return attention.PageSize(layout) }

// AllocPage implements backend.Fused.
func (b *Backend) AllocPage(layout backend.PageLayout) *backend.Buffer {
	return b.AllocPooled(attention.PageSize(layout))
}

// StoreKV implements backend.Fused.
func (b *Backend) StoreKV(k, v backend.View, layout backend.PageLayout, spans []backend.Span) {
	attention.Store(b.pool, floats(k), floats(v), layout, spans)
}

// Attend implements backend.Fused.
func (b *Backend) Attend(dst, q backend.View, layout backend.PageLayout, spans []backend.Span, o backend.Attention) {
	attention.Paged(dst, q, layout, o).Run(b.pool, &b.buffers, spans)
}

// AttendUnpaged implements backend.UnpagedAttention.
func (b *Backend) AttendUnpaged(dst, q, k, v backend.View, rows []int, o backend.Attention) {
	spans := make([]backend.Span, 0, len(rows))
	for i, n := range rows {
		if n > 0 {
			spans = append(spans, backend.Span{Index: i, Rows: n, Len: n})
		}
	}
	attention.Unpaged(dst, q, k, v, o).Run(b.pool, &b.buffers, spans)
}
