// Package gpt2 implements GPT-2: a pre-norm transformer with LayerNorm, learned positions and a GELU MLP.
//
// Package pipeline opens it by name. To run it yourself, read its config.json with [ParseConfig] and pass [Load] to
// nn.Load.
package gpt2

import (
	"math"

	"github.com/wick/wick/models"
	"github.com/wick/wick/models/internal/decoder"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// loadConv1D loads what GPT-2 calls a Conv1D: a Linear whose weight is stored as [in, out].
func loadConv1D(p nn.Params, in, out int) *nn.Linear {
	linear := &nn.Linear{Bias: p.Get("bias", out).To(tensor.F32)}
	if p.Has("weight_t") { // Quantised blocks cannot be transposed, so they come ready.
		linear.Weight = p.Get("weight_t", out, in)
	} else {
		linear.Weight = p.Get("weight", in, out).Transpose(0, 1).Contiguous()
	}
	return linear
}

func loadAttention(p nn.Params, c *Config, layer int) *nn.SelfAttention {
	scale := 1.0
	if c.scaleByHeadDim {
		scale /= math.Sqrt(float64(c.headDim))
	}
	if c.scaleByDepth {
		scale /= float64(layer + 1)
	}
	qkv := loadConv1D(p.Sub("c_attn"), c.hidden, 3*c.hidden).Split(c.hidden, c.hidden, c.hidden)
	return &nn.SelfAttention{
		Query:   qkv[0],
		Key:     qkv[1],
		Value:   qkv[2],
		Output:  loadConv1D(p.Sub("c_proj"), c.hidden, c.hidden),
		HeadDim: c.headDim,
		Causal:  true,
		Scale:   scale,
	}
}

func loadMLP(p nn.Params, c *Config) *nn.MLP {
	return &nn.MLP{
		Up:         loadConv1D(p.Sub("c_fc"), c.hidden, c.intermediate),
		Down:       loadConv1D(p.Sub("c_proj"), c.intermediate, c.hidden),
		Activation: c.activation,
	}
}

func loadBlock(p nn.Params, c *Config, layer int) *decoder.Block {
	return &decoder.Block{
		BeforeMixer:       nn.LoadLayerNorm(p.Sub("ln_1"), c.hidden, c.epsilon),
		Mixer:             loadAttention(p.Sub("attn"), c, layer),
		BeforeFeedForward: nn.LoadLayerNorm(p.Sub("ln_2"), c.hidden, c.epsilon),
		FeedForward:       loadMLP(p.Sub("mlp"), c),
	}
}

// Model is a models.LanguageModel. It holds no state, so many goroutines can share it.
type Model struct {
	decoder decoder.Model
}

// Load builds a model from weights under transformers' names. Call it inside nn.Load, which reports those that
// are missing or misshapen.
func Load(p nn.Params, c *Config) *Model {
	body := p
	if p.Has("transformer") {
		body = p.Sub("transformer")
	}
	positions := nn.LoadEmbedding(body.Sub("wpe"), c.context, c.hidden)
	m := decoder.Model{
		BeforeBlocks: func(x *tensor.Tensor, step *nn.Step) *tensor.Tensor {
			return x.Add(positions.Forward(step.Positions()))
		},
		Norm:         nn.LoadLayerNorm(body.Sub("ln_f"), c.hidden, c.epsilon),
		LanguageInfo: models.LanguageInfo{VocabSize: c.vocab, ContextLength: c.context, SpanWidth: c.hidden},
	}
	m.Embedding, m.Head = nn.LoadEmbeddingAndHead(body.Sub("wte"), p.Sub("lm_head"), c.vocab, c.hidden, c.tied)
	for i := range c.layers {
		m.Blocks = append(m.Blocks, loadBlock(body.Sub("h").Index(i), c, i))
	}
	return &Model{m}
}

// Forward maps the ids of a step's tokens, [tokens], to the logits of the step's outputs, [outputs, vocabulary].
func (m *Model) Forward(ids *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	return m.decoder.Forward(ids, step)
}

// Info describes the model.
func (m *Model) Info() models.LanguageInfo { return m.decoder.Info() }
