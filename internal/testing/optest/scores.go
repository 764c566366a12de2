package optest

import (
	"fmt"

	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// scored is attention written out, for q of four heads and k and v of two. The queries are the last positions.
const scored = `
def scored(q, k, v, causal=False, window=0, cap=0, bias=None, table=None, sinks=None):
    q, k, v = q.transpose(0, 1), *(t.transpose(0, 1).repeat_interleave(2, 0) for t in [k, v])
    rows, keys = q.shape[1], k.shape[1]
    distance = torch.arange(keys) - torch.arange(keys - rows, keys)[:, None]
    s = q @ k.mT / q.shape[-1] ** 0.5
    s = cap * torch.tanh(s / cap) if cap else s
    s = s if bias is None else s + bias[..., :rows, :keys]
    s = s if table is None else s + table[:, (distance + table.shape[1] // 2).clamp(0, table.shape[1] - 1)]
    s = s.masked_fill((distance > 0) & causal | (distance.abs() >= window) & (window > 0), -torch.inf)
    s = s if sinks is None else torch.cat([s, sinks[:, None, None].expand(-1, rows, 1)], -1)
    return (s.softmax(-1)[..., :keys].nan_to_num() @ v).transpose(0, 1)
`

// scoreCases try each option of attention, and all together. d is a bias, e a table by distance and f the sinks.
func scoreCases(s *suite) {
	type options = tensor.KVAttentionOptions
	for _, c := range []struct {
		torch   string
		options func(bias, table, sinks *T) options
	}{
		{"window=3", func(_, _, _ *T) options { return options{Window: 3} }},
		{"causal=True, cap=0.7", func(_, _, _ *T) options { return options{Causal: true, SoftCap: 0.7} }},
		{"bias=d[i]", func(bias, _, _ *T) options { return options{Bias: bias} }},
		{"table=e", func(_, table, _ *T) options { return options{DistanceBias: table} }},
		{"causal=True, sinks=f", func(_, _, sinks *T) options { return options{Causal: true, Sinks: sinks} }},
		{"window=600, cap=2, bias=d[i], table=e, sinks=f", func(bias, table, sinks *T) options {
			return options{Window: 600, SoftCap: 2, Bias: bias, DistanceBias: table, Sinks: sinks}
		}},
	} {
		inputs := func(rows, keys int, bias input) []input {
			return []input{random(rows, 4, 4).times(2), random(keys, 2, 4), random(keys, 2, 4), bias, random(4, 7), values(-1, 0, 3, 30)}
		}
		const each = "torch.cat([scored(*x, %s) for i, x in enumerate(zip(a.split(%s), b.split(%s), c.split(%[3]s)))])"
		s.add(scored+fmt.Sprintf(each, c.torch, "[2, 0, 67]", "[2, 0, 67]"), func(in ...*T) *T {
			return tensor.RaggedAttention(in[0], in[1], in[2], c.options(in[3], in[4], in[5]), 2, 0, 67)
		}, inputs(69, 69, random(3, 4, 67, 70))...)

		// The first sequence is long enough for its keys to be split between tasks.
		s.add(scored+fmt.Sprintf(each, c.torch, "[1, 7, 3]", "[700, 40, 3]"), func(in ...*T) *T {
			spans := []tensor.KVSpan{{Rows: 700}, {Rows: 40}, {Rows: 3}}
			for i := range spans {
				spans[i].KV = tensor.NewKV(tensor.F32)
			}
			tensor.StoreKV(in[1], in[2], spans...)
			spans[0].Rows, spans[1].Rows = 1, 7
			return tensor.KVAttention(in[0], c.options(in[3], in[4], in[5]), spans...)
		}, inputs(11, 743, random(3, 1, 7, 700))...)
	}

	// The second sequence has three parts. The middle one is bidirectional, and longer than the narrow window.
	for _, window := range []int{0, 9} {
		s.add(scored+fmt.Sprintf(`i, j = torch.arange(90)[:, None], torch.arange(90)
inside = (i >= 11) & (i < 83) & (j >= 11) & (j < 83)
seen = ((j <= i) | inside) & (i - j < (%d or 90))
mask = torch.zeros(90, 90).masked_fill(~seen, -torch.inf)
torch.cat([scored(a[:3], b[:3], c[:3]), scored(a[3:], b[3:], c[3:], bias=mask[8:])])`, window), func(q, k, v *T) *T {
			short, long := tensor.NewKV(tensor.F32), tensor.NewKV(tensor.F32)
			tensor.StoreKV(k, v, tensor.KVSpan{Rows: 3, KV: short}, tensor.KVSpan{Rows: 90, KV: long})
			return tensor.KVAttention(q, options{Causal: true, Window: window},
				tensor.KVSpan{Rows: 3, KV: short, Bidirectional: true},
				tensor.KVSpan{Rows: 3, KV: long, Later: 79},
				tensor.KVSpan{Rows: 72, KV: long, Later: 7, Bidirectional: true},
				tensor.KVSpan{Rows: 7, KV: long})
		}, random(85, 4, 4).times(2), random(93, 2, 4), random(93, 2, 4))
	}

	for _, dim := range []int{12, 64} {
		s.add(scored+`peaks = [t.abs().amax(-1, keepdim=True) for t in [b, c]]
k, v = ((t * (127 / peak)).round() * (peak / 127) for t, peak in zip([b, c], peaks))
[scored(a, k, v, causal=True)[::9].flatten(1)] * 2`, func(in ...*T) (outputs []*T) {
			x := tensor.Cat(1, in[0].Flatten(1, 2), in[1].Flatten(1, 2), in[2].Flatten(1, 2))
			for _, size := range []int{33, 3} {
				y := feed(&ownAttention{options{Causal: true}}, x, size, nn.Sequence{Cache: nn.NewCache(tensor.Q8_0)})
				outputs = append(outputs, y.Slice(0, 0, y.Dim(0), 9))
			}
			return outputs
		}, random(73, 4, dim), random(73, 2, dim), random(73, 2, dim))
	}

	s.add(scored+"[scored(a, b, c, causal=True, window=70, cap=2, table=d, sinks=e).flatten(1)] * 2", func(in ...*T) (outputs []*T) {
		x := tensor.Cat(1, in[0].Flatten(1, 2), in[1].Flatten(1, 2), in[2].Flatten(1, 2))
		layer := &ownAttention{options{Causal: true, Window: 70, SoftCap: 2, DistanceBias: in[3], Sinks: in[4]}}
		for _, size := range []int{33, 2} {
			outputs = append(outputs, feed(layer, x, size, nn.Sequence{Cache: nn.NewCache(tensor.F32)}))
		}
		return outputs
	}, random(140, 4, 2), random(140, 2, 2), random(140, 2, 2), random(4, 5), random(4))
}

// ownAttention is a layer as a user would write it. Its input is the queries, keys and values, side by side.
type ownAttention struct{ options tensor.KVAttentionOptions }

func (a *ownAttention) Forward(x *T, step *nn.Step) *T {
	qkv := x.Reshape(x.Dim(0), 8, -1).SplitSizes([]int{4, 2, 2}, 1)
	return step.Attend(a, qkv[0], qkv[1], qkv[2], a.options).Flatten(1, 2)
}
