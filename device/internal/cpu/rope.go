package cpu

import (
	"github.com/wick/wick/device/internal/cpu/pool"
	"github.com/wick/wick/device/internal/cpu/vec"
	"github.com/wick/wick/internal/backend"
)

// RoPE implements backend.Fused.
func (b *Backend) RoPE(dst, x, cos, sin backend.View, interleaved bool) {
	tokens, pairs := cos.Rows()
	_, headDim := x.Rows()
	width := x.Shape[len(x.Shape)-2] * headDim
	out, in, cosines, sines := floats(dst), floats(x), floats(cos), floats(sin)
	b.pool.Range(len(in)/width, rowGrain(width), func(lo, hi int, _ *pool.Scratch) {
		if 2*pairs < headDim {
			copy(out[lo*width:hi*width], in[lo*width:])
		}
		for row := lo; row < hi; row++ {
			c, s := cosines[row%tokens*pairs:][:pairs], sines[row%tokens*pairs:][:pairs]
			for at := row * width; at < (row+1)*width; at += headDim {
				if interleaved {
					vec.RotateNeighbors(out[at:], in[at:], c, s)
				} else {
					vec.RotateHalves(out[at:], in[at:], c, s)
				}
			}
		}
	})
}
