package cpu

import (
	"github.com/wick/wick/device/internal/cpu/gemm"
	"github.com/wick/wick/device/internal/cpu/pool"
	"github.com/wick/wick/device/internal/cpu/vec"
	"github.com/wick/wick/internal/backend"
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
	if c.outLength <= dotRows && depth%gemm.DotStep == 0 && c.Groups == 1 {
		b.convShort(c, groups)
		return
	}
	blocks := cutBlocks(c.out, []int{c.outLength}, ceilDiv(b.Threads(), groups))
	grain := ceilDiv(1<<20, min(c.out, blockRows)*depth*gemm.BlockWidth)
	b.pool.Range(groups*len(blocks), grain, func(lo, hi int, s *pool.Scratch) {
		window := s.Floats(gemm.BlockWidth)
		for task := lo; task < hi; task++ {
			dst, x, weight, bias := c.group(task / len(blocks))
			at := blocks[task%len(blocks)]
			dst = dst.From(at.row, at.col)
			weights := gemm.Matrix{Data: weight, Stride: depth}.From(at.row, 0)
			gemm.Blocked(dst, weights, at.rows, at.cols, depth, s, func(panels gemm.Matrix, lo, hi int) {
				for k := lo; k < hi; k++ {
					start := at.col*c.Stride + k%c.taps*c.Dilation - c.PadLeft
					gemm.SetRow(panels, k-lo, sample(window[:at.cols], x.Row(k/c.taps, c.length), start, c.Stride))
				}
			})
			for row := 0; row < at.rows && bias != nil; row++ {
				addScalar(dst.Row(row, at.cols), bias[at.row+row])
			}
		}
	})
}

// convShort is Conv1d for a few positions, as in streaming, where reading the weights takes most of the time.
func (b *Backend) convShort(c *convolution, batches int) {
	depth := c.in * c.taps
	buf := b.AllocPooled(4 * c.outLength * depth)
	defer b.Free(buf)
	windows := gemm.Matrix{Data: as[float32](buf.Host), Stride: depth}
	blocks := cutStreams(c.outLength, []int{c.out}, 4*depth, b.Threads())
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
					addScalar(row, bias[at.col+i])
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

func addScalar(values []float32, v float32) {
	vec.Unary(backend.Unary{Op: backend.ScaleAdd, Alpha: 1, Beta: float64(v)}, values, values)
}
