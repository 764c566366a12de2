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
	RoPE               *RoPE // or nil

	// Gated has Query give a gate after each head's query, as in Qwen3.5. Its sigmoid multiplies the head's output.
	Gated bool
}

// Forward maps [tokens, width] to [tokens, width], and adds the tokens to their sequences' caches.
func (a *SelfAttention) Forward(x *tensor.Tensor, step *Step) *tensor.Tensor {
	step.check("SelfAttention")
	qkv := tensor.Linears(x, tensor.Identity, a.Query.projection(), a.Key.projection(), a.Value.projection())
	q, k, v := splitHeads(qkv[0], a.HeadDim), splitHeads(qkv[1], a.HeadDim), splitHeads(qkv[2], a.HeadDim)
	var gate *tensor.Tensor
	if a.Gated {
		both := splitHeads(qkv[0], 2*a.HeadDim)
		q, gate = both.Narrow(2, 0, a.HeadDim), both.Narrow(2, a.HeadDim, a.HeadDim)
	}
	if a.QueryNorm != nil {
		q = a.QueryNorm.Forward(q)
	}
	if a.KeyNorm != nil {
		k = a.KeyNorm.Forward(k)
	}
	if a.RoPE != nil {
		q, k = a.RoPE.Forward(q, step), a.RoPE.Forward(k, step)
	}
	opts := tensor.KVAttentionOptions{
		Causal: a.Causal, Window: a.Window, Scale: a.Scale, SoftCap: a.SoftCap, DistanceBias: a.DistanceBias, Sinks: a.Sinks,
	}
	heads := step.Attend(a, q, k, v, opts)
	if a.Gated {
		heads = heads.Mul(gate.Sigmoid())
	}
	return a.Output.Forward(joinHeads(heads))
}

// splitHeads maps [tokens, heads*headDim] to [tokens, heads, headDim].
func splitHeads(x *tensor.Tensor, headDim int) *tensor.Tensor {
	if x.Rank() != 2 || headDim <= 0 || x.Dim(1)%headDim != 0 {
		fail("Attention", "a projection of shape %v is not [tokens, heads*%d]", x.Shape(), headDim)
	}
	return x.Reshape(x.Dim(0), x.Dim(1)/headDim, headDim)
}

func joinHeads(x *tensor.Tensor) *tensor.Tensor { return x.Reshape(x.Dim(0), x.Dim(1)*x.Dim(2)) }
