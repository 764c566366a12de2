package optest

import (
	"fmt"
	"math"

	"github.com/wick/wick/tensor"
)

func productCases(s *suite) {
	for _, shapes := range [][2][]int{
		{{3, 4}, {4, 5}}, {{4}, {4}}, {{4}, {2, 4, 3}}, {{2, 3, 4}, {4}}, {{2, 3, 4}, {4, 5}}, {{3, 4}, {2, 4, 5}},
		{{2, 1, 3, 4}, {3, 4, 2}}, {{19, 33}, {33, 21}}, {{1, 64}, {64, 17}}, {{1, 1}, {1, 1}},
		{{3, 0}, {0, 2}}, {{0, 3}, {3, 2}}, {{0, 2, 3}, {1, 3, 2}},
		{{3, 4}, {5, 3}}, {{0, 4}, {5, 3}}, {{2, 3, 4}, {3, 4, 5}}, {{}, {3}}, {{3}, {}},
	} {
		a, b := shapes[0], shapes[1]
		s.add("a @ b", (*T).MatMul, random(a...), random(b...))
		s.add("a @ b", (*T).MatMul, random(a...).as(tensor.F64), random(b...).as(tensor.F64))
		s.add("a @ b", (*T).MatMul, integers(-9, 9, a...), integers(-9, 9, b...))
	}
	for _, d := range torchTypes {
		s.add("a @ b.mT", (*T).MatMulTransposed, random(2, 3, 7).times(9).as(d), random(4, 7).times(9).as(d))
		s.add("torch.linalg.cross(a, b)", func(a, b *T) *T { return a.Cross(b, -1) }, integers(0, 9, 4, 3).as(d), integers(0, 9, 1, 3).as(d))
	}
	s.add("a @ b", (*T).MatMul, holes, holes)
	s.add("a @ b", (*T).MatMulTransposed, random(3, 4), random(4))
	s.add("a.expand(5, 4) @ b.expand(4, 3)", func(a, b *T) *T { return a.Expand(5, 4).MatMul(b.Expand(4, 3)) }, random(4), random(4, 1))
	for _, in := range []input{random(3, 2, 2), random(3, 0), random(2, 3)} {
		s.add("torch.linalg.cross(a, b, dim=0)", func(a, b *T) *T { return a.Cross(b, 0) }, in, in)
	}
	attentionCases(s)
}

func attentionCases(s *suite) {
	for _, size := range [][3]int{{3, 3, 0}, {2, 5, 3}, {3, 2, -1}, {0, 2, 0}, {-1, 2, 0}} {
		s.add(fmt.Sprintf("torch.ones(%d, %d, dtype=torch.bool).tril(%d)", size[0], size[1], size[2]),
			func(on tensor.Place) *T { return tensor.CausalMask(on, size[0], size[1], size[2]) })
	}

	const sdpa = "F.scaled_dot_product_attention(a, b, c, %s)"
	add := func(arguments string, o tensor.AttentionOptions, inputs ...input) {
		s.add(fmt.Sprintf(sdpa, arguments), func(in ...*T) *T {
			o := o
			if len(in) > 3 {
				o.Mask = in[3]
			}
			return tensor.Attention(in[0], in[1], in[2], o)
		}, inputs...)
	}
	var plain tensor.AttentionOptions
	q, k, v := random(2, 4, 3, 8), random(2, 4, 5, 8), random(2, 4, 5, 6)
	for _, d := range floatTypes {
		add("", plain, q.as(d), k.as(d), v.as(d))
	}
	add("is_causal=True, scale=0.2", tensor.AttentionOptions{Causal: true, Scale: 0.2}, q, k, v)
	add("enable_gqa=True", plain, q, k.shaped(2, 2, 5, 8), v.shaped(2, 2, 5, 6))
	add("", plain, q, k.shaped(5, 8), v.shaped(5, 6))
	add("", plain, q, k.shaped(2, 4, 0, 8), v.shaped(2, 4, 0, 6))
	add("", plain, q.shaped(2, 4, 0, 8), k, v)
	add("", plain, q, k.shaped(2, 4, 5, 7), v)
	add("", plain, q, k.shaped(2, 3, 5, 8), v.shaped(2, 3, 5, 6))
	blind := values(1, 0, 1, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 0).as(tensor.Bool).shaped(3, 5) // The second query sees nothing.
	for _, mask := range []input{
		blind, integers(0, 2, 2, 1, 1, 5).as(tensor.Bool), random(4, 3, 5), values(0, -inf, 1, -1e9, 0).shaped(1, 5),
		random(3, 4), integers(0, 2, 3, 5),
	} {
		add("d", plain, q, k, v, mask)
	}
	fusedAttentionCases(add)
	// There are too many scores for one block.
	s.add("F.scaled_dot_product_attention(a, b, c, d.bool() & torch.ones(1500, 1500).tril().bool())[::50]", func(q, k, v, mask *T) *T {
		o := tensor.AttentionOptions{Mask: mask.Expand(1500, 1500), Causal: true}
		return tensor.Attention(q, k, v, o).Slice(0, 0, 1500, 50)
	}, random(1500, 2), random(1500, 2), random(1500, 3), integers(0, 4, 1500, 1).as(tensor.Bool))
}

// fusedAttentionCases have values as wide as their keys, and enough queries for the fused primitive.
func fusedAttentionCases(add func(arguments string, o tensor.AttentionOptions, inputs ...input)) {
	var plain tensor.AttentionOptions
	causal := tensor.AttentionOptions{Causal: true}
	for _, keys := range []int{6, 9, 3} {
		q, k := random(2, 4, 6, 8), random(2, 4, keys, 8)
		add("", plain, q.as(tensor.BF16), k.as(tensor.BF16), k.as(tensor.BF16))
		add("is_causal=True", causal, q, k, k)
		add("enable_gqa=True, scale=0.2", tensor.AttentionOptions{Scale: 0.2}, q, k.shaped(2, 2, keys, 8), k.shaped(2, 2, keys, 8))
		add("", plain, q, k.shaped(keys, 8), k.shaped(keys, 8))
		add("", plain, q.shaped(6, 8), k.shaped(keys, 8), k.shaped(keys, 8))
		add("", plain, q.shaped(1, 1, 6, 8), k, k)
		add("d", plain, q.shaped(2, 3, 1, 6, 8), k.shaped(3, 1, keys, 8), k.shaped(3, 1, keys, 8), random(2, 1, 1, 6, keys))
		for _, mask := range []input{
			integers(0, 2, 6, 1).as(tensor.Bool), integers(0, 2, 2, 1, 1, keys).as(tensor.Bool), random(4, 6, keys), random(1, 1, 6, keys),
		} {
			add("d", plain, q, k, k, mask)
		}
	}
	least := -math.MaxFloat32 // Transformers' masks hide keys with it, and a query that it hides all from sees them alike.
	add("d", plain, random(1, 2, 5, 8), random(1, 2, 7, 8), random(1, 2, 7, 8), values(0, least, -inf, 1, 0).shaped(5, 1))
}
