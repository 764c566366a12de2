package clip

import (
	"slices"

	"github.com/wick/wick/models/internal/tower"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// A textTower gives a text the vector of one of its tokens.
type textTower struct {
	tokens, positions *nn.Embedding
	blocks            tower.Blocks
	norm              *nn.LayerNorm
	projection        *nn.Linear
	pooled            func(ids []int) int // which token that is
}

func (c *Config) loadText(p nn.Params) *textTower {
	f, weights := c.text, p.Sub("text_model")
	t := &textTower{
		tokens:    nn.LoadEmbedding(weights.Sub("embeddings.token_embedding"), f.Vocab, f.Hidden),
		positions: nn.LoadEmbedding(weights.Sub("embeddings.position_embedding"), f.Positions, f.Hidden),
		blocks:    f.LoadEncoder(weights.Sub("encoder")),
		norm:      f.LoadNorm(weights.Sub("final_layer_norm")),
	}
	if c.isSigLIP {
		t.projection = nn.LoadLinear(weights.Sub("head"), f.Hidden, f.Projected)
		t.pooled = func(ids []int) int { return len(ids) - 1 }
		return t
	}
	for _, b := range t.blocks {
		b.Attention.Causal = true
	}
	t.projection, t.pooled = nn.LoadLinear(p.Sub("text_projection"), f.Hidden, c.projected), f.endOfText
	return t
}

func (c *textConfig) endOfText(ids []int) int {
	const mistaken = 2 // OpenAI's configs say this, and their vocabulary ends with the real one.
	if c.End == mistaken {
		return slices.Index(ids, slices.Max(ids))
	}
	return max(slices.Index(ids, c.End), 0)
}

func (t *textTower) EmbedTexts(ids *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	var rows []int
	all, start := tensor.ToSlice[int](ids), 0
	for _, sequence := range step.Sequences() {
		rows = append(rows, start+t.pooled(all[start:start+sequence.Tokens]))
		start += sequence.Tokens
	}
	return tensor.Scoped(ids, func(ids *tensor.Tensor) *tensor.Tensor {
		x := t.blocks.Forward(t.tokens.Forward(ids).Add(t.positions.Forward(step.Positions())), step)
		return t.projection.Forward(t.norm.Forward(x.IndexSelect(0, tensor.FromSlice(x, rows))))
	})
}
