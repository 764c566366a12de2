package cuda

import (
	"github.com/wick/wick/device/internal/cuda/driver"
	"github.com/wick/wick/internal/backend"
)

type conv2dArgs struct {
	dst, x, weight, bias, residual                 driver.Ptr
	size, outSize, taps, stride, dilation, padding [2]int
	groups, in, out, activation, count             int
	extent                                         extent
}

// Conv2d implements backend.Images.
func (b *Backend) Conv2d(dst, x, weight, bias, residual backend.View, c backend.Conv2d) {
	defer b.begin("Conv2d").end()
	pixels, channels := dst.Rows()
	a := conv2dArgs{
		dst: address(dst), x: address(x), weight: address(weight), bias: address(bias), residual: address(residual),
		size: [2]int(x.Shape[1:]), outSize: [2]int(dst.Shape[1:]), taps: [2]int(weight.Shape[1:]),
		stride: c.Stride, dilation: c.Dilation, padding: c.Padding,
		groups: c.Groups, in: weight.Shape[3], out: channels / c.Groups, activation: int(c.Activation), count: dst.Len(),
	}
	a.extent = extent{pixels, a.out, weight.Len() / channels}
	if a.out < minTiledRows {
		launchEach(b, kernel{"image", "conv2d_direct"}, a.count, a)
		return
	}
	launch(b, kernel{"image", "conv2d_tiled"}, a.extent.grid(a.groups), tiledThreads, a)
}

type blendArgs struct {
	dst, x, indices, weights driver.Ptr
	m, n, inner, taps, count int
}

// Blend implements backend.Images.
func (b *Backend) Blend(dst, x, indices, weights backend.View) {
	defer b.begin("Blend").end()
	launchEach(b, kernel{"image", "blend"}, dst.Len(), blendArgs{
		address(dst), address(x), address(indices), address(weights),
		dst.Shape[1], x.Shape[1], x.Shape[2], indices.Shape[1], dst.Len(),
	})
}
