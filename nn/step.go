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
}

// Step describes one pass of a model over a ragged batch. The tokens of its sequences are the rows of one tensor,
// in order and without padding. A step serves one pass, on one goroutine.
type Step struct {
	place     tensor.Place
	sequences []Sequence
	starts    []int // each sequence's first position
	positions []int // each token's
	outputs   []int // the rows whose outputs are needed
	rotations map[*RoPE]rotation
}

// NewStep starts a pass, and counts its tokens as part of their caches. If the pass fails, truncate each cache to
// its former length before using it again. The step's own tensors are created in the given place, for which the
// pass's input serves.
func NewStep(on tensor.Place, sequences ...Sequence) *Step {
	for i, seq := range sequences {
		if seq.SkipOutputs < 0 || seq.SkipOutputs > seq.Tokens {
			fail("NewStep", "sequence %d skips %d of %d tokens", i, seq.SkipOutputs, seq.Tokens)
		}
		if seq.Cache != nil && slices.ContainsFunc(sequences[:i], func(s Sequence) bool { return s.Cache == seq.Cache }) {
			fail("NewStep", "sequence %d shares its cache with an earlier one", i)
		}
	}
	s := &Step{place: on, sequences: slices.Clone(sequences), rotations: map[*RoPE]rotation{}}
	for _, seq := range sequences {
		start := 0
		if seq.Cache != nil {
			start = seq.Cache.length
			seq.Cache.length += seq.Tokens
		}
		s.starts = append(s.starts, start)
		s.outputs = appendPositions(s.outputs, len(s.positions)+seq.SkipOutputs, seq.Tokens-seq.SkipOutputs)
		s.positions = appendPositions(s.positions, start, seq.Tokens)
	}
	return s
}

// Sequences returns the sequences of the step.
func (s *Step) Sequences() []Sequence { return slices.Clone(s.sequences) }

// Positions returns each token's position in its sequence, as integers of shape [tokens].
func (s *Step) Positions() *tensor.Tensor { return tensor.FromSlice(s.place, s.positions) }

// Outputs returns the rows of x, [tokens, width], whose outputs are needed.
func (s *Step) Outputs(x *tensor.Tensor) *tensor.Tensor {
	if x.Rank() != 2 || x.Dim(0) != len(s.positions) {
		fail("Step.Outputs", "shape %v is not a row for each of %d tokens", x.Shape(), len(s.positions))
	}
	if len(s.outputs) == len(s.positions) {
		return x
	}
	return tensor.Embedding(tensor.FromSlice(x, s.outputs), x)
}

func (s *Step) check(layer string) {
	if s == nil {
		fail(layer, "the step is nil: for one whole sequence, pass NewStep(x, Sequence{Tokens: x.Dim(0)})")
	}
}

func appendPositions(positions []int, start, count int) []int {
	for i := range count {
		positions = append(positions, start+i)
	}
	return positions
}
