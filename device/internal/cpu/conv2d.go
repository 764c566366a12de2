package cpu

import (
	"github.com/wick/wick/device/internal/cpu/gemm"
	"github.com/wick/wick/device/internal/cpu/pool"
	"github.com/wick/wick/device/internal/cpu/vec"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/round"
)

// planar is one call of Conv2d. A pixel is an index over the batch, the height and the width of dst.
type planar struct {
	backend.Conv2d
	size, outSize, kernel [2]int
	in, out               int         // channels in a group
	x, dst, residual      gemm.Matrix // with a row for each pixel
	weight                gemm.Matrix // with a row for each channel of dst
	bias                  []float32
}

// Conv2d implements backend.Images. It multiplies the matrix of the input's windows, of which only a strip ever exists,
// by the weights.
func (b *Backend) Conv2d(dst, x, weight, bias, residual backend.View, geometry backend.Conv2d) {
	pixels, channels := dst.Rows()
	c := &planar{
		Conv2d: geometry, size: [2]int(x.Shape[1:]), outSize: [2]int(dst.Shape[1:]), kernel: [2]int(weight.Shape[1:]),
		in: weight.Shape[3], out: channels / geometry.Groups, bias: floats(bias),
		x:        gemm.Matrix{Data: floats(x), Stride: x.Shape[3]},
		dst:      gemm.Matrix{Data: floats(dst), Stride: channels},
		residual: gemm.Matrix{Data: floats(residual), Stride: channels},
		weight:   gemm.Matrix{Data: floats(weight), Stride: weight.Len() / channels},
	}
	if c.isDepthwise() {
		b.depthwise2d(c, x.Shape[0])
		return
	}
	if c.suitsWinograd() {
		b.winograd(c, x.Shape[0])
		return
	}
	blocks := cutBlocks(pixels, []int{c.out}, round.DivUp(b.Threads(), c.Groups))
	b.pool.Run(len(blocks)*c.Groups, func(task int, s *pool.Scratch) { c.multiply(blocks[task/c.Groups], task%c.Groups, s) })
}

func (c *planar) multiply(at block, group int, s *pool.Scratch) {
	first := group*c.out + at.col
	dst, weights := c.dst.From(at.row, first), c.weight.From(first, 0).Pack()
	// The tiles add one term and finish the other. They take a residual, which they can prefetch.
	plus, last := gemm.Matrix{Data: c.bias}.From(0, first), c.residual.From(at.row, first)
	if last.Data != nil {
		plus, last = last, plus
	}
	var finish func(row int)
	if last.Data != nil || c.Activation != backend.Identity {
		finish = func(row int) { c.finish(dst.Row(row, at.cols), dst.Row(row, at.cols), last.From(row, 0).Data) }
	}
	if c.kernel == [2]int{1, 1} && c.Stride == [2]int{1, 1} && c.Padding == [2]int{} {
		gemm.BlockedTransposed(dst, c.x.From(at.row, group*c.in), weights, at.rows, at.cols, c.in, plus, finish, s)
		return
	}
	gemm.Gathered(dst, weights, at.rows, at.cols, c.weight.Stride, plus, finish, s, func(window []float32, row, lo int) {
		c.gather(window, at.row+row, group, lo)
	})
}

// finish adds a term, unless it is nil, to the sums of some channels of a pixel, and stores them activated.
func (c *planar) finish(dst, sums, term []float32) {
	if term != nil {
		vec.Add(sums, sums, term)
	}
	vec.Activate(c.Activation, dst, sums)
}

// corner returns the image that a pixel's window lies in, and the position of its first tap.
func (c *planar) corner(pixel int) (image gemm.Matrix, top, left int) {
	line, column := pixel/c.outSize[1], pixel%c.outSize[1]
	image = c.x.From(line/c.outSize[0]*c.size[0]*c.size[1], 0)
	return image, line%c.outSize[0]*c.Stride[0] - c.Padding[0], column*c.Stride[1] - c.Padding[1]
}

func (c *planar) inside(y, x int) bool { return uint(y) < uint(c.size[0]) && uint(x) < uint(c.size[1]) }

// gather fills dst with the part of a pixel's window, [rows, columns, in], that starts at element lo.
func (c *planar) gather(dst []float32, pixel, group, lo int) {
	image, top, left := c.corner(pixel)
	run := c.in // elements that lie together in the input
	if c.Groups == 1 && c.Dilation[1] == 1 && left >= 0 && left+c.kernel[1] <= c.size[1] {
		run *= c.kernel[1]
	}
	tap, skip := lo/run*(run/c.in), lo%run
	row, column := tap/c.kernel[1], tap%c.kernel[1]
	for len(dst) > 0 {
		part := dst[:min(run-skip, len(dst))]
		if y, x := top+row*c.Dilation[0], left+column*c.Dilation[1]; c.inside(y, x) {
			copy(part, image.Data[(y*c.size[1]+x)*image.Stride+group*c.in+skip:])
		} else {
			clear(part)
		}
		if column++; column == c.kernel[1] || run > c.in {
			row, column = row+1, 0
		}
		dst, skip = dst[len(part):], 0
	}
}
