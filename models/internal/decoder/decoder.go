// Package decoder runs a decoder-only language model from its parts. A family chooses the parts, and loads them.
package decoder

import (
	"github.com/wick/wick/models"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// A Mixer carries information from each token to the later ones of its sequence, as nn.SelfAttention does. What it
// remembers between steps it keeps in the sequence's cache.
type Mixer interface {
	Forward(x *tensor.Tensor, step *nn.Step) *tensor.Tensor
}

// A Block adds two branches to the residual stream in turn: a mixer, and a feed-forward that treats each token alone.
// The layers before and after each, such as norms, belong to its branch and may be nil.
type Block struct {
	BeforeMixer nn.Layer
	Mixer       Mixer
	AfterMixer  nn.Layer

	BeforeFeedForward nn.Layer
	FeedForward       nn.Layer
	AfterFeedForward  nn.Layer
}

func (b *Block) mix(x *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	return x.Add(apply(b.AfterMixer, b.Mixer.Forward(apply(b.BeforeMixer, x), step)))
}

func (b *Block) feedForward(x *tensor.Tensor) *tensor.Tensor {
	return x.Add(apply(b.AfterFeedForward, b.FeedForward.Forward(apply(b.BeforeFeedForward, x))))
}

// Model is a models.LanguageModel. It holds no state, so many goroutines can share it.
type Model struct {
	Embedding      nn.Layer
	AfterEmbedding nn.Layer // or nil; a prompt's spans take the place of its result

	// BeforeBlocks, if not nil, changes spans and tokens alike, as by adding learned positions.
	BeforeBlocks func(x *tensor.Tensor, step *nn.Step) *tensor.Tensor
	Blocks       []*Block

	Norm, Head nn.Layer
	AfterHead  nn.Layer // or nil

	models.LanguageInfo
}

// Forward maps the ids of a step's tokens, [tokens], to the logits of the step's outputs, [outputs, vocabulary].
func (m *Model) Forward(ids *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	return tensor.Scoped(ids, func(ids *tensor.Tensor) *tensor.Tensor { return m.logits(ids, step) })
}

func (m *Model) logits(ids *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	x := step.Splice(apply(m.AfterEmbedding, m.Embedding.Forward(ids))) // [tokens, hidden]
	if m.BeforeBlocks != nil {
		x = m.BeforeBlocks(x, step)
	}
	last := m.Blocks[len(m.Blocks)-1]
	x = tensor.Chain(x, m.Blocks, func(b *Block, x *tensor.Tensor) *tensor.Tensor {
		x = b.mix(x, step)
		if b == last { // Tokens have stopped mixing, so only the rows whose logits are wanted need go on.
			x = step.Outputs(x)
		}
		return b.feedForward(x)
	})
	return apply(m.AfterHead, m.Head.Forward(m.Norm.Forward(x)))
}

// Info describes the model.
func (m *Model) Info() models.LanguageInfo { return m.LanguageInfo }

func apply(layer nn.Layer, x *tensor.Tensor) *tensor.Tensor {
	if layer == nil {
		return x
	}
	return layer.Forward(x)
}

// Scale returns the layer that multiplies by a factor.
func Scale(factor float64) nn.Func {
	return func(x *tensor.Tensor) *tensor.Tensor { return x.MulScalar(factor) }
}

// SoftCap returns the layer limit·tanh(x/limit), which leaves small values as they are and bounds large ones.
func SoftCap(limit float64) nn.Func {
	return func(x *tensor.Tensor) *tensor.Tensor { return x.MulScalar(1 / limit).Tanh().MulScalar(limit) }
}
