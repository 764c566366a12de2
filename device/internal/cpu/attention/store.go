package attention

import (
	"github.com/wick/wick/device/internal/cpu/gemm"
	"github.com/wick/wick/device/internal/cpu/pool"
	"github.com/wick/wick/device/internal/cpu/vec"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/internal/raw"
	"github.com/wick/wick/internal/round"
)

// Store writes keys and values, [rows, heads, headDim], as the last Rows positions of each span.
func Store(threads *pool.Pool, k, v []float32, layout backend.PageLayout, spans []backend.Span) {
	type piece struct {
		span                *backend.Span
		row, position, rows int
	}
	// A piece lies within one panel of keys, so no two tasks write to the same cache line.
	var pieces []piece
	row := 0
	for i := range spans {
		span := &spans[i]
		for position := span.Len - span.Rows; position < span.Len; {
			rows := min(gemm.PanelWidth-position%gemm.PanelWidth, span.Len-position)
			pieces = append(pieces, piece{span, row, position, rows})
			row, position = row+rows, position+rows
		}
	}

	l, width := pageLayout(layout), layout.Heads*layout.HeadDim
	keys, values := gemm.Matrix{Data: k, Stride: width}, gemm.Matrix{Data: v, Stride: width}
	heads := l.Heads                     // in a task
	if len(pieces) < threads.Threads() { // Even one token's keys fall in a cache line for every element or two.
		heads = round.DivUp(512, l.HeadDim)
	}
	bands := round.DivUp(l.Heads, heads)
	threads.Run(len(pieces)*bands, func(i int, s *pool.Scratch) {
		p, first := pieces[i/bands], i%bands*heads
		at := p.position % pageTokens
		for head := first; head < min(first+heads, l.Heads); head++ {
			page, k, v := pageAt(p.span, p.position), keys.From(p.row, head*l.HeadDim), values.From(p.row, head*l.HeadDim)
			if l.scaled() {
				keyScales, valueScales := l.scales(page, head)
				k, v = l.round(keyScales[at:][:p.rows], k, s), l.round(valueScales[at:][:p.rows], v, s)
			}
			keyPanels, valuePanels := l.panels(page, head)
			l.storeKeys(keyPanels.From(at/gemm.PanelWidth, 0), at%gemm.PanelWidth, k, p.rows, s)
			l.storeValues(valuePanels.From(0, at*gemm.PanelWidth), v, p.rows, s)
			s.Rewind(0)
		}
	})
}

// round stores a scale for each of some rows, and returns the rows as whole multiples of it, within ±127.
func (l pageLayout) round(scales []float32, x gemm.Matrix, s *pool.Scratch) gemm.Matrix {
	rounded := gemm.Matrix{Data: s.Floats(len(scales) * l.HeadDim), Stride: l.HeadDim}
	for i := range scales {
		row := rounded.Row(i, l.HeadDim)
		vec.Unary(backend.Unary{Op: backend.Abs}, row, x.Row(i, l.HeadDim))
		peak := vec.Max(row)
		scales[i] = peak / 127
		vec.Scale(row, x.Row(i, l.HeadDim), 127/max(peak, 1e-30))
		vec.Unary(backend.Unary{Op: backend.Round}, row, row)
	}
	return rounded
}

// storeKeys writes rows of keys as columns of a panel, from the given one on.
func (l pageLayout) storeKeys(panel gemm.Packed, column int, keys gemm.Matrix, rows int, s *pool.Scratch) {
	size := l.HeadDim * gemm.PanelWidth
	if column == 0 { // This also zeroes the columns to come, which attention computes with and ignores.
		transposed := gemm.Matrix{Data: s.Floats(size), Stride: size}
		gemm.PackTransposed(transposed, keys.Pack(), rows, l.HeadDim)
		l.narrow(panel.Data, transposed.Data)
		return
	}
	narrowed := s.Bytes(l.element().Bytes(l.HeadDim))
	for row := range rows {
		l.narrow(narrowed, keys.Row(row, l.HeadDim))
		switch l.element() {
		case dtype.I8:
			setColumn(panel.Data[column+row:], narrowed)
		case dtype.F16:
			setColumn(raw.As[uint16](panel.Data)[column+row:], raw.As[uint16](narrowed))
		default:
			setColumn(raw.As[float32](panel.Data)[column+row:], raw.As[float32](narrowed))
		}
	}
}

func setColumn[T any](panel, column []T) {
	for i, v := range column {
		panel[i*gemm.PanelWidth] = v
	}
}

func (l pageLayout) storeValues(panels gemm.Packed, values gemm.Matrix, rows int, s *pool.Scratch) {
	count, size := round.DivUp(l.HeadDim, gemm.PanelWidth), rows*gemm.PanelWidth
	packed := gemm.Matrix{Data: s.Floats(count * size), Stride: size}
	gemm.PackRows(packed, values, rows, l.HeadDim)
	for panel := range count {
		l.narrow(panels.From(panel, 0).Data, packed.Row(panel, size))
	}
}

func (l pageLayout) narrow(dst []byte, src []float32) {
	switch l.element() {
	case dtype.I8:
		for i, v := range src {
			dst[i] = byte(int32(v))
		}
	case dtype.F16:
		vec.NarrowF16(raw.As[uint16](dst)[:len(src)], src)
	default:
		copy(raw.As[float32](dst), src)
	}
}
