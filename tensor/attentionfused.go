package tensor

import (
	"math"
	"slices"
)

const (
	leastFusedQueries = 4   // Fewer do not repay rearranging the keys and values.
	widestFusedHead   = 512 // on every device
)

// suitsFused reports whether the ragged primitives can take the operands of an [Attention], and would be faster.
func (opts AttentionOptions) suitsFused(q, k, v *Tensor) bool {
	queries, headDim := q.Dim(-2), q.Dim(-1)
	return queries >= leastFusedQueries && headDim == v.Dim(-1) && headDim <= widestFusedHead &&
		headsOf(k) == headsOf(v) && (!opts.Causal || queries <= k.Dim(-2))
}

func headsOf(t *Tensor) int {
	if t.Rank() < 3 {
		return 1
	}
	return t.Dim(-3)
}

// fused computes an [Attention] as a ragged batch whose sequences are alike. q has all the leading dimensions.
func (opts AttentionOptions) fused(scope Place, q, k, v *Tensor) *Tensor {
	if q.Rank() == 2 {
		return opts.fused(scope, q.Unsqueeze(0), k, v).Select(0, 0)
	}
	outer, queries, keys := q.Shape()[:q.Rank()-3], q.Dim(-2), k.Dim(-2)
	sequences := countElements("Attention", outer)
	if opts.Causal { // No query sees the rest.
		keys, k, v = queries, k.Narrow(-2, 0, queries), v.Narrow(-2, 0, queries)
	}
	// ragged maps [..., heads, tokens, headDim] to [sequences*tokens, heads, headDim].
	ragged := func(t *Tensor) *Tensor {
		heads, tokens, headDim := headsOf(t), t.Dim(-2), t.Dim(-1)
		t = within(scope, t).Expand(slices.Concat(outer, []int{heads, tokens, headDim})...)
		return t.Transpose(-3, -2).Reshape(sequences*tokens, heads, headDim)
	}
	options := KVAttentionOptions{Scale: opts.Scale, Causal: opts.Causal}
	if opts.Mask != nil {
		options.Bias = maskAsBias(within(scope, opts.Mask), outer)
	}

	var y *Tensor
	if queries == keys {
		y = RaggedAttention(ragged(q), ragged(k), ragged(v), options, slices.Repeat([]int{queries}, sequences)...)
	} else {
		y = attendAcross(ragged(q), ragged(k), ragged(v), options, sequences)
	}
	return y.Reshape(slices.Concat(outer, []int{queries, q.Dim(-3), q.Dim(-1)})...).Transpose(-3, -2)
}

// within returns t bound to a scope inside its own, so that what is computed from it ends with that scope.
func within(inner Place, t *Tensor) *Tensor { return (*scope)(nil).handOver(t, inner.(*scope)) }

// maskAsBias returns a mask in floats, with one dimension or none in place of the outer ones.
func maskAsBias(mask *Tensor, outer []int) *Tensor {
	mask = unrepeated(mask)
	if mask.DType() == Bool {
		mask = Where(mask, Scalar(mask, float32(0)), Scalar(mask, float32(math.Inf(-1))))
	}
	if mask.Rank() <= 3 {
		return mask
	}
	inner := mask.Shape()[mask.Rank()-3:]
	if mask.Len() == countElements("Attention", inner) {
		return mask.Reshape(inner...)
	}
	return mask.Expand(slices.Concat(outer, inner)...).Flatten(0, -4)
}

// attendAcross is RaggedAttention for sequences that are alike, but have more or fewer keys than queries.
func attendAcross(q, k, v *Tensor, opts KVAttentionOptions, sequences int) *Tensor {
	spans := make([]KVSpan, sequences)
	for i := range spans {
		spans[i] = KVSpan{Rows: k.Dim(0) / sequences, KV: NewKV(F32)}
	}
	defer releaseSpans(spans)
	StoreKV(k, v, spans...)
	for i := range spans {
		spans[i].Rows = q.Dim(0) / sequences
	}
	return KVAttention(q, opts, spans...)
}
