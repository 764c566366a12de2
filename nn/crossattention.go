package nn

import "github.com/wick/wick/tensor"

// CrossAttention is multi-head attention from each sequence of a step to its Memory. A cache keeps the memory's
// keys and values for as long as the sequence's steps name the same tensor.
type CrossAttention struct {
	Query, Key, Value, Output *Linear
	HeadDim                   int
	Scale                     float64 // multiplies the scores; zero means 1/√HeadDim
}

// Forward maps [tokens, width] to [tokens, width].
func (a *CrossAttention) Forward(x *tensor.Tensor, step *Step) *tensor.Tensor {
	step.check("CrossAttention")
	spans := make([]tensor.KVSpan, len(step.sequences))
	defer releaseUncached(spans, step)
	for i, seq := range step.sequences {
		if seq.Memory == nil {
			fail("CrossAttention", "sequence %d has no Memory", i)
		}
		spans[i] = tensor.KVSpan{Rows: seq.Tokens, KV: a.keysOf(seq)}
	}
	q, opts := splitHeads(a.Query.Forward(x), a.HeadDim), tensor.KVAttentionOptions{Scale: a.Scale}
	return a.Output.Forward(joinHeads(tensor.KVAttention(q, opts, joinByMemory(spans, step.sequences)...)))
}

// joinByMemory has neighbours with the same keys and values, such as the beams of a search, read them once.
func joinByMemory(spans []tensor.KVSpan, sequences []Sequence) (joined []tensor.KVSpan) {
	for i, seq := range sequences {
		if before := sequences[max(i-1, 0)]; i > 0 && seq.Memory == before.Memory &&
			seq.Cache != nil && before.Cache != nil && seq.Cache.dtype == before.Cache.dtype {
			joined[len(joined)-1].Rows += seq.Tokens
		} else {
			joined = append(joined, spans[i])
		}
	}
	return joined
}

func (a *CrossAttention) keysOf(seq Sequence) *tensor.KV {
	if seq.Cache == nil {
		return a.project(seq.Memory, tensor.F32)
	}
	slot := slotOf(seq.Cache, a, func() *projectedMemory { return &projectedMemory{kv: tensor.NewKV(seq.Cache.dtype)} })
	known := stateAs[*projectedMemory]("CrossAttention", a, slot.state)
	if known.memory != seq.Memory {
		kv := a.project(seq.Memory, seq.Cache.dtype)
		known.Release()
		known.memory, known.kv = seq.Memory, kv
	}
	return known.kv
}

func (a *CrossAttention) project(memory *tensor.Tensor, d tensor.DType) *tensor.KV {
	span := tensor.KVSpan{Rows: memory.Dim(0), KV: tensor.NewKV(d)}
	tensor.Scoped(memory, func(memory *tensor.Tensor) *tensor.Tensor {
		kv := tensor.Linears(memory, tensor.Identity, a.Key.projection(), a.Value.projection())
		tensor.StoreKV(splitHeads(kv[0], a.HeadDim), splitHeads(kv[1], a.HeadDim), span)
		return nil
	})
	return span.KV
}

// projectedMemory is the state of a cross-attention layer: the keys and values of one memory, whatever the tokens.
type projectedMemory struct {
	memory *tensor.Tensor
	kv     *tensor.KV
}

func (s *projectedMemory) Bytes() (fixed, perToken int) { return s.kv.Bytes(), 0 }
func (s *projectedMemory) Fork() State                  { return &projectedMemory{s.memory, s.kv.Fork()} }
func (s *projectedMemory) Rewind(int)                   {}
func (s *projectedMemory) Release()                     { s.kv.Truncate(0) }
