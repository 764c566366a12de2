package strided

import (
	"slices"

	"github.com/wick/wick/device/internal/cpu/pool"
	"github.com/wick/wick/device/internal/cpu/vec"
	"github.com/wick/wick/internal/raw"
	"github.com/wick/wick/internal/round"
)

// crossDimension returns the dimension along which the source of a copy lies in order, if that is not the one
// along which the destination does and both are long enough to be worth tiles. Otherwise it returns 0.
func (w *walk) crossDimension() int {
	const least = 8
	inner := w.dims[0]
	if inner.size < least || inner.strides[0] != 1 || inner.strides[1] <= 1 {
		return 0
	}
	return max(0, slices.IndexFunc(w.dims, func(d dimension) bool {
		return d.size >= least && d.strides[0] > 0 && d.strides[1] == 1
	}))
}

// transpose copies in tiles, so that every cache line of either side is fetched only once.
func transpose[T stored](p *pool.Pool, w *walk, cross int) {
	const tileRows, tileCols = 64, 64
	kernel, ok := any(vec.Transpose).(func(dst, src []T, rows, cols, dstStride, srcStride int))
	if !ok {
		kernel = transposeTile[T]
	}
	dst, src := raw.As[T](w.first[0].memory), raw.As[T](w.first[1].memory)
	cols, rows := w.dims[0], w.dims[cross]
	across, down := round.DivUp(cols.size, tileCols), round.DivUp(rows.size, tileRows)
	tiles := &walk{first: w.first, dims: slices.Clone(w.dims)}
	tiles.dims[0] = dimension{across, [3]int{tileCols, tileCols * cols.strides[1]}}
	tiles.dims[cross] = tiles.dims[1]
	tiles.dims[1] = dimension{down, [3]int{tileRows * rows.strides[0], tileRows}}

	count := w.len / (cols.size * rows.size) * across * down
	p.Range(count, grain/(min(rows.size, tileRows)*min(cols.size, tileCols)), func(lo, hi int, _ *pool.Scratch) {
		for tile := lo; tile < hi; tile++ {
			at, row, col := tiles.seek(tile), tile/across%down*tileRows, tile%across*tileCols
			kernel(dst[at[0].offset:], src[at[1].offset:],
				min(tileRows, rows.size-row), min(tileCols, cols.size-col), rows.strides[0], cols.strides[1])
		}
	})
}

// transposeTile is vec.Transpose for elements of other sizes.
func transposeTile[T stored](dst, src []T, rows, cols, dstStride, srcStride int) {
	for i := range rows {
		for j := range cols {
			dst[i*dstStride+j] = src[j*srcStride+i]
		}
	}
}
