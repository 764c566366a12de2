// Package llama implements Llama and the language models that descend from it, such as SmolLM, Mistral, Qwen, Phi-3
// and Gemma. [ModelTypes] lists them.
//
// Package pipeline opens them by name. To run one yourself, read its config.json with [ParseConfig] and pass [Load]
// to nn.Load. [LoadEncoder] and [LoadClassifier] load the same networks to embed and to classify.
package llama

import (
	"github.com/wick/wick/models"
	"github.com/wick/wick/models/internal/decoder"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// Model is a models.LanguageModel. It holds no state, so many goroutines can share it.
type Model struct {
	decoder decoder.Model
}

// Load builds a model from weights under transformers' names. Call it inside nn.Load, which reports those that
// are missing or misshapen.
func Load(p nn.Params, c *Config) *Model {
	body, head := locate(p)
	return load(body, head, c)
}

func load(body, head nn.Params, c *Config) *Model {
	m, f := c.family.loadEnds(body, head), c.family.file()
	m.LanguageInfo = models.LanguageInfo{VocabSize: f.Vocab, ContextLength: c.ContextLength, SpanWidth: f.Hidden}

	fullRoPE, slidingRoPE := c.fullRoPE.Build(c.ContextLength), c.slidingRoPE.Build(c.ContextLength)
	if fullRoPE.Long != nil && f.Context > c.ContextLength {
		m.ContextLength, m.ShortContext = f.Context, fullRoPE.ShortContext
	}
	for _, l := range c.layers {
		l.rope, l.below = fullRoPE, m.Blocks
		if l.window > 0 {
			l.rope = slidingRoPE
		}
		m.Blocks = append(m.Blocks, c.family.loadBlock(body.Sub("layers").Index(l.index), l))
	}
	return &Model{m}
}

// Forward maps the ids of a step's tokens, [tokens], to the logits of the step's outputs, [outputs, vocabulary].
func (m *Model) Forward(ids *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	return m.decoder.Forward(ids, step)
}

// Info describes the model.
func (m *Model) Info() models.LanguageInfo { return m.decoder.Info() }
