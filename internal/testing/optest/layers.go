package optest

import (
	"fmt"

	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// weights is a matrix that keeps its products near 1.
func weights(out, in int) input { return random(out, in).times(1 / float64(1+in/8)) }

// linear returns a layer with no bias.
func linear(weight *T) *nn.Linear { return &nn.Linear{Weight: weight} }

func layerCases(s *suite) {
	linearCases(s)
	embeddingCases(s)
	normCases(s)
	ropeCases(s)
}

func linearCases(s *suite) {
	const torch = "F.linear(a.float(), b.float(), c.float())"
	forward := func(x, weight, bias *T) *T { return (&nn.Linear{Weight: weight, Bias: bias}).Forward(x) }
	for _, d := range floatTypes {
		for _, rows := range []int{1, 3, 21} {
			s.add(torch, forward, random(rows, 37), weights(19, 37).as(d), random(19).as(d))
			s.add(torch, forward, random(rows, 64).as(d), weights(9, 64).as(d), random(9))
		}
	}
	for _, shape := range [][]int{{4}, {2, 3, 4}, {0, 4}, {2, 5}, {0, 5}, {}} {
		s.add(torch, forward, random(shape...), random(3, 4), random(3))
	}
	s.add(torch, forward, random(2, 0), random(3, 0), random(3))
	s.add(torch, forward, random(2, 4), random(0, 4), random(0))
	s.add(torch, forward, random(2, 4), random(3, 4), random(4))
	s.add(torch, forward, holes, random(3, 4), random(3))

	x, up, gate, down := random(2, 3, 16), weights(24, 16), weights(24, 16).as(tensor.BF16), weights(5, 24)
	for torch, act := range map[string]tensor.Activation{
		"lambda x: x": tensor.Identity, "F.relu": tensor.ReLU, "F.silu": tensor.SiLU, "F.gelu": tensor.GELU,
		"torch.nn.GELU('tanh')": tensor.GELUTanh,
	} {
		torch = "act = " + torch + "\n"
		s.add(torch+"F.linear(act(F.linear(a, b, c)), d)", func(x, up, bias, down *T) *T {
			return (&nn.MLP{Up: &nn.Linear{Weight: up, Bias: bias}, Down: linear(down), Activation: act}).Forward(x)
		}, x, up, random(24), down)
		s.add(torch+"F.linear(act(F.linear(a, b.float(), e)) * F.linear(a, c), d)", func(x, gate, up, down, bias *T) *T {
			mlp := nn.GatedMLP{Gate: &nn.Linear{Weight: gate, Bias: bias}, Up: linear(up), Down: linear(down), Activation: act}
			return mlp.Forward(x)
		}, x, gate, up, down, random(24))
		s.add(torch+"act(F.linear(a, b.float())), act(F.linear(a, c, d))", func(x, first, second, bias *T) []*T {
			return tensor.Linears(x, act, tensor.Projection{Weight: first}, tensor.Projection{Weight: second, Bias: bias})
		}, x, gate, weights(7, 16), random(7))
	}
}

func embeddingCases(s *suite) {
	add := func(ids, table input) {
		s.add("F.embedding(a, b).float()", func(ids, table *T) *T { return (&nn.Embedding{Weight: table}).Forward(ids) }, ids, table).within(exactly)
	}
	for _, d := range floatTypes {
		add(integers(0, 6, 2, 3), random(6, 11).as(d))
	}
	for _, ids := range []input{
		integers(0, 4, 5).as(tensor.I32), integers(0, 4), integers(0, 4, 0, 2),
		values(0, 4).as(tensor.I64), values(-1).as(tensor.I64), values(1 << 40).as(tensor.I64), values(1),
	} {
		add(ids, holes)
	}
}

func normCases(s *suite) {
	rms := func(x, weight *T) *T { return (&nn.RMSNorm{Weight: weight, Eps: 1e-5}).Forward(x) }
	layer := func(x, weight, bias *T) *T { return (&nn.LayerNorm{Weight: weight, Bias: bias, Eps: 1e-5}).Forward(x) }
	add := func(x, weight input) {
		s.add("F.rms_norm(a.float(), a.shape[-1:], b.float(), 1e-5)", rms, x, weight)
		s.add("F.layer_norm(a.float(), a.shape[-1:], b.float(), c.float())", layer, x, weight, weight)
	}
	for _, d := range floatTypes {
		add(random(2, 3, 37).as(d), random(37).as(d))
	}
	add(random(2100), random(2100))
	add(random(3, 8).times(1e-3), random(8))
	add(random(2, 8).times(0), random(8))
	add(random(3, 1), random(1))
	add(holes, random(4))
	add(random(0, 4), random(4))
	add(random(0, 4), random(5))
	add(random(), random())
	s.add("F.rms_norm(a, [9], None, 0.5)", func(x *T) *T { return tensor.RMSNorm(x, nil, 0.5) }, random(2, 9))
	// A variance taken as mean(x²) - mean(x)² would be lost in rounding here.
	s.add("F.layer_norm(a.double(), [4], eps=0).float()", func(x *T) *T {
		return tensor.LayerNorm(x, nil, nil, tensor.LayerNormOptions{})
	}, values(100001, 100002, 100003, 100006))
	s.add("a / (a.var(-1, correction=0, keepdim=True) + 0.1).sqrt() * b + c", func(x, weight, bias *T) *T {
		return (&nn.LayerNorm{Weight: weight, Bias: bias, Eps: 0.1, KeepMean: true}).Forward(x)
	}, integers(0, 9, 3, 12).as(tensor.F32), random(12), random(12))

	for _, groups := range []int{1, 2, 4} {
		for _, x := range []input{random(2, 6, 5), random(1, 6, 2, 3), random(3, 6), random(0, 6, 2), random(2, 4, 5), random(6)} {
			s.add(fmt.Sprintf("F.group_norm(a, %d, b.float(), c)", groups), func(x, weight, bias *T) *T {
				return (&nn.GroupNorm{Groups: groups, Weight: weight, Bias: bias, Eps: 1e-5}).Forward(x)
			}, x, random(6).as(tensor.BF16), random(6))
		}
	}
	s.add("F.group_norm(a, 2)", func(x *T) *T { return tensor.GroupNorm(x, 2, nil, nil, 1e-5) }, holes.shaped(2, 4, 2))
}

// rotate is RoPE as a product of complex numbers, for x of [..., tokens, heads, headDim].
const rotate = `
def rotate(x, cos, sin, interleaved=False):
    n = 2 * cos.shape[1]
    re, im = (x[..., 0:n:2], x[..., 1:n:2]) if interleaved else x[..., :n].chunk(2, -1)
    z = torch.complex(re, im) * torch.complex(cos, sin)[:, None]
    turned = torch.stack([z.real, z.imag], -1 if interleaved else -2).flatten(-2)
    return torch.cat([turned, x[..., n:]], -1)
def rotate_at(x, start, dim, interleaved=False):
    angles = torch.arange(start, start + x.shape[-3])[:, None] * (1 / 10000 ** (torch.arange(0, dim, 2) / dim))
    return rotate(x, angles.cos(), angles.sin(), interleaved)
`

func ropeCases(s *suite) {
	for layout, interleaved := range map[tensor.RoPELayout]string{tensor.RoPEHalves: "False", tensor.RoPEInterleaved: "True"} {
		for _, in := range [][2]input{
			{random(3, 2, 8), random(3, 4)}, {random(2, 3, 2, 38), random(3, 19)}, {random(3, 1, 11), random(3, 2)},
			{random(3, 2, 8).as(tensor.F16), random(3, 4)}, {random(0, 2, 8), random(0, 4)},
			{random(3, 2, 8), random(2, 4)}, {random(3, 2, 8), random(3, 6)},
		} {
			s.add(rotate+"rotate(a.float(), b, c, "+interleaved+")", func(x, cos, sin *T) *T {
				return tensor.RoPE(x, cos, sin, layout)
			}, in[0], in[1], in[1])
		}
		for _, position := range []int{0, 5, 30000} {
			s.add(rotate+fmt.Sprintf("rotate_at(a, %d, 16, %s)", position, interleaved), func(x *T) *T {
				rope := nn.NewRoPE(16, 10000)
				rope.Layout = layout
				return rope.ForwardAt(x, position)
			}, random(3, 2, 16))
		}
	}
}
