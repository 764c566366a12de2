package cuda

import (
	"github.com/wick/wick/device/internal/cuda/driver"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/round"
)

// minTiledRows is the number of rows below which most of a tile would be padding.
const minTiledRows = 8

type convArgs struct {
	dst, x, weight, bias                                            driver.Ptr
	groups, in, out, length, outLength, taps, stride, dilation, pad int
	count                                                           int
	extent                                                          extent
}

func newConvArgs(dst, x, weight, bias backend.View, c backend.Conv) convArgs {
	return convArgs{
		dst: address(dst), x: address(x), weight: address(weight), bias: address(bias),
		groups: c.Groups, in: x.Shape[1] / c.Groups, out: dst.Shape[1] / c.Groups,
		length: x.Shape[2], outLength: dst.Shape[2], taps: weight.Shape[2],
		stride: c.Stride, dilation: c.Dilation, pad: c.PadLeft, count: dst.Len(),
	}
}

// Conv1d implements backend.Convolutions.
func (b *Backend) Conv1d(dst, x, weight, bias backend.View, c backend.Conv) {
	defer b.begin("Conv1d").end()
	a := newConvArgs(dst, x, weight, bias, c)
	if a.out < minTiledRows {
		launchEach(b, kernel{"conv", "conv_direct"}, a.count, a)
		return
	}
	a.extent = extent{a.out, a.outLength, a.in * a.taps}
	launch(b, kernel{"conv", "conv_tiled"}, a.extent.grid(x.Shape[0]*a.groups), tiledThreads, a)
}

// ConvTranspose1d implements backend.Convolutions.
func (b *Backend) ConvTranspose1d(dst, x, weight, bias backend.View, c backend.Conv) {
	defer b.begin("ConvTranspose1d").end()
	a := newConvArgs(dst, x, weight, bias, c)
	if a.out*a.stride < minTiledRows || a.dilation > 1 || a.stride > a.taps {
		launchEach(b, kernel{"conv", "conv_transposed_direct"}, a.count, a)
		return
	}
	columns := round.DivUp(a.pad+a.outLength, a.stride) - a.pad/a.stride
	a.extent = extent{a.out * a.stride, columns, a.in * round.DivUp(a.taps, a.stride)}
	launch(b, kernel{"conv", "conv_transposed_tiled"}, a.extent.grid(x.Shape[0]*a.groups), tiledThreads, a)
}
