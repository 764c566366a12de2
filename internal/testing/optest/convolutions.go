package optest

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

func convolutionCases(s *suite) {
	for _, groups := range []int{1, 2, 4} {
		for _, stride := range []int{1, 2, 5} {
			for _, dilation := range []int{1, 3} {
				for _, padding := range []int{0, 2, 9} {
					o := tensor.ConvOptions{Groups: groups, Stride: stride, Dilation: dilation, Padding: padding}
					s.conv(o, random(2, 4, 7), random(4, 4/groups, 3), random(4))
					for o.OutputPadding = range 3 {
						// PyTorch refuses an output of length 0 only if there is one group, and Wick always.
						if 3*stride+2*dilation+1+o.OutputPadding != 2*padding {
							s.convTransposed(o, random(1, 4, 4), random(4, 4/groups, 3), random(4))
						}
					}
				}
			}
		}
	}
	o := tensor.ConvOptions{Groups: 1, Stride: 2, Dilation: 1, Padding: 1}
	for _, inputs := range [][]input{
		{random(3, 9), random(3, 3, 4), random(3)},
		{random(0, 3, 9), random(3, 3, 4), random(3)},
		{random(1, 3, 9), random(3, 3, 1), random(3)},
		{random(1, 3, 1), random(3, 3, 4), random(3)},
		{random(1, 3, 9), random(3, 3, 4).as(tensor.BF16), random(3).as(tensor.F16)},
		{holes.shaped(1, 16), values(1, -2).shaped(1, 1, 2), random(1)},
		{random(1, 2, 9), random(3, 3, 4), random(3)},
		{random(1, 3, 9), random(3, 3, 4), random(2)},
		{random(1, 3, 9), random(3, 3, 0), random(3)},
		{random(9), random(3, 3, 4), random(3)},
		// Long enough for several blocks, and wide enough for the kernels that streaming uses.
		{random(1, 2, 700), random(2, 2, 5), random(2)},
		{random(1, 5, 231), random(5, 5, 10).times(0.25), random(5)},
		{random(1, 70, 45), random(70, 70, 10).times(0.03), random(70)},
		{random(2, 16, 5), random(16, 16, 4).times(0.25), random(16)},
	} {
		s.conv(o, inputs...)
		s.convTransposed(o, inputs...)
	}
	uneven := tensor.ConvOptions{Stride: 2, Padding: 1, PadLeft: 3, PadRight: 1}
	s.add("F.conv1d(F.pad(a, (4, 2)), b, stride=2)", func(a, b *T) *T { return tensor.Conv1d(a, b, nil, uneven) }, random(2, 6), random(3, 2, 3))
	s.add("F.conv_transpose1d(a, b, stride=2)[:, 4:-2]", func(a, b *T) *T { return tensor.ConvTranspose1d(a, b, nil, uneven) }, random(2, 6), random(2, 3, 3))
	causalCases(s)
	depthwiseCases(s)
}

// depthwiseCases have one input channel in each group.
func depthwiseCases(s *suite) {
	for _, g := range []struct{ length, kernel, stride, dilation, padding int }{
		{4, 4, 1, 1, 0}, {3, 3, 1, 1, 0}, {1, 4, 1, 1, 3}, {5, 2, 1, 3, 1}, {20, 31, 1, 1, 15}, {2, 3, 2, 1, 20}, // short
		{67, 1, 1, 1, 0}, {67, 2, 1, 1, 1}, {67, 3, 1, 1, 2}, {67, 4, 1, 1, 0}, {67, 7, 1, 3, 9}, {66, 31, 1, 1, 15},
		{70, 5, 2, 1, 2}, {70, 4, 3, 2, 0}, {70, 2, 5, 1, 1}, {2, 3, 1, 1, 40}, {2, 3, 2, 1, 70}, {70, 70, 1, 1, 0},
		{20, 3, 1, 5000, 5000},
	} {
		o := tensor.ConvOptions{Groups: 3, Stride: g.stride, Dilation: g.dilation, Padding: g.padding}
		for _, out := range []int{3, 6} {
			s.conv(o, random(2, 3, g.length), random(out, 1, g.kernel).times(0.5), random(out))
		}
	}
	wide := tensor.ConvOptions{Groups: 19, Stride: 1, Dilation: 1}
	s.conv(wide, random(2, 19, 12), random(38, 1, 3), random(38))
	// There are several blocks of positions, and several tasks of channels.
	for _, c := range []struct{ channels, length, stride int }{
		{2, 5000, 1}, {2, 9000, 2}, {5000, 1, 1}, {700, 30, 1}, {100, 70, 1},
	} {
		o := tensor.ConvOptions{Groups: c.channels, Stride: c.stride, PadLeft: 3}
		s.add(fmt.Sprintf("F.conv1d(F.pad(a, (3, 0)), b, None, %d, 0, 1, %d).flatten()[::37]", c.stride, c.channels),
			func(a, b *T) *T { return tensor.Conv1d(a, b, nil, o).Flatten(0, -1).Slice(0, 0, math.MaxInt, 37) },
			random(2, c.channels, c.length), random(c.channels, 1, 4))
	}
}

