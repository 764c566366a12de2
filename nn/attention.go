package nn

import "github.com/wick/wick/tensor"

// SelfAttention is multi-head attention within each sequence of a step. The numbers of heads follow from the
// projections' sizes; with fewer key heads than query heads it is grouped-query attention.
type SelfAttention struct {
	Query, Key, Value, Output *Linear
	HeadDim                   int

	// These are as in [tensor.KVAttentionOptions].
	Causal       bool           // a token sees no later one
	Window       int            // if positive, a token sees only those that are fewer than this many away
	Scale        float64        // multiplies the scores; zero means 1/√HeadDim
	SoftCap      float64        // if positive, bounds the scores
	DistanceBias *tensor.Tensor // [heads, 2*reach+1], or nil
	Sinks        *tensor.Tensor // [heads], or nil

	QueryNorm, KeyNorm Layer // applied to each head before RoPE, if not nil
	ValueNorm          Layer // applied to each head, if not nil
	RoPE               *RoPE // or nil

	// Gated has Query give a gate after each head's query, as in Qwen3.5. Its sigmoid multiplies the head's output.
	Gated bool

	// BidirectionalSpans lifts the causal mask within each [Span] that is Bidirectional, as Gemma does for an image.
	BidirectionalSpans bool

	// KeysOf, if not nil, is an earlier layer whose keys and values this one attends to. It then needs no Key or Value,
	// and stores nothing. Every sequence must have a cache: see [Step.WithCaches].
	KeysOf *SelfAttention
}

// Forward maps [tokens, width] to [tokens, width], and adds the tokens to their sequences' caches.
func (a *SelfAttention) Forward(x *tensor.Tensor, step *Step) *tensor.Tensor {
	step.check("SelfAttention")
	q, k, v := a.project(x)
	var gate *tensor.Tensor
	if a.Gated {
		both := splitHeads(q, 2*a.HeadDim)
		q, gate = both.Narrow(2, 0, a.HeadDim), both.Narrow(2, a.HeadDim, a.HeadDim)
	} else {
		q = splitHeads(q, a.HeadDim)
	}
	heads := a.attend(normalize(a.QueryNorm, q), k, v, step)
	if a.Gated {
		heads = heads.Mul(gate.Sigmoid())
	}
	return a.Output.Forward(joinHeads(heads))
}

// project returns [tokens, heads*headDim] each. A layer that shares another's has no keys or values.
func (a *SelfAttention) project(x *tensor.Tensor) (q, k, v *tensor.Tensor) {
	switch {
	case a.KeysOf != nil:
		return a.Query.Forward(x), nil, nil
	case a.Value == a.Key:
		qk := tensor.Linears(x, tensor.Identity, a.Query.projection(), a.Key.projection())
		return qk[0], qk[1], qk[1]
	}
	qkv := tensor.Linears(x, tensor.Identity, a.Query.projection(), a.Key.projection(), a.Value.projection())
	return qkv[0], qkv[1], qkv[2]
}

func normalize(norm Layer, heads *tensor.Tensor) *tensor.Tensor {
	if norm == nil {
		return heads
	}
	return norm.Forward(heads)
}

// rotate turns the heads of queries or keys to their positions.
func (a *SelfAttention) rotate(heads *tensor.Tensor, step *Step) *tensor.Tensor {
	if a.RoPE == nil {
		return heads
	}
	return a.RoPE.Forward(heads, step)
}

// attend takes normalised queries, and keys and values as they were projected.
func (a *SelfAttention) attend(q, k, v *tensor.Tensor, step *Step) *tensor.Tensor {
	opts := tensor.KVAttentionOptions{
		Causal: a.Causal, Window: a.Window, Scale: a.Scale, SoftCap: a.SoftCap, DistanceBias: a.DistanceBias, Sinks: a.Sinks,
		BF16: a.Query.Weight.DType() == tensor.BF16 || a.Query.Weight.DType().IsQuantized(),
	}
	if a.KeysOf != nil {
		return step.attendTo(a.KeysOf, a.rotate(q, step), opts, a.BidirectionalSpans)
	}
	k, v = normalize(a.KeyNorm, splitHeads(k, a.HeadDim)), normalize(a.ValueNorm, splitHeads(v, a.HeadDim))
	// The rotations come last, where a GPU makes them part of the cache's store.
	return step.attend(a, a.rotate(q, step), a.rotate(k, step), v, opts, a.BidirectionalSpans)
}

// splitHeads maps [tokens, heads*headDim] to [tokens, heads, headDim].
func splitHeads(x *tensor.Tensor, headDim int) *tensor.Tensor {
	if x.Rank() != 2 || headDim <= 0 || x.Dim(1)%headDim != 0 {
		fail("Attention", "a projection of shape %v is not [tokens, heads*%d]", x.Shape(), headDim)
	}
	return x.Reshape(x.Dim(0), x.Dim(1)/headDim, headDim)
}

func joinHeads(x *tensor.Tensor) *tensor.Tensor { return x.Reshape(x.Dim(0), x.Dim(1)*x.Dim(2)) }
