package strided

import (
	"slices"

	"github.com/wick/wick/device/internal/cpu/pool"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/raw"
)

// MatMul adds multiples of y's rows to each row of dst. F32, which models use, has the kernels of package gemm.
func (a *arithmetic[W]) MatMul(p *pool.Pool, dst, x, y backend.View) {
	rowDim, colDim := len(dst.Shape)-2, len(dst.Shape)-1
	rows, n := dst.Rows()
	m, k := dst.Shape[rowDim], x.Shape[colDim]
	out, w := elements[W](dst), newWalk(firstColumn(x), corners(y, m))
	p.Range(rows, max(8, grain/(n*k)), func(lo, hi int, s *pool.Scratch) {
		st := newStage[W](a.wide, s)
		clear(out[lo*n : hi*n])
		for row := lo; row < hi; {
			starts, count := w.seek(row), min(hi-row, m-row%m) // the task's rows of one matrix
			factors := raw.As[W](x.Buf.Host)
			for col := 0; col < n; col += block {
				for i := range k {
					from := run{y.Buf.Host, y.DType, starts[1].offset + i*y.Strides[rowDim] + col*y.Strides[colDim], y.Strides[colDim]}
					terms := st.read(&from, min(block, n-col))
					for r := range count {
						factor := factors[starts[0].offset+r*x.Strides[rowDim]+i*x.Strides[colDim]]
						addMultiple(out[(row+r)*n+col:], factor, terms)
					}
				}
			}
			row += count
		}
	})
}

func addMultiple[W stored](dst []W, factor W, terms []W) {
	dst = dst[:len(terms)]
	for i, term := range terms {
		dst[i] += factor * term
	}
}

// firstColumn maps [batch..., m, k] to [batch..., m].
func firstColumn(v backend.View) backend.View {
	v.Shape, v.Strides = v.Shape[:len(v.Shape)-1], v.Strides[:len(v.Strides)-1]
	return v
}

// corners maps [batch..., k, n] to [batch..., m], in which each matrix's first element stands m times.
func corners(v backend.View, m int) backend.View {
	batch := len(v.Shape) - 2
	v.Shape, v.Strides = append(slices.Clip(v.Shape[:batch]), m), append(slices.Clip(v.Strides[:batch]), 0)
	return v
}
