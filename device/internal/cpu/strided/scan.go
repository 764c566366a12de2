package strided

import (
	"github.com/wick/wick/device/internal/cpu/pool"
	"github.com/wick/wick/device/internal/cpu/portable"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/internal/round"
)

func (a *arithmetic[W]) Scan(p *pool.Pool, op backend.ReduceOp, dst, indices, x backend.View) {
	accumulate := portable.Accumulate[W, W]
	if a.wide == dtype.F32 { // A long running sum would lose digits.
		accumulate = portable.Accumulate[float64, W]
	}
	if x.DType != a.wide {
		Copy(p, dst, x)
		x = dst
	}
	out, in, positions := elements[W](dst), elements[W](x), elements[int64](indices)
	outer, n, inner := x.Shape[0], x.Shape[1], x.Shape[2]
	tiles := round.DivUp(inner, portable.ScanWidth)
	p.Range(outer*tiles, Share(p, outer*tiles, n*min(inner, portable.ScanWidth)), func(lo, hi int, _ *pool.Scratch) {
		for task := lo; task < hi; task++ {
			col := task % tiles * portable.ScanWidth
			first, width := task/tiles*n*inner+col, min(portable.ScanWidth, inner-col)
			if positions == nil {
				accumulate(op, out[first:], in[first:], n, width, inner)
			} else {
				portable.TrackExtremes(op, out[first:], in[first:], positions[first:], n, width, inner)
			}
		}
	})
}
