package optest

import (
	"fmt"

	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

func expertCases(s *suite) {
	routeCases(s)
	mixCases(s)
	mixtureLayerCases(s)
}

func routeCases(s *suite) {
	add := func(k int, logits input) {
		route := func(a *T) []*T {
			shares, ids := tensor.Route(a, k, false)
			weights, _ := tensor.Route(a, k, true)
			return []*T{ids, shares, weights}
		}
		s.add(fmt.Sprintf(`
			a = a.float()
			ids = a.argsort(dim=-1, descending=True, stable=True).narrow(-1, 0, %d)
			ids, a.softmax(-1).gather(-1, ids), a.gather(-1, ids).softmax(-1)`, k), route, logits)
	}
	add(8, random(3, 128).times(3))
	add(2, random(2, 3, 5))
	add(35, random(2, 35))
	add(1, random(1))
	add(2, random(0, 4))
	add(5, random(3, 4))
	add(4, random(4, 40).as(tensor.BF16))
	add(3, integers(-1, 2, 6, 70).as(tensor.F32)) // Of equal logits the first wins.
	add(3, values(-inf, 300, -inf, 299, -inf))
	add(3, values(1, nan, inf, 2, nan))
}

// mixed is the sum over each token's experts of y(expert's gate, its up), through its down.
const mixed = `
def mix(x, weights, ids, gate, up, down, y):
    def times(w, x):
        return (w.double()[ids] @ x[..., None])[..., 0]
    x = x.double()[..., None, :]
    return (times(down, y(times(gate, x), times(up, x))) * weights[..., None]).sum(-2).float()
`

func stackedExperts(gate, up, down *T, g tensor.Gating) *tensor.Experts {
	experts := make([]tensor.Expert, gate.Dim(0))
	for i := range experts {
		experts[i].Gate.Weight, experts[i].Up.Weight = gate.Select(0, i), up.Select(0, i)
		experts[i].Down.Weight = down.Select(0, i)
	}
	return tensor.NewExperts(experts, g)
}

func mixCases(s *suite) {
	add := func(join string, g tensor.Gating, inputs ...input) {
		s.add(mixed+"mix(a, b, c, d, e, f, lambda g, u: "+join+")", func(x, weights, ids, gate, up, down *T) *T {
			return tensor.MixExperts(x, weights, ids, stackedExperts(gate, up, down, g))
		}, inputs...)
	}
	const swiGLU = "F.silu(g) * u"
	silu := tensor.Gating{Activation: tensor.SiLU}
	// One token; a few; groups taller than a tile; more experts than choices; and rows of odd lengths.
	for _, size := range []struct{ tokens, k, experts, in, width, out int }{
		{1, 3, 5, 40, 24, 9}, {4, 2, 3, 16, 8, 16}, {75, 2, 2, 16, 8, 3}, {6, 2, 20, 8, 8, 8}, {2, 1, 3, 13, 7, 5},
		{9, 3, 4, 5, 67, 2}, {0, 2, 3, 8, 8, 8},
	} {
		for _, d := range []tensor.DType{tensor.F32, tensor.BF16, tensor.F16} {
			wide := random(size.experts, size.width, size.in).times(0.2).as(d)
			add(swiGLU, silu, random(size.tokens, size.in), random(size.tokens, size.k).times(0.5),
				integers(0, size.experts, size.tokens, size.k), wide, wide, random(size.experts, size.out, size.width).times(0.2).as(d))
		}
	}

	w := random(4, 8, 8).times(0.5)
	for _, tokens := range []int{1, 3} {
		x, weights, ids := random(2, tokens, 8), random(2, tokens, 2).times(0.5), integers(0, 4, 2, tokens, 2)
		add("F.gelu(g, approximate='tanh') * u", tensor.Gating{Activation: tensor.GELUTanh}, x, weights, ids.as(tensor.I32), w, w, w)
		add("g.clamp(max=1) * (1.702 * g.clamp(max=1)).sigmoid() * (u.clamp(-1, 1) + 1)",
			tensor.Gating{Activation: tensor.SiLU, Limit: 1, Slope: 1.702, Shift: 1}, x, weights, ids, w, w, w)
	}
	x, weights, ids := random(3, 8), random(3, 2), integers(0, 4, 3, 2)
	add(swiGLU, silu, x, weights, integers(4, 5, 3, 2), w, w, w)
	add(swiGLU, silu, x.shaped(3, 7), weights, ids, w, w, w)
	add(swiGLU, silu, x.shaped(4, 8), weights, ids, w, w, w)
	add(swiGLU, silu, x, weights.shaped(3, 3), ids, w, w, w)
	add(swiGLU, silu, x, weights, ids.as(tensor.F32), w, w, w)
	add(swiGLU, silu, x, weights, ids, w, w.shaped(4, 7, 8), w)
	add(swiGLU, silu, x, weights, ids, w, w, w.shaped(4, 8, 7))
}

// mixtureLayerCases load the same experts from each form in which checkpoints store them.
func mixtureLayerCases(s *suite) {
	const count, hidden, width = 4, 16, 8
	const torch = `
def expert(i, x):
    gate, up = F.linear(x, c[i], e[i]).chunk(2)
    return F.linear(F.silu(gate) * up, d[i], f[i])
y = torch.stack([expert(0, x) + sum(w * expert(i, x) for w, i in zip(*(b @ x).softmax(0).topk(2))) for x in a])
[y] * 5`
	for _, tokens := range []int{1, 7} {
		s.add(torch, func(x, router, gateUp, down, gateUpBias, downBias *T) (outputs []*T) {
			halves, biases := gateUp.Chunk(2, 1), gateUpBias.Chunk(2, 1)
			weights := map[string][2]*T{
				"fused": {gateUp, gateUpBias}, "gate": {halves[0], biases[0]}, "up": {halves[1], biases[1]}, "down": {down, downBias},
			}
			first := func(name string) *nn.Linear {
				return &nn.Linear{Weight: weights[name][0].Select(0, 0), Bias: weights[name][1].Select(0, 0)}
			}
			for _, form := range []struct {
				names  map[string]string
				suffix string
				each   bool
			}{
				{map[string]string{"gate_up_proj": "fused", "down_proj": "down"}, "", false},
				{map[string]string{"input_linear": "fused", "output_linear": "down"}, ".weight", false},
				{map[string]string{"gate_proj": "gate", "up_proj": "up", "down_proj": "down"}, ".weight", false},
				{map[string]string{"gate_proj": "gate", "up_proj": "up", "down_proj": "down"}, ".weight", true},
				{map[string]string{"w1": "gate", "w3": "up", "w2": "down"}, ".weight", true},
			} {
				stored := checkpoint{}
				for name, part := range form.names {
					weight, bias := weights[part][0], weights[part][1]
					if !form.each {
						stored[name+form.suffix], stored[name+".bias"] = weight, bias
						continue
					}
					for i := range count {
						module := fmt.Sprint(i, ".", name)
						stored[module+form.suffix], stored[module+".bias"] = weight.Select(0, i), bias.Select(0, i)
					}
				}
				layer := nn.MixtureOfExperts{
					Router: &nn.Linear{Weight: router}, TopK: 2,
					Experts: load(stored, x.Device(), func(p nn.Params) *tensor.Experts {
						return nn.LoadExperts(p, count, hidden, width, tensor.Gating{Activation: tensor.SiLU})
					}),
					Shared: &nn.GatedMLP{Gate: first("gate"), Up: first("up"), Down: first("down"), Activation: tensor.SiLU},
				}
				outputs = append(outputs, layer.Forward(x))
			}
			return outputs
		}, random(tokens, hidden), random(count, hidden).times(0.3), random(count, 2*width, hidden).times(0.2),
			random(count, hidden, width).times(0.2), random(count, 2*width), random(count, hidden))
	}
}
