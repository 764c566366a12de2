package nn

import (
	"slices"

	"github.com/wick/wick/tensor"
)

// Sequence is one sequence's share of a [Step].
type Sequence struct {
	// Tokens is the number of its tokens in the step.
	Tokens int
	// Cache holds its earlier tokens, and receives these. Without one, these are the whole sequence.
	Cache *Cache
	// SkipOutputs is the number of leading tokens whose outputs nobody needs. Generation skips all but the last.
	SkipOutputs int
	// Memory is what [CrossAttention] attends to, [length, width]: an encoder's output.
	Memory *tensor.Tensor
	// Inputs, if not nil, gives embeddings and positions to its tokens.
	Inputs *Inputs
	// Length, if it is more than the cache's after this step, is that of the prompt of which these tokens are a part.
	// Only [RoPE.Long] depends on it.
	Length int
}

// A reach is the greatest length that a sequence has had or announced, before a step and with it.
type reach struct{ before, after int }

// Step describes one pass of a model over a ragged batch. The tokens of its sequences are the rows of one tensor,
// in order and without padding. A step serves one pass, on one goroutine.
type Step struct {
	place     tensor.Place
	sequences []Sequence
	tokens    int
	starts    []int   // the index of each sequence's first token
	reaches   []reach // of each sequence
	positions [][]int // of each token, on one axis or on three
	outputs   []int   // the rows whose outputs are needed
	rotations map[*RoPE]rotation
	spans     []tensor.KVSpan // which each attention layer fills in turn
}

// NewStep starts a pass, and counts its tokens as part of their caches. If the pass fails, truncate each cache to
// its former length before using it again. The step's own tensors are created in the given place, for which the
// pass's input serves.
func NewStep(on tensor.Place, sequences ...Sequence) *Step {
	axes := 1
	for i, seq := range sequences {
		if seq.SkipOutputs < 0 || seq.SkipOutputs > seq.Tokens {
			fail("NewStep", "sequence %d skips %d of %d tokens", i, seq.SkipOutputs, seq.Tokens)
		}
		if seq.Cache != nil && slices.ContainsFunc(sequences[:i], func(s Sequence) bool { return s.Cache == seq.Cache }) {
			fail("NewStep", "sequence %d shares its cache with an earlier one", i)
		}
		seq.Inputs.check(i)
		axes = max(axes, seq.Inputs.axes())
	}
	s := &Step{place: on, sequences: slices.Clone(sequences), positions: make([][]int, axes), rotations: map[*RoPE]rotation{}}
	for _, seq := range sequences {
		start, reached := 0, reach{after: max(seq.Tokens, seq.Length)}
		if c := seq.Cache; c != nil {
			if start = c.length; start > 0 {
				reached = reach{c.reach, max(c.reach, start+seq.Tokens, seq.Length)}
			}
			c.length, c.reach = start+seq.Tokens, reached.after
		}
		s.starts, s.reaches = append(s.starts, start), append(s.reaches, reached)
		s.outputs = appendRange(s.outputs, s.tokens+seq.SkipOutputs, seq.Tokens-seq.SkipOutputs)
		for axis := range s.positions {
			s.positions[axis] = seq.Inputs.appendPositions(s.positions[axis], axis, start, seq.Tokens)
		}
		s.tokens += seq.Tokens
	}
	return s
}

// Sequences returns the sequences of the step.
func (s *Step) Sequences() []Sequence { return slices.Clone(s.sequences) }

// Positions returns each token's position in its sequence, as integers of shape [tokens].
func (s *Step) Positions() *tensor.Tensor {
	if len(s.positions) > 1 {
		fail("Step.Positions", "a sequence has positions on three axes, and the model takes them on one")
	}
	return tensor.FromSlice(s.place, s.positions[0])
}

// Split returns the rows of x, [tokens, ...], that belong to each sequence, as views.
func (s *Step) Split(x *tensor.Tensor) []*tensor.Tensor {
	s.check("Step.Split")
	return x.SplitSizes(s.lengths(), 0)
}

// Outputs returns the rows of x, [tokens, width], whose outputs are needed.
func (s *Step) Outputs(x *tensor.Tensor) *tensor.Tensor {
	s.checkRows("Step.Outputs", x)
	if len(s.outputs) == s.tokens {
		return x
	}
	return tensor.Embedding(tensor.FromSlice(x, s.outputs), x)
}

func (s *Step) lengths() []int {
	lengths := make([]int, len(s.sequences))
	for i, seq := range s.sequences {
		lengths[i] = seq.Tokens
	}
	return lengths
}

func (s *Step) checkRows(layer string, x *tensor.Tensor) {
	s.check(layer)
	if x.Rank() != 2 || x.Dim(0) != s.tokens {
		fail(layer, "shape %v is not a row for each of %d tokens", x.Shape(), s.tokens)
	}
}

func (s *Step) check(layer string) {
	if s == nil {
		fail(layer, "the step is nil: for one whole sequence, pass NewStep(x, Sequence{Tokens: x.Dim(0)})")
	}
}

func appendRange(list []int, start, count int) []int {
	for i := range count {
		list = append(list, start+i)
	}
	return list
}
