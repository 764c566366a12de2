package cpu

import (
	"slices"

	"github.com/wick/wick/device/internal/cpu/gemm"
	"github.com/wick/wick/device/internal/cpu/pool"
	"github.com/wick/wick/device/internal/cpu/vec"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/raw"
	"github.com/wick/wick/internal/round"
)

// convolution is one call of Conv1d or ConvTranspose1d. Its sizes are those of one group.
type convolution struct {
	backend.Conv
	in, out, taps        int
	length, outLength    int
	dst, x, weight, bias []float32
}

func newConvolution(dst, x, weight, bias backend.View, c backend.Conv) *convolution {
	return &convolution{
		Conv: c, in: x.Shape[1] / c.Groups, out: dst.Shape[1] / c.Groups, taps: weight.Shape[2],
		length: x.Shape[2], outLength: dst.Shape[2],
		dst: floats(dst), x: floats(x), weight: floats(weight), bias: floats(bias),
	}
}

// group returns the operands of one group of one item of the batch, which are counted together.
func (c *convolution) group(i int) (dst, x gemm.Matrix, weight, bias []float32) {
	dst = gemm.Matrix{Data: c.dst, Stride: c.outLength}.From(i*c.out, 0)
	x = gemm.Matrix{Data: c.x, Stride: c.length}.From(i*c.in, 0)
	if len(c.bias) > 0 {
		bias = c.bias[i%c.Groups*c.out:]
	}
	return dst, x, c.weight[i%c.Groups*c.out*c.in*c.taps:], bias
}

// Conv1d implements backend.Convolutions. It multiplies the weights, [out, in*taps], by the matrix of the input's
// windows, of which only the block in use ever exists.
func (b *Backend) Conv1d(dst, x, weight, bias backend.View, geometry backend.Conv) {
	c := newConvolution(dst, x, weight, bias, geometry)
	groups, depth := x.Shape[0]*c.Groups, c.in*c.taps
	if c.isDepthwise() {
		b.depthwise(c, x.Shape[0])
		return
	}
	if c.outLength <= dotRows && depth%gemm.DotStep == 0 && c.Groups == 1 {
		b.convShort(c, groups)
		return
	}
	blocks := cutBlocks(c.out, []int{c.outLength}, round.DivUp(b.Threads(), groups))
	grain := round.DivUp(1<<20, min(c.out, blockRows)*depth*gemm.BlockWidth())
	b.pool.Range(groups*len(blocks), grain, func(lo, hi int, s *pool.Scratch) {
		window := s.Floats(gemm.BlockWidth())
		for task := lo; task < hi; task++ {
			dst, x, weight, bias := c.group(task / len(blocks))
			at := blocks[task%len(blocks)]
			dst = dst.From(at.row, at.col)
			weights := gemm.Matrix{Data: weight, Stride: depth}.From(at.row, 0)
			gemm.Blocked(dst, weights, at.rows, at.cols, depth, gemm.Matrix{}, nil, s, func(panels gemm.Matrix, lo, hi int) {
				c.packWindows(panels, x, at, lo, hi, window[:at.cols])
			})
			if bias != nil { // The product of a column of biases and a row of ones.
				gemm.Multiply(dst, gemm.Matrix{Data: bias[at.row:], Stride: 1}, ones, dst, at.rows, at.cols, 1)
			}
		}
	})
}

// ones is a row of ones of any width: all its panels are the same one.
var ones = gemm.Matrix{Data: slices.Repeat([]float32{1}, gemm.PanelWidth)}.Pack()

// packWindows lays out rows [lo, hi) of the matrix of a block's windows, [in*taps, positions], as panels.
func (c *convolution) packWindows(panels, x gemm.Matrix, at block, lo, hi int, buffer []float32) {
	for k := lo; k < hi; {
		channel, tap := x.Row(k/c.taps, c.length), k%c.taps
		start, count := at.col*c.Stride+tap*c.Dilation-c.PadLeft, min(c.taps-tap, hi-k)
		// With a stride, a channel's windows are the rows of a matrix that lies in the input, and transposing that is
		// quicker than sampling it. That goes eight taps at a time; the next channel overwrites any extra.
		whole := round.Up(count, 8)
		if c.Stride > 1 && c.Dilation == 1 && count > 2 && k+whole <= hi && start >= 0 && start+(at.cols-1)*c.Stride+whole <= c.length {
			windows := gemm.Matrix{Data: channel[start:], Stride: c.Stride}
			gemm.PackTransposed(panels.From(0, (k-lo)*gemm.PanelWidth), windows.Pack(), at.cols, whole)
		} else {
			for i := range count {
				gemm.SetRow(panels, k-lo+i, sample(buffer, channel, start+i*c.Dilation, c.Stride))
			}
		}
		k += count
	}
}

// convShort is Conv1d for a few positions, as in streaming, where reading the weights takes most of the time.
func (b *Backend) convShort(c *convolution, batches int) {
	depth := c.in * c.taps
	buf := b.AllocPooled(4 * c.outLength * depth)
	defer b.Free(buf)
	windows := gemm.Matrix{Data: raw.As[float32](buf.Host), Stride: depth}
	blocks := cutStreams(nil, c.outLength, []int{c.out}, 4*depth, b.Threads())
	for batch := range batches {
		dst, x, weight, bias := c.group(batch)
		for t := range c.outLength {
			for channel := range c.in {
				window := windows.From(t, channel*c.taps).Row(0, c.taps)
				copy(window, sample(window, x.Row(channel, c.length), t*c.Stride-c.PadLeft, c.Dilation))
			}
		}
		b.pool.Run(len(blocks), func(task int, s *pool.Scratch) {
			at := blocks[task]
			sums := at.scratch(s)
			gemm.Dot(sums, windows, gemm.Matrix{Data: weight, Stride: depth}.From(at.col, 0).Pack(), at.rows, at.cols, depth, s)
			for i := range at.cols {
				row := dst.Row(at.col+i, c.outLength)
				copy(row, sample(row, sums.Data, i, at.cols))
				if bias != nil {
					vec.Shift(row, row, bias[at.col+i])
				}
			}
		})
	}
}

// sample returns len(buffer) elements of x that lie step apart from start on, with zeros beyond either end of x.
// It fills the buffer only if it must.
func sample(buffer, x []float32, start, step int) []float32 {
	if step == 1 && start >= 0 && start+len(buffer) <= len(x) {
		return x[start:][:len(buffer)]
	}
	if step == 1 {
		before := min(max(-start, 0), len(buffer))
		inside := copy(buffer[before:], x[min(max(start, 0), len(x)):])
		clear(buffer[:before])
		clear(buffer[before+inside:])
		return buffer
	}
	for i := range buffer {
		if uint(start) < uint(len(x)) {
			buffer[i] = x[start]
		} else {
			buffer[i] = 0
		}
		start += step
	}
	return buffer
}
