package optest

import (
	"fmt"

	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// stepFunc makes a layer of a function.
type stepFunc func(x *T, step *nn.Step) *T

func (f stepFunc) Forward(x *T, step *nn.Step) *T { return f(x, step) }

// inputCases cover what a step knows besides its keys: spans, positions and the carries of convolutions.
func inputCases(s *suite) {
	inChunks := func(layer stepFunc, x *T, inputs *nn.Inputs) (outputs []*T) {
		for _, size := range []int{x.Dim(0), 3, 1} {
			outputs = append(outputs, feed(layer, x, size, nn.Sequence{Cache: nn.NewCache(tensor.F32), Inputs: inputs}))
		}
		return outputs
	}
	s.add("[torch.cat([a[:1], b, c, a[7:]])] * 3", func(x, first, second *T) []*T {
		splice := func(x *T, step *nn.Step) *T { return step.Splice(x) }
		return inChunks(splice, x, &nn.Inputs{Spans: []nn.Span{{Start: 1, Embeddings: first}, {Start: 5, Embeddings: second}}})
	}, random(8, 3), random(4, 3), random(2, 3))

	s.add("[torch.tensor([4, 9, 2, 2, 10, 11, 12])] * 3", func(x *T) []*T {
		positions := func(_ *T, step *nn.Step) *T { return step.Positions() }
		return inChunks(positions, x, &nn.Inputs{Positions: [][]int{{4, 9, 2, 2}}})
	}, random(7, 1))

	s.add(`positions = torch.tensor([[0, 1, 1, 1, 1, 4, 5], [0, 1, 1, 2, 2, 4, 5], [0, 1, 2, 1, 3, 4, 5]])
angles = (positions[[0, 1, 1, 2]].T * 100 ** (-torch.arange(4) / 4)).repeat(1, 2)[:, None]
[a * angles.cos() + torch.cat([-a[..., 4:], a[..., :4]], -1) * angles.sin()] * 3`, func(x *T) []*T {
		rope := nn.NewRoPE(8, 100)
		rope.Axes = []int{0, 1, 1, 2}
		return inChunks(rope.Forward, x, &nn.Inputs{Positions: [][]int{{0, 1, 1, 1, 1}, {0, 1, 1, 2, 2}, {0, 1, 2, 1, 3}}})
	}, random(7, 2, 8))

	for _, mode := range []string{"constant", "replicate"} {
		conv := fmt.Sprintf("conv = lambda x: F.conv1d(F.pad(x.T, (4, 0), %q), b, c, dilation=2, groups=2).T\n", mode)
		s.add(conv+"[conv(a)] * 3 + [torch.cat([conv(x) for x in a.split([2, 6, 1])])]", func(x, weight, bias *T) []*T {
			layer := &nn.CausalConv1d{
				Conv:      &nn.Conv1d{Weight: weight, Bias: bias, Options: tensor.ConvOptions{Dilation: 2, Groups: 2}},
				Replicate: mode == "replicate",
			}
			ragged := nn.NewStep(x, nn.Sequence{Tokens: 2}, nn.Sequence{}, nn.Sequence{Tokens: 6}, nn.Sequence{Tokens: 1})
			return append(inChunks(layer.Step, x, nil), layer.Step(x, ragged))
		}, random(9, 4), random(6, 2, 3), random(6))
	}
}
