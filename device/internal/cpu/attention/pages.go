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

const pageTokens = backend.PageTokens

// pageLayout places keys and values in a page. Each head has its keys, as the matrix [headDim, tokens], and then its
// values, as [tokens, headDim]. Both are stored as gemm panels, so attention multiplies by them where they lie.
type pageLayout backend.PageLayout

func (l pageLayout) keyBytes() int { return l.DType.Bytes(l.HeadDim * pageTokens) }

func (l pageLayout) headBytes() int {
	return l.keyBytes() + l.DType.Bytes(pageTokens*round.Up(l.HeadDim, gemm.PanelWidth))
}

func pageAt(span *backend.Span, position int) []byte {
	return span.Pages[position/pageTokens-span.FirstPage].Host
}

// panels returns a head's keys and values in a page.
func (l pageLayout) panels(page []byte, head int) (keys, values gemm.Packed) {
	data := page[head*l.headBytes():]
	return gemm.Packed{Data: data, DType: l.DType, Stride: l.DType.Bytes(l.HeadDim * gemm.PanelWidth)},
		gemm.Packed{Data: data[l.keyBytes():], DType: l.DType, Stride: l.DType.Bytes(pageTokens * gemm.PanelWidth)}
}

// PageSize returns the bytes in a page.
func PageSize(layout backend.PageLayout) int {
	return layout.Heads * pageLayout(layout).headBytes()
}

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
			keyPanels, valuePanels := l.panels(pageAt(p.span, p.position), head)
			l.storeKeys(keyPanels.From(at/gemm.PanelWidth, 0), at%gemm.PanelWidth, keys.From(p.row, head*l.HeadDim), p.rows, s)
			l.storeValues(valuePanels.From(0, at*gemm.PanelWidth), values.From(p.row, head*l.HeadDim), p.rows, s)
			s.Rewind(0)
		}
	})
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
	narrowed := s.Bytes(l.DType.Bytes(l.HeadDim))
	for row := range rows {
		l.narrow(narrowed, keys.Row(row, l.HeadDim))
		if l.DType == dtype.F16 {
			setColumn(raw.As[uint16](panel.Data)[column+row:], raw.As[uint16](narrowed))
		} else {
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
	if l.DType == dtype.F16 {
		vec.NarrowF16(raw.As[uint16](dst)[:len(src)], src)
	} else {
		copy(raw.As[float32](dst), src)
	}
}
