package cpu

import (
	"github.com/wick/wick/device/internal/cpu/pool"
	"github.com/wick/wick/device/internal/cpu/vec"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/round"
)

func (c *planar) reach(axis int) int { return (c.kernel[axis] - 1) * c.Dilation[axis] }

// isDepthwise reports whether each channel is a group, with windows that are not vast.
func (c *planar) isDepthwise() bool {
	return c.in == 1 && c.out == 1 && c.Groups > 1 && max(c.reach(0), c.reach(1)) <= 128 && max(c.Stride[0], c.Stride[1]) <= 8
}

// A bandLayout is that of a copy of some lines of the input, with their padding, for one vector of channels. Each line
// is dealt into a run for each phase of the stride, so that every tap reads consecutive vectors.
type bandLayout struct {
	channels, run, line int   // in floats
	offsets             []int // of the taps
}

// depthwise2d is Conv2d where isDepthwise holds. A task takes some lines of one image, a band of channels at a time.
func (b *Backend) depthwise2d(c *planar, batch int) {
	l := bandLayout{channels: vec.BandLen()}
	l.run = (c.outSize[1] + round.DivUp(c.reach(1), c.Stride[1])) * l.channels
	l.line = c.Stride[1] * l.run
	for tap := range c.weight.Stride {
		y, x := tap/c.kernel[1]*c.Dilation[0], tap%c.kernel[1]*c.Dilation[1]
		l.offsets = append(l.offsets, y*l.line+x%c.Stride[1]*l.run+x/c.Stride[1]*l.channels)
	}
	const cachedFloats = 48 << 10 // of a task's output, which stays in the second-level cache from band to band
	lines := min(max(cachedFloats/(c.outSize[1]*c.Groups), 2*c.reach(0), 1), c.outSize[0])
	strips, bands := round.DivUp(c.outSize[0], lines), round.DivUp(c.Groups, l.channels)
	b.pool.Range(batch*strips*bands, round.DivUp(64, l.channels), func(lo, hi int, s *pool.Scratch) {
		for task, mark := lo, s.Mark(); task < hi; task++ {
			first := task / bands % strips * lines
			c.convolveBand(&l, task/bands/strips, first, min(lines, c.outSize[0]-first), task%bands*l.channels, s)
			s.Rewind(mark)
		}
	})
}

// convolveBand computes some lines of an image, for the band that starts at a channel.
func (c *planar) convolveBand(l *bandLayout, image, first, lines, channel int, s *pool.Scratch) {
	n, width := min(l.channels, c.Groups-channel), c.outSize[1]
	x := s.Floats(((lines-1)*c.Stride[0] + c.reach(0) + 1) * l.line)
	c.copyBand(l, x, image, first*c.Stride[0]-c.Padding[0], channel, n)

	weights, biases, sums := s.Floats(len(l.offsets)*l.channels), s.Floats(width*l.channels), s.Floats(width*l.channels)
	clear(weights)
	clear(biases)
	vec.Transpose(weights, c.weight.From(channel, 0).Data, len(l.offsets), n, l.channels, len(l.offsets))
	if c.bias != nil {
		moveRuns(biases, l.channels, c.bias[channel:], 0, width, n)
	}
	for line := range lines {
		pixel := (image*c.outSize[0] + first + line) * width
		if c.residual.Data == nil {
			copy(sums, biases)
		} else {
			clear(sums)
			moveRuns(sums, l.channels, c.residual.From(pixel, channel).Data, c.Groups, width, n)
			vec.Add(sums, sums, biases)
		}
		vec.CorrelateBand(sums, x[line*c.Stride[0]*l.line:], weights, l.offsets)
		if c.Activation != backend.Identity {
			vec.Activate(c.Activation, sums, sums)
		}
		moveRuns(c.dst.From(pixel, channel).Data, c.Groups, sums, l.channels, width, n)
	}
}

// copyBand fills dst with the lines of an image from top on, which may lie in the padding.
func (c *planar) copyBand(l *bandLayout, dst []float32, image, top, channel, n int) {
	clear(dst)
	stride := c.Stride[1]
	for y := max(top, 0); y < min(top+len(dst)/l.line, c.size[0]); y++ {
		for x := range min(stride, c.size[1]) {
			padded := x + c.Padding[1]
			if count := min(round.DivUp(c.size[1]-x, stride), l.run/l.channels-padded/stride); count > 0 {
				run := dst[(y-top)*l.line+padded%stride*l.run+padded/stride*l.channels:]
				moveRuns(run, l.channels, c.x.From((image*c.size[0]+y)*c.size[1]+x, channel).Data, stride*c.Groups, count, n)
			}
		}
	}
}

// moveRuns copies count runs of n floats. The compiler moves an array of a vector's length without a call.
func moveRuns(dst []float32, dstStride int, src []float32, srcStride, count, n int) {
	switch n {
	case 16:
		for i := range count {
			run := [16]float32(src[i*srcStride:])
			*(*[16]float32)(dst[i*dstStride:]) = run
		}
	case 8:
		for i := range count {
			run := [8]float32(src[i*srcStride:])
			*(*[8]float32)(dst[i*dstStride:]) = run
		}
	default:
		for i := range count {
			copy(dst[i*dstStride:][:n], src[i*srcStride:])
		}
	}
}
