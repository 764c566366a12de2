package nn

import "github.com/wick/wick/tensor"

// CrossAttention is multi-head attention from each sequence of a step to its Source. A cache keeps the source's
// keys and values for as long as the sequence's steps name the same tensor.
type CrossAttention struct {
	Query, Key, Value, Output *Linear
	HeadDim                   int
	Scale                     float64 // multiplies the scores; zero means 1/√HeadDim
}

// Forward maps [tokens, width] to [tokens, width].
func (a *CrossAttention) Forward(x *tensor.Tensor, step *Step) *tensor.Tensor {
	step.check("CrossAttention")
	spans := make([]tensor.Span, len(step.sequences))
	defer releaseUncached(spans, step)
	for i, seq := range step.sequences {
		if seq.Source == nil {
			fail("CrossAttention", "sequence %d has no Source", i)
		}
		spans[i] = tensor.Span{Rows: seq.Tokens, KV: a.keysOf(seq)}
	}
	q := splitHeads(a.Query.Forward(x), a.HeadDim)
	return a.Output.Forward(joinHeads(tensor.AttendKV(q, tensor.AttendOptions{Scale: a.Scale}, spans...)))
}

func (a *CrossAttention) keysOf(seq Sequence) *tensor.KV {
	if seq.Cache == nil {
		return a.project(seq.Source, tensor.F32)
	}
	known := seq.Cache.sources[a]
	if known.source != seq.Source {
		kv := a.project(seq.Source, seq.Cache.dtype)
		if known.kv != nil {
			known.kv.Truncate(0)
		}
		known = projectedSource{seq.Source, kv}
		seq.Cache.sources[a] = known
	}
	return known.kv
}

func (a *CrossAttention) project(source *tensor.Tensor, d tensor.DType) *tensor.KV {
	span := tensor.Span{Rows: source.Dim(0), KV: tensor.NewKV(d)}
	tensor.Scoped(source, func(source *tensor.Tensor) *tensor.Tensor {
		kv := tensor.Linears(source, tensor.Identity, a.Key.projection(), a.Value.projection())
		tensor.StoreKV(splitHeads(kv[0], a.HeadDim), splitHeads(kv[1], a.HeadDim), span)
		return nil
	})
	return span.KV
}
