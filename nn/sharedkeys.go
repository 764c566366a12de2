package nn

import (
	"slices"

	"github.com/wick/wick/tensor"
)

// This file serves models whose last layers have no keys and values of their own.

// WithCaches calls f with a step in which every sequence has a cache, so that a layer can read what an earlier one
// stored. Those that it adds are emptied when f returns.
func (s *Step) WithCaches(f func(step *Step)) {
	s.check("Step.WithCaches")
	cached := *s
	cached.sequences = slices.Clone(s.sequences)
	for i, seq := range s.sequences {
		if seq.Cache == nil {
			cache := NewCache(tensor.F32)
			defer cache.Reset()
			cache.length, cached.sequences[i].Cache = seq.Tokens, cache
		}
	}
	f(&cached)
}

// Tail returns the step of the rows that [Step.Outputs] selects. Layers that store nothing in a cache, such as
// attention with KeysOf, need compute no others once the last layer that does has run.
func (s *Step) Tail() *Step {
	s.check("Step.Tail")
	if len(s.outputs) == s.tokens {
		return s
	}
	tail := &Step{
		place: s.place, tokens: len(s.outputs), reaches: s.reaches, outputs: appendRange(nil, 0, len(s.outputs)),
		positions: make([][]int, len(s.positions)), rotations: map[*RoPE]rotation{},
	}
	for i, seq := range s.sequences {
		tail.starts = append(tail.starts, s.starts[i]+seq.SkipOutputs)
		seq.Tokens, seq.SkipOutputs = seq.Tokens-seq.SkipOutputs, 0
		tail.sequences = append(tail.sequences, seq)
	}
	for axis, positions := range s.positions {
		for _, row := range s.outputs {
			tail.positions[axis] = append(tail.positions[axis], positions[row])
		}
	}
	return tail
}

// attendTo is Attend to the keys and values that another layer has stored in this step and the earlier ones.
func (s *Step) attendTo(
	owner *SelfAttention, q *tensor.Tensor, opts tensor.KVAttentionOptions, bidirectional bool,
) *tensor.Tensor {
	spans := make([]tensor.KVSpan, len(s.sequences))
	for i, seq := range s.sequences {
		if seq.Cache == nil {
			fail("SelfAttention", "KeysOf reads a cache, and sequence %d has none: run the layers in Step.WithCaches", i)
		}
		slot := seq.Cache.slots.find(owner)
		if slot == nil || slot.length != s.starts[i]+seq.Tokens {
			fail("SelfAttention", "the layer in KeysOf has not run in this step")
		}
		spans[i] = tensor.KVSpan{Rows: seq.Tokens, KV: stateAs[*keysAndValues]("SelfAttention", owner, slot.state).kv}
	}
	if bidirectional {
		spans = s.cutAtBidirectional(spans)
	}
	return tensor.KVAttention(q, opts, spans...)
}