func (s *suite) conv(o tensor.ConvOptions, inputs ...input) {
	s.add(fmt.Sprintf("F.conv1d(a, b.float(), c.float(), %d, %d, %d, %d)", o.Stride, o.Padding, o.Dilation, o.Groups),
		func(a, b, c *T) *T { return (&nn.Conv1d{Weight: b, Bias: c, Options: o}).Forward(a) }, inputs...)
}

func (s *suite) convTransposed(o tensor.ConvOptions, inputs ...input) {
	s.add(fmt.Sprintf("F.conv_transpose1d(a, b.float(), c.float(), %d, %d, %d, %d, %d)", o.Stride, o.Padding, o.OutputPadding, o.Groups, o.Dilation),
		func(a, b, c *T) *T { return (&nn.ConvTranspose1d{Weight: b, Bias: c, Options: o}).Forward(a) }, inputs...)
}

func causalCases(s *suite) {
	for _, g := range []struct{ kernel, stride, dilation int }{{1, 1, 1}, {3, 1, 4}, {4, 2, 1}, {3, 3, 1}, {7, 3, 1}, {3, 2, 2}} {
		o := tensor.ConvOptions{Stride: g.stride, Dilation: g.dilation, Groups: 2}
		overlap := (g.kernel-1)*g.dilation + 1 - g.stride
		for _, length := range []int{1, 13} {
			inputs := on(random(2, 2, length), random(2, 1, g.kernel), random(2))
			for mode, replicate := range map[string]bool{"constant": false, "replicate": true} {
				s.add(fmt.Sprintf("[F.conv1d(F.pad(a, (%d, -%d %% %d), %q), b, c, %[3]d, 0, %[5]d, 2)] * 2", overlap, length, g.stride, mode, g.dilation),
					func(a, b, c *T) (*T, *T) {
						return wholeAndStreamed(&nn.CausalConv1d{Conv: &nn.Conv1d{Weight: b, Bias: c, Options: o}, Replicate: replicate}, a, -1)
					}, inputs...)
			}
			s.add(fmt.Sprintf("[F.conv_transpose1d(a, b, c, %d, 0, 0, 2, %d)[..., :%d]] * 2", g.stride, g.dilation, length*g.stride),
				func(a, b, c *T) (*T, *T) {
					return wholeAndStreamed(&nn.CausalConvTranspose1d{Conv: &nn.ConvTranspose1d{Weight: b, Bias: c, Options: o}}, a, -1)
				}, inputs...)
		}
	}
}

type streamer interface {
	nn.Layer
	Stream(x *T, s *nn.StreamState) *T
}

// wholeAndStreamed runs a layer on x at once, and then on pieces of seeded lengths, some empty, each in a scope.
func wholeAndStreamed(layer streamer, x *T, dim int) (whole, streamed *T) {
	random := rand.New(rand.NewPCG(uint64(x.Len()), 1))
	var stream nn.StreamState
	var outputs []*T
	for start, last := 0, false; !last; {
		length := min(random.IntN(5), x.Dim(dim)-start)
		if last = start+length == x.Dim(dim) && random.IntN(2) == 0; last {
			stream.End()
		}
		outputs = append(outputs, tensor.Scoped(x.Narrow(dim, start, length), func(piece *T) *T { return layer.Stream(piece, &stream) }))
		start += length
	}
	return layer.Forward(x), tensor.Cat(dim, outputs...)
}
