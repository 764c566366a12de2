// Package backbone is the body of a ResNet, which classifiers and detectors build on.
package backbone

import (
	"fmt"

	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// Load returns the layers that map pixels, [batch, 3, height, width], to the last stage's features, [batch, channels,
// rows, columns]. Each norm is folded into its convolution.
func Load(p nn.Params, c *Config) nn.Sequential {
	stem := c.loadConv(p, c.names.stem, conv{in: 3, out: c.Stem, kernel: 7, stride: 2, dilation: 1})
	pool := tensor.PoolOptions{Kernel: [2]int{3, 3}, Stride: [2]int{2, 2}, Padding: [2]int{1, 1}}
	layers := nn.Sequential{stem, nn.Func(func(x *tensor.Tensor) *tensor.Tensor { return tensor.MaxPool2d(x, pool) })}

	in, shrunk, dilation := c.Stem, 4, 1
	for stage, out := range c.Widths {
		shape := conv{in: in, out: out, kernel: 3, stride: 1, dilation: dilation}
		switch {
		case stage == 0 && !c.ShrinkFirst:
		case shrunk == c.MaxStride:
			dilation *= 2
		default:
			shape.stride, shrunk = 2, 2*shrunk
		}
		for i := range c.Depths[stage] {
			layers = append(layers, c.loadBlock(p.Sub(fmt.Sprintf(c.names.block, c.names.first+stage, i)), shape, dilation))
			shape = conv{in: out, out: out, kernel: 3, stride: 1, dilation: dilation}
		}
		in = out
	}
	return layers
}

// A conv is the shape of a convolution, which is padded so that only its stride changes the picture's size.
type conv struct{ in, out, kernel, stride, dilation int }

func (c *Config) loadConv(p nn.Params, names [2]string, s conv) *nn.Conv2d {
	both := func(n int) [2]int { return [2]int{n, n} }
	padding := s.kernel / 2 * s.dilation
	opts := tensor.Conv2dOptions{Stride: both(s.stride), Dilation: both(s.dilation), Padding: both(padding)}
	norm := nn.LoadBatchNorm(p.Sub(names[1]), s.out, 1e-5)
	layer := nn.LoadConv2d(p.Sub(names[0]), s.in, s.out, s.kernel, opts).Fold(norm)
	layer.Options.Activation = c.activation
	return layer
}

type block struct {
	inner    nn.Sequential
	last     *nn.Conv2d
	shortcut *nn.Conv2d // nil if the block keeps the shape
}

// loadBlock loads a block that has the effect of s on the shape. What follows its stride has the later dilation.
func (c *Config) loadBlock(p nn.Params, s conv, laterDilation int) *block {
	shapes := []conv{s, {s.out, s.out, 3, 1, laterDilation}}
	if narrow := s.out / 4; c.BlockType == bottleneck {
		shapes = []conv{{s.in, narrow, 1, 1, 1}, {narrow, narrow, 3, s.stride, s.dilation}, {narrow, s.out, 1, 1, 1}}
		if c.ShrinkEarly {
			shapes[0].stride, shapes[1].stride = s.stride, 1
		}
	}
	b, last := new(block), len(shapes)-1
	for i, shape := range shapes[:last] {
		layer := c.loadConv(p, c.names.ofLayer(i), shape)
		layer.Options.Activation = tensor.ReLU // in transformers, whatever hidden_act says
		b.inner = append(b.inner, layer)
	}
	b.last = c.loadConv(p, c.names.ofLayer(last), shapes[last])
	if s.in != s.out || s.stride != 1 {
		b.shortcut = c.loadConv(p, c.names.shortcut, conv{s.in, s.out, 1, s.stride, 1})
		b.shortcut.Options.Activation = tensor.Identity
	}
	return b
}

func (b *block) Forward(x *tensor.Tensor) *tensor.Tensor {
	residual := x
	if b.shortcut != nil {
		residual = b.shortcut.Forward(x)
	}
	return b.last.ForwardResidual(b.inner.Forward(x), residual)
}
