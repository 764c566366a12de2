package cpu

import (
	"github.com/wick/wick/device/internal/cpu/gemm"
	"github.com/wick/wick/device/internal/cpu/pool"
	"github.com/wick/wick/device/internal/cpu/vec"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/round"
)

// ConvTranspose1d implements backend.Convolutions. A task owns some output channels over a stretch of time. It
// multiplies the inputs that reach the stretch by the weights, [in, out*taps], and adds each product where it lands.
func (b *Backend) ConvTranspose1d(dst, x, weight, bias backend.View, geometry backend.Conv) {
	c := newConvolution(dst, x, weight, bias, geometry)
	groups := x.Shape[0] * c.Groups
	// Neighbouring stretches both compute the inputs at their border, so a stretch is much longer than a kernel.
	reach := (c.taps - 1) * c.Dilation
	stretch := min(c.outLength, max(288*min(c.Stride, c.outLength), 4*reach))
	channels := max(1, 4*gemm.BlockWidth()/c.taps)
	if c.length <= dotRows {
		channels = max(1, gemm.BlockWidth()/c.taps)
	}
	stretches, bands := round.DivUp(c.outLength, stretch), round.DivUp(c.out, channels)

	grain := round.DivUp(1<<12, c.in*min(c.out, channels)*c.taps)
	b.pool.Range(groups*stretches*bands, grain, func(lo, hi int, s *pool.Scratch) {
		for task := lo; task < hi; task++ {
			at := block{matrix: task / (stretches * bands), row: task % bands * channels, col: task / bands % stretches * stretch}
			at.rows, at.cols = min(channels, c.out-at.row), min(stretch, c.outLength-at.col)
			c.spread(at, s)
			s.Rewind(0)
		}
	})
}

// spread computes one block of a transposed convolution.
func (c *convolution) spread(at block, s *pool.Scratch) {
	dst, x, weight, bias := c.group(at.matrix)
	dst = dst.From(at.row, at.col)
	for row := range at.rows {
		if bias == nil {
			clear(dst.Row(row, at.cols))
		} else {
			vec.Fill(dst.Row(row, at.cols), bias[at.row+row])
		}
	}
	origin := at.col + c.PadLeft // where the block starts, were there no padding
	first := round.DivUp(max(0, origin-(c.taps-1)*c.Dilation), c.Stride)
	count := min(c.length, (origin+at.cols-1)/c.Stride+1) - first
	if count <= 0 {
		return
	}

	inputs := gemm.Matrix{Data: s.Floats(count * c.in), Stride: c.in} // [count, in]
	vec.Transpose(inputs.Data, x.Data[first:], count, c.in, inputs.Stride, x.Stride)
	width := at.rows * c.taps
	weights := gemm.Matrix{Data: weight, Stride: c.out * c.taps}.From(0, at.row*c.taps)
	products := gemm.Matrix{Data: s.Floats(count * width), Stride: width} // [count, channels*taps]
	for col := 0; col < width; col += gemm.BlockWidth() {
		cols := min(gemm.BlockWidth(), width-col)
		gemm.Blocked(products.From(0, col), inputs, count, cols, c.in, gemm.Matrix{}, nil, s, func(panels gemm.Matrix, lo, hi int) {
			gemm.PackRows(panels, weights.From(lo, col), hi-lo, cols)
		})
	}
	for row := range at.rows {
		c.overlapAdd(dst.Row(row, at.cols), products.From(0, row*c.taps), count, first*c.Stride-origin)
	}
}

// overlapAdd adds count rows of taps to out, the first at the given position and each a stride after the last.
func (c *convolution) overlapAdd(out []float32, products gemm.Matrix, count, position int) {
	stride, dilation, size := c.Stride, c.Dilation, c.taps
	for t := range count {
		taps := products.Row(t, size)
		if start := position + t*stride; dilation == 1 && start >= 0 && start+size <= len(out) {
			sums := out[start:][:len(taps)]
			for ; len(taps) >= 4 && len(sums) >= 4; taps, sums = taps[4:], sums[4:] {
				sums[0], sums[1], sums[2], sums[3] = sums[0]+taps[0], sums[1]+taps[1], sums[2]+taps[2], sums[3]+taps[3]
			}
			for i, v := range taps {
				sums[i] += v
			}
		} else {
			for i, v := range taps {
				if at := start + i*dilation; uint(at) < uint(len(out)) {
					out[at] += v
				}
			}
		}
	}
}
