package pipeline

import (
	"cmp"
	"slices"

	"github.com/wick/wick/nn"
	"github.com/wick/wick/pipeline/internal/schedule"
	"github.com/wick/wick/tensor"
)

// WithSpans returns the prompt with embeddings in place of some of its tokens, whose ids then matter only to penalties.
// The spans are in order, and as wide as the model's SpanWidth. A request copies them when it starts.
func (p Input) WithSpans(spans ...nn.Span) Input {
	p.inputs.Spans = spans
	return p
}

// WithPositions returns the prompt with the positions of its tokens, on one axis or on three, as in [nn.Inputs].
func (p Input) WithPositions(axes ...[]int) Input {
	p.inputs.Positions = axes
	return p
}

// WithMemory returns the prompt with an encoder's output, [length, MemoryWidth], for the model to attend to. A request
// copies it when it starts.
func (p Input) WithMemory(memory *tensor.Tensor) Input {
	p.memory = memory
	return p
}

// takeInputs checks what a prompt of so many tokens has besides its ids, and returns it for the scheduler, or nil.
func (g *Generator) takeInputs(p Input, tokens int) (inputs *schedule.Inputs, err error) {
	if p.memory == nil && g.info.MemoryWidth == 0 && len(p.inputs.Spans) == 0 && len(p.inputs.Positions) == 0 {
		return nil, nil
	}
	misuse := tensor.Try(func() {
		err = cmp.Or(
			g.checkSpans(p.inputs.Spans, tokens), g.checkPositions(p.inputs.Positions, tokens), g.checkMemory(p.memory),
		)
		if err == nil {
			inputs = schedule.NewInputs(g.Device(), p.inputs, p.memory)
		}
	})
	if misuse != nil {
		return nil, invalid("%w", misuse)
	}
	return inputs, err
}

func isMatrix(t *tensor.Tensor, width int) bool {
	return t != nil && t.Rank() == 2 && t.Dim(0) > 0 && t.Dim(1) == width && t.DType().IsFloat()
}

func (g *Generator) checkSpans(spans []nn.Span, tokens int) error {
	end := 0
	for i, span := range spans {
		switch {
		case g.info.SpanWidth == 0:
			return invalid("the model takes no spans of embeddings")
		case !isMatrix(span.Embeddings, g.info.SpanWidth):
			return invalid("span %d is not floats of shape [tokens, %d]", i, g.info.SpanWidth)
		case span.Start < end:
			return invalid("span %d starts at token %d, before token %d", i, span.Start, end)
		case span.Start > tokens-span.Embeddings.Dim(0):
			return invalid("span %d goes past the end of the prompt's %d tokens", i, tokens)
		}
		end = span.Start + span.Embeddings.Dim(0)
	}
	return nil
}

func (g *Generator) checkPositions(axes [][]int, tokens int) error {
	if len(axes) == 2 || len(axes) > 3 {
		return invalid("positions are on one axis or on three, not on %d", len(axes))
	}
	for _, axis := range axes {
		if len(axis) != tokens {
			return invalid("there are %d positions for the prompt's %d tokens", len(axis), tokens)
		}
		if slices.Min(axis) < 0 || slices.Max(axis) >= g.info.ContextLength {
			return invalid("a position is outside the model's context of %d", g.info.ContextLength)
		}
	}
	return nil
}

func (g *Generator) checkMemory(memory *tensor.Tensor) error {
	switch width := g.info.MemoryWidth; {
	case width == 0 && memory != nil:
		return invalid("the model attends to no memory")
	case width > 0 && !isMatrix(memory, width):
		return invalid("the model needs a memory, of floats of shape [length, %d]", width)
	}
	return nil
}
