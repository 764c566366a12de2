// Package decoder runs a decoder-only language model from its parts. A family chooses the parts, and loads them.
package decoder

import (
	"slices"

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

	Input func(x, input *tensor.Tensor) *tensor.Tensor // a third branch, in a model with BlockInputs
	After nn.Layer                                     // changes the stream itself, or nil
}

// BlockInputs computes an input for each block, [tokens, blocks*width], from the ids and x, their embeddings.
type BlockInputs func(ids, x *tensor.Tensor, step *nn.Step) *tensor.Tensor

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
	BlockInputs  BlockInputs // or nil
	Blocks       []*Block
	// StatelessBlocks is how many of the last blocks store nothing, and attend to what earlier ones have stored.
	StatelessBlocks int

	Norm, Head nn.Layer
	AfterHead  nn.Layer // or nil

	models.LanguageInfo
}

// Forward maps the ids of a step's tokens, [tokens], to the logits of the step's outputs, [outputs, vocabulary].
func (m *Model) Forward(ids *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	return tensor.Scoped(ids, func(ids *tensor.Tensor) (logits *tensor.Tensor) {
		if m.StatelessBlocks == 0 {
			return m.logits(ids, step)
		}
		step.WithCaches(func(step *nn.Step) { logits = m.logits(ids, step) })
		return logits
	})
}

func (m *Model) logits(ids *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	x := step.Splice(apply(m.AfterEmbedding, m.Embedding.Forward(ids))) // [tokens, hidden]
	if m.BeforeBlocks != nil {
		x = m.BeforeBlocks(x, step)
	}
	var inputs *tensor.Tensor
	if m.BlockInputs != nil {
		inputs = tensor.Scoped(x, func(x *tensor.Tensor) *tensor.Tensor { return m.BlockInputs(ids, x, step) })
	}
	lastWithState := m.Blocks[len(m.Blocks)-1-m.StatelessBlocks]
	x = tensor.Chain(x, m.Blocks, func(b *Block, x *tensor.Tensor) *tensor.Tensor {
		x = b.mix(x, step)
		if b == lastWithState { // The caches are up to date, so only the rows whose logits are wanted need go on.
			if x = step.Outputs(x); inputs != nil {
				inputs = step.Outputs(inputs)
			}
			step = step.Tail()
		}
		if x = b.feedForward(x); inputs != nil {
			width := inputs.Dim(1) / len(m.Blocks)
			x = x.Add(b.Input(x, inputs.Narrow(1, slices.Index(m.Blocks, b)*width, width)))
		}
		return apply(b.After, x)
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
