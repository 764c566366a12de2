package attention

import (
	"github.com/wick/wick/device/internal/cpu/gemm"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/internal/raw"
	"github.com/wick/wick/internal/round"
)

const pageTokens = backend.PageTokens

// pageLayout places keys and values in a page. Each head has its keys, as the matrix [headDim, tokens], and then its
// values, as [tokens, headDim]. Both are stored as gemm panels, so attention multiplies by them where they lie.
// In Q8_0 their elements are I8, and between them lie a scale for each key and then one for each value.
type pageLayout backend.PageLayout

func (l pageLayout) scaled() bool { return l.DType == dtype.Q8_0 }

func (l pageLayout) element() dtype.DType {
	if l.scaled() {
		return dtype.I8
	}
	return l.DType
}

func (l pageLayout) keyBytes() int { return l.element().Bytes(l.HeadDim * pageTokens) }

func (l pageLayout) valuesAt() int {
	if l.scaled() {
		return l.keyBytes() + dtype.F32.Bytes(2*pageTokens)
	}
	return l.keyBytes()
}

func (l pageLayout) headBytes() int {
	return l.valuesAt() + l.element().Bytes(pageTokens*round.Up(l.HeadDim, gemm.PanelWidth))
}

// scales returns those of a head's keys and values in a page.
func (l pageLayout) scales(page []byte, head int) (keys, values []float32) {
	both := raw.As[float32](page[head*l.headBytes():][l.keyBytes():l.valuesAt()])
	return both[:pageTokens], both[pageTokens:]
}

func pageAt(span *backend.Span, position int) []byte {
	return span.Pages[position/pageTokens-span.FirstPage].Host
}

// panels returns a head's keys and values in a page.
func (l pageLayout) panels(page []byte, head int) (keys, values gemm.Packed) {
	data, d := page[head*l.headBytes():], l.element()
	return gemm.Packed{Data: data, DType: d, Stride: d.Bytes(l.HeadDim * gemm.PanelWidth)},
		gemm.Packed{Data: data[l.valuesAt():], DType: d, Stride: d.Bytes(pageTokens * gemm.PanelWidth)}
}

// PageSize returns the bytes in a page.
func PageSize(layout backend.PageLayout) int {
	return layout.Heads * pageLayout(layout).headBytes()
}
