// Package bert implements BERT, DistilBERT, RoBERTa and XLM-RoBERTa: post-norm transformers with learned positions,
// in which every token sees the whole text.
//
// Package pipeline opens them by name. To run one yourself, read its config.json with [ParseConfig] and pass [Load]
// to nn.Load; for a sequence classifier, use [ParseClassifierConfig] and [LoadClassifier].
package bert

import (
	"github.com/wick/wick/models"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

type embeddings struct {
	tokens, positions *nn.Embedding
	segments          *nn.Embedding // nil in DistilBERT
	norm              *nn.LayerNorm
	config            *Config
}

func loadEmbeddings(p nn.Params, c *Config) *embeddings {
	e := &embeddings{
		tokens:    nn.LoadEmbedding(p.Sub("word_embeddings"), c.vocab, c.hidden),
		positions: nn.LoadEmbedding(p.Sub("position_embeddings"), c.positions, c.hidden),
		norm:      nn.LoadLayerNorm(p.Sub("LayerNorm"), c.hidden, c.epsilon),
		config:    c,
	}
	if c.segments > 0 {
		e.segments = nn.LoadEmbedding(p.Sub("token_type_embeddings"), c.segments, c.hidden)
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
	return e.norm.Forward(x.Add(e.positions.Forward(e.positionsOf(ids, step))))
}

func (e *embeddings) positionsOf(ids *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	if !e.config.skipsPadding {
		return step.Positions()
	}
	// A batch has no padding, but a text may spell the token out. Its position is then its id, which stays in place.
	positions := tensor.ToSlice[int](ids)
	rest := positions
	for _, sequence := range step.Sequences() {
		position := e.config.padding
		for i, id := range rest[:sequence.Tokens] {
			if id != e.config.padding {
				position++
				rest[i] = position
			}
		}
		rest = rest[sequence.Tokens:]
	}
	return tensor.FromSlice(ids, positions)
}

type block struct {
	attention              *nn.SelfAttention
	mlp                    *nn.MLP
	attentionNorm, mlpNorm *nn.LayerNorm
}

func loadBlock(p nn.Params, c *Config) *block {
	return &block{
		attention: &nn.SelfAttention{
			Query:   nn.LoadLinear(p.Sub(c.query), c.hidden, c.hidden),
			Key:     nn.LoadLinear(p.Sub(c.key), c.hidden, c.hidden),
			Value:   nn.LoadLinear(p.Sub(c.value), c.hidden, c.hidden),
			Output:  nn.LoadLinear(p.Sub(c.output), c.hidden, c.hidden),
			HeadDim: c.headDim,
		},
		attentionNorm: nn.LoadLayerNorm(p.Sub(c.attentionNorm), c.hidden, c.epsilon),
		mlp: &nn.MLP{
			Up:         nn.LoadLinear(p.Sub(c.up), c.hidden, c.intermediate),
			Down:       nn.LoadLinear(p.Sub(c.down), c.intermediate, c.hidden),
			Activation: c.activation,
		},
		mlpNorm: nn.LoadLayerNorm(p.Sub(c.mlpNorm), c.hidden, c.epsilon),
	}
}

// Forward returns the given rows of the block's result, or all of them if rows is nil.
func (b *block) Forward(x *tensor.Tensor, step *nn.Step, rows []int) *tensor.Tensor {
	x = x.Add(b.attention.Forward(x, step))
	if rows != nil { // Tokens have stopped mixing, so the others need not go on.
		x = x.IndexSelect(0, tensor.FromSlice(x, rows))
	}
	x = b.attentionNorm.Forward(x)
	return b.mlpNorm.Forward(x.Add(b.mlp.Forward(x)))
}

// Model is a models.Encoder. It holds no state, so many goroutines can share it.
type Model struct {
	embeddings *embeddings
	blocks     []*block
	info       models.EncoderInfo
}

// Load builds a model from weights under transformers' names, with or without a head's prefix such as "bert.".
// Call it inside nn.Load, which reports those that are missing or misshapen.
func Load(p nn.Params, c *Config) *Model {
	if p.Has(c.prefix) {
		p = p.Sub(c.prefix)
	}
	m := &Model{
		embeddings: loadEmbeddings(p.Sub("embeddings"), c),
		info:       models.EncoderInfo{VocabSize: c.vocab, ContextLength: c.positions},
	}
	if c.skipsPadding {
		m.info.ContextLength -= c.padding + 1
	}
	for i := range c.depth {
		m.blocks = append(m.blocks, loadBlock(p.Sub(c.layers).Index(i), c))
	}
	return m
}

// Forward maps the ids and segments of a step's tokens, each [tokens], to [tokens, hidden].
func (m *Model) Forward(ids, segments *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	return m.encode(ids, segments, step, nil)
}

func (m *Model) encode(ids, segments *tensor.Tensor, step *nn.Step, rows []int) *tensor.Tensor {
	return tensor.Scoped(ids, func(ids *tensor.Tensor) *tensor.Tensor {
		last := len(m.blocks) - 1
		x := tensor.Scoped(ids, func(ids *tensor.Tensor) *tensor.Tensor { return m.embeddings.Forward(ids, segments, step) })
		x = tensor.Chain(x, m.blocks[:last], func(b *block, x *tensor.Tensor) *tensor.Tensor { return b.Forward(x, step, nil) })
		return m.blocks[last].Forward(x, step, rows)
	})
}

// Info describes the model.
func (m *Model) Info() models.EncoderInfo { return m.info }
