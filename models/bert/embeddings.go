package bert

import (
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// embeddings adds up the vectors of a token, its segment and its position.
type embeddings struct {
	tokens              *nn.Embedding
	segments, positions *nn.Embedding // either may be nil
	after               nn.Sequential
	config              *configFile
}

// loadTables loads the tokens' table and any of segments.
func (f *configFile) loadTables(p nn.Params, width int) *embeddings {
	e := &embeddings{tokens: nn.LoadEmbedding(p.Sub("word_embeddings"), f.Vocab, width), config: f}
	if f.Segments > 0 {
		e.segments = nn.LoadEmbedding(p.Sub("token_type_embeddings"), f.Segments, width)
	}
	return e
}

func (e *embeddings) Forward(ids, segments *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	x := e.tokens.Forward(ids)
	if e.config.oneSegment { // The model tells a pair's texts apart by their separators alone.
		segments = tensor.ZerosLike(ids)
	}
	if e.segments != nil {
		x = x.Add(e.segments.Forward(segments))
	}
	if e.positions != nil {
		x = x.Add(e.positions.Forward(e.positionsOf(ids, step)))
	}
	return e.after.Forward(x)
}

func (e *embeddings) positionsOf(ids *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	if !e.config.skipsPadding {
		return step.Positions()
	}
	// A batch has no padding, but a text may spell the token out. Its position is then its id, which stays in place.
	positions := tensor.ToSlice[int](ids)
	rest := positions
	for _, sequence := range step.Sequences() {
		position := e.config.Padding
		for i, id := range rest[:sequence.Tokens] {
			if id != e.config.Padding {
				position++
				rest[i] = position
			}
		}
		rest = rest[sequence.Tokens:]
	}
	return tensor.FromSlice(ids, positions)
}
