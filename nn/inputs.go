package nn

import (
	"slices"

	"github.com/wick/wick/tensor"
)

// Inputs is what a sequence is made of besides its ids. It counts tokens from the start of the sequence, not of a step,
// so one value serves all the sequence's steps.
type Inputs struct {
	// Spans replace the embeddings of some tokens, in [Step.Splice]. They are in order, and do not overlap.
	Spans []Span
	// Positions, if not nil, places the first tokens: Positions[axis][token], on one axis, or on three for time, height
	// and width. Later tokens count on from the greatest position given, on every axis.
	Positions [][]int
}

// A Span is the embeddings of consecutive tokens, such as the patches of an image.
type Span struct {
	Start      int            // the index of the first token
	Embeddings *tensor.Tensor // [tokens, width]
	// Bidirectional has the tokens see each other, in layers with BidirectionalSpans. No step may end within the span.
	Bidirectional bool
}

func (s Span) end() int { return s.Start + s.Embeddings.Dim(0) }

func (in *Inputs) check(sequence int) {
	if in == nil {
		return
	}
	end := 0
	for _, span := range in.Spans {
		if span.Embeddings == nil || span.Embeddings.Rank() != 2 {
			fail("NewStep", "sequence %d has a span at token %d whose embeddings are not [tokens, width]", sequence, span.Start)
		}
		if span.Start < end {
			fail("NewStep", "sequence %d has a span that starts at token %d, before token %d", sequence, span.Start, end)
		}
		end = span.end()
	}
	if axes := len(in.Positions); axes != 0 && axes != 1 && axes != 3 {
		fail("NewStep", "sequence %d has positions on %d axes, not on one or three", sequence, axes)
	}
	for _, axis := range in.Positions {
		if len(axis) != len(in.Positions[0]) {
			fail("NewStep", "sequence %d has %d positions on one axis and %d on another", sequence, len(in.Positions[0]), len(axis))
		}
	}
}

func (in *Inputs) spans() []Span {
	if in == nil {
		return nil
	}
	return in.Spans
}

func (in *Inputs) axes() int {
	if in == nil {
		return 1
	}
	return max(1, len(in.Positions))
}

// appendPositions appends those of count tokens, from the given one. Positions on one axis serve for all.
func (in *Inputs) appendPositions(positions []int, axis, start, count int) []int {
	if in == nil || len(in.Positions) == 0 || len(in.Positions[0]) == 0 {
		return appendRange(positions, start, count)
	}
	given, end := in.Positions[min(axis, len(in.Positions)-1)], start+count
	positions = append(positions, given[min(start, len(given)):min(end, len(given))]...)
	if end <= len(given) {
		return positions
	}
	greatest := given[0]
	for _, axis := range in.Positions {
		greatest = max(greatest, slices.Max(axis))
	}
	start = max(start, len(given))
	return appendRange(positions, greatest+1+start-len(given), end-start)
}

// Splice returns the embeddings of the step's tokens, [tokens, width], with the sequences' spans in place of the rows
// that they cover.
func (s *Step) Splice(x *tensor.Tensor) *tensor.Tensor {
	s.checkRows("Step.Splice", x)
	spliced, row := x, 0
	for i, seq := range s.sequences {
		if seq.Inputs != nil {
			start := s.starts[i]
			for _, span := range seq.Inputs.Spans {
				lo, hi := max(span.Start, start), min(span.end(), start+seq.Tokens)
				if lo >= hi {
					continue
				}
				if span.Embeddings.Dim(1) != x.Dim(1) {
					fail("Step.Splice", "a span of shape %v does not fit embeddings of %d", span.Embeddings.Shape(), x.Dim(1))
				}
				if spliced == x {
					spliced = x.Clone()
				}
				spliced.Narrow(0, row+lo-start, hi-lo).CopyFrom(span.Embeddings.Narrow(0, lo-span.Start, hi-lo))
			}
		}
		row += seq.Tokens
	}
	return spliced
}
