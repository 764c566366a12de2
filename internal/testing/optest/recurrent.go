package optest

import (
	"fmt"

	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

func recurrentCases(s *suite) {
	shortConvCases(s)
	deltaRuleCases(s)
	deltaNetCase(s)
}

// inSteps runs a layer over one sequence in steps of the given sizes, and then over a ragged step of three sequences.
func inSteps(layer stepFunc, x *T, sizes ...int) (outputs []*T) {
	for _, size := range sizes {
		outputs = append(outputs, feed(layer, x, size, nn.Sequence{Cache: nn.NewCache(tensor.F32)}))
	}
	ragged := nn.NewStep(x, nn.Sequence{Tokens: 2}, nn.Sequence{}, nn.Sequence{Tokens: x.Dim(0) - 3}, nn.Sequence{Tokens: 1})
	return append(outputs, layer(x, ragged))
}

// stepped is what inSteps should give, for a function f of one sequence and the given number of sizes.
func stepped(sizes int) string {
	return fmt.Sprintf("\n[f(a)] * %d + [torch.cat([f(x) for x in a.split([2, len(a) - 3, 1])])]", sizes)
}

func shortConvCases(s *suite) {
	for _, c := range []struct{ rows, channels, taps int }{{20, 7, 1}, {5, 33, 2}, {35, 9, 3}, {5, 140, 4}, {40, 3, 19}} {
		conv := "f = lambda x: F.silu(F.conv1d(F.pad(x.T, (b.shape[2] - 1, 0)), b, c, groups=len(b))).T"
		s.add(conv+stepped(4), func(x, weight, bias *T) []*T {
			layer := load(checkpoint{"weight": weight, "bias": bias}, x.Device(), func(p nn.Params) *nn.CausalConv1d {
				return nn.LoadShortConv(p, c.channels, c.taps, tensor.SiLU)
			})
			whole := layer.Forward(x.Transpose(0, 1)).Transpose(0, 1)
			return append([]*T{whole}, inSteps(layer.Step, x, c.rows, 2, 1)...)
		}, random(c.rows, c.channels), random(c.channels, 1, c.taps).times(0.5), random(c.channels))
	}
	s.add("F.conv1d(torch.cat([c, a]).T, b.T[:, None], groups=4).T, torch.cat([c, a])[-2:]", func(x, weight, past *T) (y, state *T) {
		state = past.Clone()
		return tensor.ShortConv(x, weight, nil, tensor.Identity, tensor.StateSpan{Rows: 1, State: state}), state
	}, random(1, 4), random(3, 4), random(2, 4))
	s.add("F.conv1d(a.T, b.T[:, None], groups=4)", func(x, weight *T) *T {
		return tensor.ShortConv(x, weight, nil, tensor.Identity, tensor.StateSpan{Rows: 3, State: x.Narrow(0, 0, 2)})
	}, random(3, 4), random(3, 5))
}

// deltaRule is transformers' recurrence and gated norm, of rows that hold qkv, gate, step and beta side by side.
const deltaRule = `
from transformers.models.qwen3_5.modeling_qwen3_5 import torch_recurrent_gated_delta_rule as rule
def f(x, hk=%d, dk=%d, hv=%d, dv=%d, tiled=%d):
    q, k, v, gate, step, beta = x[None].split([hk * dk, hk * dk, hv * dv, hv * dv, hv, hv], -1)
    q, k = (y.unflatten(-1, (hk, dk))[:, :, [h %% hk if tiled else h * hk // hv for h in range(hv)]] for y in (q, k))
    decay = -b.exp() * F.softplus(step + c)
    y, _ = rule(q, k, v.unflatten(-1, (hv, dv)), decay, beta.sigmoid(), use_qk_l2norm_in_kernel=True)
    return (F.rms_norm(y, [dv], d, 0.01).flatten(2) * F.silu(gate))[0]`

func deltaRuleCases(s *suite) {
	for _, c := range []struct {
		rows, keyHeads, keyDim, valueHeads, valueDim, tiled int
		logRates                                            input
	}{
		{37, 2, 8, 4, 5, 0, values(-6, -3, 0, 4)}, // from hardly any decay to none of the past being left
		{19, 2, 3, 4, 17, 1, values(-4, -1, -2, -3)},
		{18, 1, 40, 1, 130, 0, values(-3)},
		{4, 1, 256, 1, 1, 0, values(-2)},
	} {
		values := c.valueHeads * c.valueDim
		widths := []int{2*c.keyHeads*c.keyDim + values, values, c.valueHeads, c.valueHeads}
		torch := fmt.Sprintf(deltaRule, c.keyHeads, c.keyDim, c.valueHeads, c.valueDim, c.tiled)
		s.add(torch+stepped(3), func(x, logRate, stepBias, norm *T) []*T {
			rule := &tensor.DeltaRule{
				KeyHeads: c.keyHeads, KeyDim: c.keyDim, ValueHeads: c.valueHeads, ValueDim: c.valueDim, Tiled: c.tiled == 1,
				DecayRate: logRate.Exp(), StepBias: stepBias, Norm: norm, Eps: 0.01,
			}
			states := map[*nn.Cache]*T{}
			return inSteps(func(x *T, step *nn.Step) *T {
				var spans []tensor.StateSpan
				for _, seq := range step.Sequences() {
					if seq.Cache == nil || states[seq.Cache] == nil {
						states[seq.Cache] = rule.NewState(x)
					}
					spans = append(spans, tensor.StateSpan{Rows: seq.Tokens, State: states[seq.Cache]})
				}
				in := x.SplitSizes(widths, 1)
				return rule.Apply(in[0], in[1], in[2], in[3], spans...)
			}, x, c.rows, 7, 1)
		}, random(c.rows, widths[0]+values+2*c.valueHeads), c.logRates, random(c.valueHeads), random(c.valueDim))
	}
}

func deltaNetCase(s *suite) {
	s.add(`
from transformers.models.qwen3_5.modeling_qwen3_5 import Qwen3_5GatedDeltaNet, Qwen3_5TextConfig
sizes = dict(linear_num_key_heads=1, linear_key_head_dim=4, linear_num_value_heads=2, linear_value_head_dim=3)
m = Qwen3_5GatedDeltaNet(Qwen3_5TextConfig(hidden_size=6, rms_norm_eps=0.01, **sizes), 0)
m.in_proj_qkv.weight[:], m.in_proj_z.weight[:], m.in_proj_a.weight[:], m.in_proj_b.weight[:] = b.split([14, 6, 2, 2])
m.conv1d.weight[:], m.out_proj.weight[:], m.A_log[:], m.dt_bias[:], m.norm.weight[:] = c, d, e, -e, f
f = lambda x: m(x[None])[0]`+stepped(3), func(in ...*T) []*T {
		x, projections := in[0], linear(in[1]).Split(14, 6, 2, 2)
		conv := &nn.Conv1d{Weight: in[2], Options: tensor.ConvOptions{Groups: 14}}
		layer := &nn.GatedDeltaNet{
			QKV: projections[0], Gate: projections[1], Step: projections[2], Beta: projections[3], Output: linear(in[3]),
			Conv: &nn.CausalConv1d{Conv: conv, Activation: tensor.SiLU},
			Rule: tensor.DeltaRule{
				KeyHeads: 1, KeyDim: 4, ValueHeads: 2, ValueDim: 3,
				DecayRate: in[4].Exp(), StepBias: in[4].Neg(), Norm: in[5], Eps: 0.01,
			},
		}
		return inSteps(layer.Forward, x, 35, 5, 1)
	}, random(35, 6), random(24, 6).times(0.4), random(14, 1, 4).times(0.5), random(6, 6).times(0.4), values(-2, 0),
		random(3))
}
