package nn

import (
	"slices"

	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/round"
	"github.com/wick/wick/tensor"
)

// Attend is the heart of an attention layer. It adds the keys and values of the step's tokens, [tokens, keyHeads,
// headDim], to their sequences' caches, and returns the attention of the queries, [tokens, heads, headDim], to those and
// to the earlier ones. layer is the pointer by which caches know the layer, which calls Attend once a step.
func (s *Step) Attend(layer any, q, k, v *tensor.Tensor, opts tensor.KVAttentionOptions) *tensor.Tensor {
	s.check("Attend")
	checkPointer("Attend", layer)
	return s.attend(layer, q, k, v, opts, false)
}

func (s *Step) attend(
	layer any, q, k, v *tensor.Tensor, opts tensor.KVAttentionOptions, bidirectional bool,
) *tensor.Tensor {
	needsPages := func(seq Sequence) bool { return seq.Cache != nil || bidirectional && seq.Inputs != nil }
	if !slices.ContainsFunc(s.sequences, needsPages) {
		return tensor.RaggedAttention(q, k, v, opts, s.lengths()...)
	}
	if s.spans == nil {
		s.spans = make([]tensor.KVSpan, len(s.sequences))
	}
	spans := s.spans
	defer releaseUncached(spans, s)
	for i, seq := range s.sequences {
		if seq.Cache == nil {
			spans[i] = tensor.KVSpan{Rows: seq.Tokens, KV: tensor.NewKV(tensor.F32)}
			continue
		}
		keys := advance(s, i, "SelfAttention", layer, func() *keysAndValues {
			return &keysAndValues{kv: tensor.NewKV(seq.Cache.dtype)}
		})
		keys.window = opts.Window
		keys.kv.Forget(keys.firstVisible(s.starts[i]))
		spans[i] = tensor.KVSpan{Rows: seq.Tokens, KV: keys.kv}
	}
	tensor.StoreKV(k, v, spans...)
	if bidirectional {
		return tensor.KVAttention(q, opts, s.cutAtBidirectional(spans)...)
	}
	return tensor.KVAttention(q, opts, spans...)
}

// cutAtBidirectional takes the rows of each sequence, and gives those of each bidirectional [Span] a part of their own.
func (s *Step) cutAtBidirectional(whole []tensor.KVSpan) []tensor.KVSpan {
	parts := make([]tensor.KVSpan, 0, len(whole))
	for i, seq := range s.sequences {
		at, end := s.starts[i], s.starts[i]+seq.Tokens
		cut := func(to int, bidirectional bool) {
			if to > at {
				parts = append(parts, tensor.KVSpan{
					Rows: to - at, KV: whole[i].KV, Later: end - to, Bidirectional: bidirectional,
				})
				at = to
			}
		}
		for _, span := range seq.Inputs.spans() {
			if !span.Bidirectional || span.Start >= end || at == end {
				continue
			}
			if span.end() > end {
				fail("SelfAttention", "sequence %d stops at token %d, within a bidirectional span: "+
					"go on to token %d in one step", i, end, span.end())
			}
			cut(span.Start, false)
			cut(span.end(), true)
		}
		cut(end, false)
	}
	return parts
}

// releaseUncached frees the keys and values of the sequences that have no cache to keep them in.
func releaseUncached(spans []tensor.KVSpan, step *Step) {
	for i, span := range spans {
		if span.KV != nil && step.sequences[i].Cache == nil {
			span.KV.Truncate(0)
		}
	}
}

// keysAndValues is the state of a self-attention layer.
type keysAndValues struct {
	kv     *tensor.KV
	window int // or 0
}

func (s *keysAndValues) Bytes() (fixed, perToken int) { return 0, s.pageBytes() / backend.PageTokens }
func (s *keysAndValues) Fork() State                  { return &keysAndValues{s.kv.Fork(), s.window} }
func (s *keysAndValues) Rewind(n int)                 { s.kv.Truncate(n) }
func (s *keysAndValues) Release()                     { s.kv.Truncate(0) }

// pageBytes is 0 while there is no page to judge by.
func (s *keysAndValues) pageBytes() int {
	return s.kv.Bytes() / max(1, round.DivUp(s.kv.Len()-s.kv.Oldest(), backend.PageTokens))
}

func (s *keysAndValues) bytesAt(length int) int {
	return s.pageBytes() * round.DivUp(length-s.firstVisible(length-1), backend.PageTokens)
}

// reaches reports whether the keys that the token at a position sees are still there.
func (s *keysAndValues) reaches(position int) bool { return s.kv.Oldest() <= s.firstVisible(position) }

// firstVisible returns the earliest position that the token at the given one attends to.
func (s *keysAndValues) firstVisible(position int) int {
	if s.window <= 0 {
		return 0
	}
	return max(0, position+1-s.window)
}
