package gemm

import (
	"sync"
	"unsafe"

	"github.com/wick/wick/internal/dtype"
)

// A tileKernel computes count tiles of Multiply side by side, each of a fixed number of rows and columns. plus may be
// nil. Its strides are in bytes. It may prefetch the next rows of a, or what lies ahead bytes past b.
type tileKernel func(c *float32, cStride int, a *float32, aStride int, b *byte, panelStride, k int, plus *float32, plusStride, ahead, count int)

type tile struct {
	width  int
	kernel tileKernel
}

// A tileSet lists, for each number of rows, the tiles from the widest down to one panel.
type tileSet [TileRows][]tile

var edges = sync.Pool{New: func() any { return new([TileRows * PanelWidth]float32) }}

func portableTileSet(d dtype.DType) *tileSet {
	var set tileSet
	for i := range set {
		set[i] = []tile{{PanelWidth, func(c *float32, cStride int, a *float32, aStride int, b *byte, panelStride, k int, plus *float32, plusStride, _, count int) {
			for panel := range count {
				sums := tileGo(d, i+1, a, aStride, offset(b, panel*panelStride), k)
				for row := range i + 1 {
					if plus != nil {
						for j, term := range unsafe.Slice(offset(plus, row*plusStride+4*panel*PanelWidth), PanelWidth) {
							sums[row][j] += term
						}
					}
					copy(unsafe.Slice(offset(c, row*cStride+4*panel*PanelWidth), PanelWidth), sums[row][:])
				}
			}
		}}}
	}
	return &set
}

func tileGo(d dtype.DType, rows int, a *float32, aStride int, b *byte, k int) (sums [TileRows][PanelWidth]float32) {
	const depth = 64 // rows of b that are widened at a time
	var buffer [depth * PanelWidth]float32
	for lo := 0; lo < k; lo += depth {
		hi := min(k, lo+depth)
		panel := widen(buffer[:(hi-lo)*PanelWidth], d, offset(b, d.Bytes(lo*PanelWidth)))
		for row := range rows {
			as := unsafe.Slice(offset(a, row*aStride), k)[lo:hi]
			if d == Pairs {
				addPairProducts(&sums[row], as, panel)
				continue
			}
			addProducts((*[8]float32)(sums[row][:8]), as, panel)
			addProducts((*[8]float32)(sums[row][8:]), as, panel[8:])
		}
	}
	return sums
}

// addProducts keeps eight sums in variables, which the compiler keeps in registers.
func addProducts(sums *[8]float32, as, panel []float32) {
	s0, s1, s2, s3, s4, s5, s6, s7 := sums[0], sums[1], sums[2], sums[3], sums[4], sums[5], sums[6], sums[7]
	for i, a := range as {
		b := (*[8]float32)(panel[i*PanelWidth:])
		s0, s1, s2, s3 = s0+a*b[0], s1+a*b[1], s2+a*b[2], s3+a*b[3]
		s4, s5, s6, s7 = s4+a*b[4], s5+a*b[5], s6+a*b[6], s7+a*b[7]
	}
	*sums = [8]float32{s0, s1, s2, s3, s4, s5, s6, s7}
}

func offset[T any](p *T, bytes int) *T { return (*T)(unsafe.Add(unsafe.Pointer(p), bytes)) }
