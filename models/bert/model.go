// Package bert implements BERT and the encoders that descend from it, such as RoBERTa, MPNet, DeBERTa and ModernBERT:
// transformers in which a token sees the text on both sides of it. [ModelTypes] lists them.
//
// Package pipeline opens them by name. To run one yourself, read its config.json with [ParseConfig] and pass [Load]
// to nn.Load. For a model with a head, use [ParseClassifierConfig] and [LoadClassifier], or
// [ParseTokenClassifierConfig] and [LoadTokenClassifier].
package bert

import (
	"github.com/wick/wick/models"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// A block is a layer of a model.
type block interface {
	// Forward returns the given rows of the block's result, or all of them if rows is nil.
	Forward(x *tensor.Tensor, step *nn.Step, rows []int) *tensor.Tensor
}

// selectRows is for after attention: tokens have then stopped mixing, so the rows that nobody wants need not go on.
func selectRows(x *tensor.Tensor, rows []int) *tensor.Tensor {
	if rows == nil {
		return x
	}
	return x.IndexSelect(0, tensor.FromSlice(x, rows))
}

// Model is a models.Encoder. It holds no state, so many goroutines can share it.
type Model struct {
	embeddings *embeddings
	blocks     []block
	norm       nn.Sequential // after the last block, in a family that has one there
	info       models.EncoderInfo
}

// Load builds a model from weights under transformers' names, with or without a head's prefix such as "bert.".
// Call it inside nn.Load, which reports those that are missing or misshapen.
func Load(p nn.Params, c *Config) *Model {
	f := c.family.file()
	if p.Has(f.names.prefix) {
		p = p.Sub(f.names.prefix)
	}
	m := c.family.load(p)
	m.info = models.EncoderInfo{VocabSize: f.Vocab, ContextLength: f.Positions}
	if f.skipsPadding {
		m.info.ContextLength -= f.Padding + 1
	}
	return m
}

// Forward maps the ids and segments of a step's tokens, each [tokens], to [tokens, hidden].
func (m *Model) Forward(ids, segments *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	return m.encode(ids, segments, step, nil)
}

func (m *Model) encode(ids, segments *tensor.Tensor, step *nn.Step, rows []int) *tensor.Tensor {
	return tensor.Scoped(ids, func(ids *tensor.Tensor) *tensor.Tensor {
		embed := func(ids *tensor.Tensor) *tensor.Tensor { return m.embeddings.Forward(ids, segments, step) }
		whole := func(b block, x *tensor.Tensor) *tensor.Tensor { return b.Forward(x, step, nil) }
		last := len(m.blocks) - 1
		x := tensor.Chain(tensor.Scoped(ids, embed), m.blocks[:last], whole)
		return m.norm.Forward(m.blocks[last].Forward(x, step, rows))
	})
}

// HiddenStates is [Model.Forward] with the output of the embeddings and of every layer, each [tokens, hidden].
func (m *Model) HiddenStates(ids, segments *tensor.Tensor, step *nn.Step) []*tensor.Tensor {
	states := []*tensor.Tensor{m.embeddings.Forward(ids, segments, step)}
	for i, b := range m.blocks {
		forward := func(x *tensor.Tensor) *tensor.Tensor { return b.Forward(x, step, nil) }
		states = append(states, tensor.Scoped(states[i], forward))
	}
	states[len(m.blocks)] = m.norm.Forward(states[len(m.blocks)])
	return states
}

// Info describes the model.
func (m *Model) Info() models.EncoderInfo { return m.info }
