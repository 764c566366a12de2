package optest

import (
	"fmt"

	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// attend is one pass of an attention layer with the weights b, c, d and e, and heads of 8.
const attend = rotate + `
def attend(x, source, window=0, scale=None, prepare=lambda x: x, stored=torch.float32):
    q, k, v = (F.linear(rows, w).unflatten(1, (-1, 8)) for rows, w in [(x, b), (source, c), (source, d)])
    q, k, v = (t.transpose(0, 1) for t in [prepare(q), prepare(k).to(stored).float(), v.to(stored).float()])
    mask = torch.ones(len(x), len(source), dtype=torch.bool)
    mask = mask.tril().triu(1 - window) if window else mask
    return F.linear(F.scaled_dot_product_attention(q, k, v, mask, scale=scale, enable_gqa=True).transpose(0, 1).flatten(1), e)
`

// attentionInputs is tokens of width 6, and the weights for four query heads and two key heads.
func attentionInputs(tokens int, more ...input) []input {
	in := []input{random(tokens, 6), random(32, 6).times(0.5), random(16, 6).times(0.5), random(16, 6).times(0.5), weights(6, 32)}
	return append(in, more...)
}

func selfAttention(in []*T) *nn.SelfAttention {
	return &nn.SelfAttention{Query: linear(in[1]), Key: linear(in[2]), Value: linear(in[3]), Output: linear(in[4]), HeadDim: 8}
}

type attentionLayer interface {
	Forward(x *T, step *nn.Step) *T
}

// feed passes x through a layer in steps of the given size, as one sequence.
func feed(layer attentionLayer, x *T, size int, sequence nn.Sequence) *T {
	var outputs []*T
	for _, piece := range x.Split(size, 0) {
		sequence.Tokens = piece.Dim(0)
		outputs = append(outputs, layer.Forward(piece, nn.NewStep(piece, sequence)))
	}
	return tensor.Cat(0, outputs...)
}

func attentionLayerCases(s *suite) {
	selfAttentionCases(s)
	cacheCases(s)
	scoreCases(s)
	inputCases(s)

	cross := func(in []*T) *nn.CrossAttention {
		return &nn.CrossAttention{Query: linear(in[1]), Key: linear(in[2]), Value: linear(in[3]), Output: linear(in[4]), HeadDim: 8}
	}
	s.add(attend+"[attend(a, f)] * 2", func(in ...*T) (uncached, cached *T) {
		return feed(cross(in), in[0], 5, nn.Sequence{Memory: in[5]}),
			feed(cross(in), in[0], 2, nn.Sequence{Memory: in[5], Cache: nn.NewCache(tensor.F32)})
	}, attentionInputs(5, random(70, 6))...)
	s.add(attend+"attend(a, f), attend(a, g)", func(in ...*T) (first, second *T) { // The cache must notice a new source.
		layer, cache := cross(in), nn.NewCache(tensor.F32)
		return feed(layer, in[0], 3, nn.Sequence{Memory: in[5], Cache: cache}), feed(layer, in[0], 3, nn.Sequence{Memory: in[6], Cache: cache})
	}, attentionInputs(3, random(4, 6), random(7, 6))...)
	s.add(attend+"torch.cat([attend(a[:2], f), attend(a[2:], g)])", func(in ...*T) *T {
		return cross(in).Forward(in[0], nn.NewStep(in[0], nn.Sequence{Tokens: 2, Memory: in[5]}, nn.Sequence{Tokens: 3, Memory: in[6]}))
	}, attentionInputs(5, random(4, 6), random(1, 6))...)
}

func selfAttentionCases(s *suite) {
	s.add(attend+"attend(a, a, scale=0.2)", func(in ...*T) *T {
		layer := selfAttention(in)
		layer.Scale = 0.2
		return feed(layer, in[0], 70, nn.Sequence{})
	}, attentionInputs(70)...)
	s.add(attend+"attend(a, a, 9, prepare=lambda x: rotate_at(F.rms_norm(x, [8], f, 1e-6), 0, 8))", func(in ...*T) *T {
		layer, norm := selfAttention(in), &nn.RMSNorm{Weight: in[5], Eps: 1e-6}
		layer.Causal, layer.QueryNorm, layer.KeyNorm, layer.RoPE = true, norm, norm, nn.NewRoPE(8, 10000)
		return feed(layer, in[0], 4, nn.Sequence{Cache: nn.NewCache(tensor.F32)})
	}, attentionInputs(9, random(8))...)
	s.add(attend+"torch.cat([attend(x, x) for x in a.split([3, 1, 5])])", func(in ...*T) *T {
		step := nn.NewStep(in[0], nn.Sequence{Tokens: 3}, nn.Sequence{}, nn.Sequence{Tokens: 1}, nn.Sequence{Tokens: 5})
		return selfAttention(in).Forward(in[0], step)
	}, attentionInputs(9)...)
}

func cacheCases(s *suite) {
	causal := func(in []*T, window int) *nn.SelfAttention {
		layer := selfAttention(in)
		layer.Causal, layer.Window = true, window
		return layer
	}
	const tokens = 2*backend.PageTokens + 5
	for _, window := range []int{0, 1, 7, backend.PageTokens} {
		reach := window
		if window == 0 {
			reach = tokens
		}
		s.add(attend+fmt.Sprintf("[attend(a, a, %d)] * 3", reach), func(in ...*T) (outputs []*T) {
			for _, size := range []int{tokens, 31, 1} {
				outputs = append(outputs, feed(causal(in, window), in[0], size, nn.Sequence{Cache: nn.NewCache(tensor.F32)}))
			}
			return outputs
		}, attentionInputs(tokens)...)
	}
	// A key that is a rounding error away from PyTorch's may round to the next F16.
	s.add(attend+"attend(a, a, 70, stored=torch.float16)", func(in ...*T) *T {
		return feed(causal(in, 0), in[0], 17, nn.Sequence{Cache: nn.NewCache(tensor.F16)})
	}, attentionInputs(70)...).within(tolerances[tensor.F16])

	s.add(attend+`x = torch.cat([a[:4], f])
attend(x, x, 9)[4:], attend(a, a, 9)[6:], attend(f, f, 9)`, func(in ...*T) (truncated, forked, reset *T) {
		layer, x, other, cache := causal(in, 0), in[0], in[5], nn.NewCache(tensor.F32)
		feed(layer, x.Narrow(0, 0, 6), 6, nn.Sequence{Cache: cache})
		fork := cache.Fork()
		cache.Truncate(4)
		truncated = feed(layer, other, 2, nn.Sequence{Cache: cache})
		forked = feed(layer, x.Narrow(0, 6, 3), 1, nn.Sequence{Cache: fork})
		cache.Reset()
		return truncated, forked, feed(layer, other, 3, nn.Sequence{Cache: cache})
	}, attentionInputs(9, random(3, 6))...)
}
