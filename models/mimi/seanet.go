package mimi

import (
	"slices"

	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// layer maps the next piece of a signal, [channels, length], to the next piece of another.
type layer interface {
	Stream(x *tensor.Tensor, s *nn.StreamState) *tensor.Tensor
}

type chain []layer

func (c chain) Stream(x *tensor.Tensor, s *nn.StreamState) *tensor.Tensor {
	return tensor.Chain(x, c, func(l layer, x *tensor.Tensor) *tensor.Tensor { return l.Stream(x, s) })
}

// piecewise is the layers nearest the sound. They have few weights and, for every second, megabytes of results,
// so the CPU takes them a fraction of a second at a time. The other layers repay reading their weights only on
// long pieces.
type piecewise struct {
	layers chain
	length int // of a piece of their input
}

const (
	piecewiseStages  = 2
	piecewiseSamples = 7680
)

func (p piecewise) Stream(x *tensor.Tensor, s *nn.StreamState) *tensor.Tensor {
	if !x.Device().IsCPU() {
		return p.layers.Stream(x, s)
	}
	return s.InPieces(x, p.length, p.layers.Stream)
}

type elu struct{}

func (elu) Stream(x *tensor.Tensor, _ *nn.StreamState) *tensor.Tensor { return x.ELU(1) }

func loadConv(p nn.Params, c *Config, in, out, kernel int, o tensor.ConvOptions) *nn.CausalConv1d {
	return &nn.CausalConv1d{Conv: nn.LoadConv1d(p.Sub("conv"), in, out, kernel, o), Replicate: c.file.PadMode == "replicate"}
}

func loadUpsample(p nn.Params, in, out, ratio, groups int) *nn.CausalConvTranspose1d {
	o := tensor.ConvOptions{Stride: ratio, Groups: groups}
	return &nn.CausalConvTranspose1d{Conv: nn.LoadConvTranspose1d(p.Sub("conv"), in, out, 2*ratio, o)}
}

type residual struct {
	block    chain
	shortcut chain // empty for the identity
}

func loadResidual(p nn.Params, c *Config, width, dilation int) *residual {
	narrow := width / c.file.Compress
	r := &residual{block: chain{
		elu{}, loadConv(p.Sub("block.1"), c, width, narrow, c.file.ResidualKernel, tensor.ConvOptions{Dilation: dilation}),
		elu{}, loadConv(p.Sub("block.3"), c, narrow, width, 1, tensor.ConvOptions{}),
	}}
	if c.file.ConvShortcut {
		r.shortcut = chain{loadConv(p.Sub("shortcut"), c, width, width, 1, tensor.ConvOptions{})}
	}
	return r
}

func (r *residual) Stream(x *tensor.Tensor, s *nn.StreamState) *tensor.Tensor {
	return r.shortcut.Stream(x, s).Add(r.block.Stream(x, s))
}

// seanet builds a chain whose layers' weights are named by their places in it.
type seanet struct {
	chain
	p nn.Params
	c *Config
}

func (n *seanet) next() nn.Params { return n.p.Sub("layers").Index(len(n.chain)) }

func (n *seanet) add(l layer) { n.chain = append(n.chain, l) }

func (n *seanet) addConv(in, out, kernel, stride int) {
	n.add(loadConv(n.next(), n.c, in, out, kernel, tensor.ConvOptions{Stride: stride}))
}

func (n *seanet) addResiduals(width int) {
	for i := range n.c.file.ResidualLayers {
		n.add(loadResidual(n.next(), n.c, width, n.c.dilation(i)))
	}
}

// loadEncoder returns the layers from [1, samples] to [hidden, samples/hop].
func loadEncoder(p nn.Params, c *Config) chain {
	n, width := &seanet{p: p, c: c}, c.file.Filters
	n.addConv(1, width, c.file.Kernel, 1)
	outer := 0 // layers
	for i, ratio := range slices.Backward(c.file.Ratios) {
		n.addResiduals(width)
		n.add(elu{})
		n.addConv(width, 2*width, 2*ratio, ratio)
		width *= 2
		if len(c.file.Ratios)-i <= piecewiseStages {
			outer = len(n.chain)
		}
	}
	n.add(elu{})
	n.addConv(width, c.file.Hidden, c.file.LastKernel, 1)
	return append(chain{piecewise{n.chain[:outer], piecewiseSamples}}, n.chain[outer:]...)
}

// loadDecoder returns the layers from [hidden, positions] to [1, positions*hop].
func loadDecoder(p nn.Params, c *Config) chain {
	n, width := &seanet{p: p, c: c}, c.file.Filters<<len(c.file.Ratios)
	n.addConv(c.file.Hidden, width, c.file.Kernel, 1)
	inner, hop := len(n.chain), c.hop // the layers before the piecewise ones, and the samples in a position after them
	for i, ratio := range c.file.Ratios {
		n.add(elu{})
		n.add(loadUpsample(n.next(), width, width/2, ratio, 1))
		width /= 2
		n.addResiduals(width)
		if len(c.file.Ratios)-i > piecewiseStages {
			inner, hop = len(n.chain), hop/ratio
		}
	}
	n.add(elu{})
	n.addConv(width, 1, c.file.LastKernel, 1)
	return append(n.chain[:inner:inner], piecewise{n.chain[inner:], max(1, piecewiseSamples/hop)})
}
