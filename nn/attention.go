package nn

import (
	"slices"

	"github.com/wick/wick/tensor"
)

// SelfAttention is multi-head attention within each sequence of a step. The numbers of heads follow from the
// projections' sizes; with fewer key heads than query heads it is grouped-query attention.
type SelfAttention struct {
	Query, Key, Value, Output *Linear
	HeadDim                   int

	Causal bool    // a token sees no later one
	Window int     // if positive, a causal token sees only this many, counting itself
	Scale  float64 // multiplies the scores; zero means 1/√HeadDim

	QueryNorm, KeyNorm Layer // applied to each head before RoPE, if not nil
	RoPE               *RoPE // or nil
}

// Forward maps [tokens, width] to [tokens, width], and adds the tokens to their sequences' caches.
func (a *SelfAttention) Forward(x *tensor.Tensor, step *Step) *tensor.Tensor {
	step.check("SelfAttention")
	qkv := tensor.Linears(x, tensor.Identity, a.Query.projection(), a.Key.projection(), a.Value.projection())
	q, k, v := splitHeads(qkv[0], a.HeadDim), splitHeads(qkv[1], a.HeadDim), splitHeads(qkv[2], a.HeadDim)
	if a.QueryNorm != nil {
		q = a.QueryNorm.Forward(q)
	}
	if a.KeyNorm != nil {
		k = a.KeyNorm.Forward(k)
	}
	if a.RoPE != nil {
		q, k = a.RoPE.Forward(q, step), a.RoPE.Forward(k, step)
	}
	return a.Output.Forward(joinHeads(a.attend(q, k, v, step)))
}

func (a *SelfAttention) attend(q, k, v *tensor.Tensor, step *Step) *tensor.Tensor {
	opts := tensor.KVAttentionOptions{Scale: a.Scale, Causal: a.Causal, Window: a.Window}
	if !slices.ContainsFunc(step.sequences, func(seq Sequence) bool { return seq.Cache != nil }) {
		rows := make([]int, len(step.sequences))
		for i, seq := range step.sequences {
			rows[i] = seq.Tokens
		}
		return tensor.RaggedAttention(q, k, v, opts, rows...)
	}
	spans := make([]tensor.KVSpan, len(step.sequences))
	defer releaseUncached(spans, step)
	for i, seq := range step.sequences {
		if seq.Cache == nil {
			spans[i] = tensor.KVSpan{Rows: seq.Tokens, KV: tensor.NewKV(tensor.F32)}
		} else {
			spans[i] = tensor.KVSpan{Rows: seq.Tokens, KV: seq.Cache.keysOf(a, step.starts[i])}
		}
	}
	tensor.StoreKV(k, v, spans...)
	return tensor.KVAttention(q, opts, spans...)
}

// firstVisible returns the earliest position that the token at the given one attends to.
func (a *SelfAttention) firstVisible(position int) int {
	if a.Window <= 0 {
		return 0
	}
	return max(0, position+1-a.Window)
}

// splitHeads maps [tokens, heads*headDim] to [tokens, heads, headDim].
func splitHeads(x *tensor.Tensor, headDim int) *tensor.Tensor {
	if x.Rank() != 2 || headDim <= 0 || x.Dim(1)%headDim != 0 {
		fail("Attention", "a projection of shape %v is not [tokens, heads*%d]", x.Shape(), headDim)
	}
	return x.Reshape(x.Dim(0), x.Dim(1)/headDim, headDim)
}

func joinHeads(x *tensor.Tensor) *tensor.Tensor { return x.Reshape(x.Dim(0), x.Dim(1)*x.Dim(2)) }

// releaseUncached frees the keys and values of the sequences that have no cache to keep them in.
func releaseUncached(spans []tensor.KVSpan, step *Step) {
	for i, span := range spans {
		if span.KV != nil && step.sequences[i].Cache == nil {
			span.KV.Truncate(0)
		}
	}
}
