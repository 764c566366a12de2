package cpu

import (
	"github.com/wick/wick/device/internal/cpu/gemm"
	"github.com/wick/wick/device/internal/cpu/pool"
	"github.com/wick/wick/device/internal/cpu/strided"
	"github.com/wick/wick/device/internal/cpu/vec"
	"github.com/wick/wick/internal/round"
)

const (
	depthwiseOut   = 4    // the most output channels in a group; more fill the tiles of a matrix product
	depthwiseSteps = 64   // the most positions and taps for which vectors run across the channels
	depthwiseBlock = 2048 // the input positions in a block, which stay in the first-level cache from tap to tap
)

// isDepthwise reports whether each group has one input channel, and windows that are not vast.
func (c *convolution) isDepthwise() bool {
	return c.in == 1 && c.out <= depthwiseOut && max((c.taps-1)*c.Dilation, c.Stride) <= 2*depthwiseBlock
}

// depthwise is Conv1d where isDepthwise holds. Both of its ways add the same products in the same order, so a signal
// gives the same bits step by step as it does whole.
func (b *Backend) depthwise(c *convolution, batches int) {
	if max(c.length, c.outLength, c.taps) <= depthwiseSteps {
		b.eachGroups(c, batches, c.outLength, c.depthwiseShort)
	} else {
		b.depthwiseLong(c, batches)
	}
}

// eachGroups shares out the groups of several sets, each of the given number of positions, as ranges within one set.
func (b *Backend) eachGroups(c *convolution, sets, positions int, f func(set, lo, hi int, s *pool.Scratch)) {
	rows := sets * c.Groups
	b.pool.Range(rows, strided.Share(b.pool, rows, positions*c.taps), func(lo, hi int, s *pool.Scratch) {
		for set, mark := lo/c.Groups, s.Mark(); set*c.Groups < hi; set++ {
			f(set, max(lo-set*c.Groups, 0), min(hi-set*c.Groups, c.Groups), s)
			s.Rewind(mark)
		}
	})
}

// depthwiseLong computes a block of positions at a time. It deals the block's window into a line for each phase of the
// stride, so that every tap reads consecutive elements.
func (b *Backend) depthwiseLong(c *convolution, batches int) {
	reach, positions := (c.taps-1)*c.Dilation, min(c.outLength, round.DivUp(depthwiseBlock, c.Stride))
	phases, width := min(c.Stride, reach+1), positions+reach/c.Stride
	offsets := make([]int, c.taps)
	for tap := range offsets {
		offsets[tap] = tap*c.Dilation%c.Stride*width + tap*c.Dilation/c.Stride
	}
	blocks := round.DivUp(c.outLength, positions)
	b.eachGroups(c, batches*blocks, positions, func(set, lo, hi int, s *pool.Scratch) {
		lines, batch, t := s.Floats(phases*width), set/blocks, set%blocks*positions
		start := t*c.Stride - c.PadLeft
		for group := lo; group < hi; group++ {
			row := batch*c.Groups + group
			x, window := c.x[row*c.length:][:c.length], lines
			if c.Stride == 1 {
				window = sample(lines, x, start, 1)
			} else {
				for phase := range phases {
					sample(lines[phase*width:][:width], x, start+phase, c.Stride)
				}
			}
			for i := range c.out {
				dst, channel := c.dst[(row*c.out+i)*c.outLength:][t:min(t+positions, c.outLength)], group*c.out+i
				vec.Correlate(dst, window, c.weight[channel*c.taps:][:c.taps], offsets, c.biasOf(channel))
			}
		}
	})
}

// depthwiseShort computes groups [lo, hi) of one item of the batch. It transposes a block of them at a time, so that
// vectors run across the groups.
func (c *convolution) depthwiseShort(batch, lo, hi int, s *pool.Scratch) {
	const width = 256
	matrix := func(rows int) gemm.Matrix {
		return gemm.Matrix{Data: s.Floats(round.Up(rows, 8) * width), Stride: width}
	}
	x, weights, sums, products := matrix(c.length), matrix(c.taps), matrix(c.outLength), s.Floats(width)
	for ; lo < hi; lo += width {
		n, row := min(hi-lo, width), batch*c.Groups+lo
		transposeShort(x, c.x[row*c.length:], c.length, n, c.length)
		for i := range c.out {
			channel := lo*c.out + i
			transposeShort(weights, c.weight[channel*c.taps:], c.taps, n, c.out*c.taps)
			for t := range c.outLength {
				sum := sums.Row(t, n)
				copy(sum, sample(sum, c.bias, channel, c.out))
				for tap := range c.taps {
					at := t*c.Stride + tap*c.Dilation - c.PadLeft
					if at >= 0 && at < c.length {
						vec.Mul(products[:n], weights.Row(tap, n), x.Row(at, n))
						vec.Add(sum, sum, products)
					}
				}
			}
			dst, stride := c.dst[(row*c.out+i)*c.outLength:], c.out*c.outLength
			if stride == 1 {
				copy(dst, sums.Row(0, n))
			} else {
				vec.Transpose(dst, sums.Data, n, c.outLength, stride, width)
			}
		}
	}
}

// transposeShort is vec.Transpose for a few rows. Vectors move eight at a time, so it takes extra ones if src has them.
func transposeShort(dst gemm.Matrix, src []float32, rows, cols, srcStride int) {
	whole := round.Up(rows, 8)
	safe := min(cols, max(len(src)-whole, 0)/srcStride) // columns whose extra rows lie inside src
	if safe > 0 {
		vec.Transpose(dst.Data, src, whole, safe, dst.Stride, srcStride)
	}
	if safe < cols {
		vec.Transpose(dst.Data[safe:], src[safe*srcStride:], rows, cols-safe, dst.Stride, srcStride)
	}
}

func (c *convolution) biasOf(channel int) float32 {
	if len(c.bias) == 0 {
		return 0
	}
	return c.bias[channel]
}
