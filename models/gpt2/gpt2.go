// Package gpt2 implements GPT-2: a pre-norm transformer with LayerNorm, learned positions and a GELU MLP.
//
// Package pipeline opens it by name. To run it yourself, read its config.json with [ParseConfig] and pass [Load] to
// nn.Load.
package gpt2

import (
	"math"

	"github.com/wick/wick/models"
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

type block struct {
	attentionNorm, mlpNorm *nn.LayerNorm
	attention              *nn.SelfAttention
	mlp                    *nn.MLP
	last                   bool
}

func loadBlock(p nn.Params, c *Config, layer int) *block {
	return &block{
		attentionNorm: nn.LoadLayerNorm(p.Sub("ln_1"), c.hidden, c.epsilon),
		attention:     loadAttention(p.Sub("attn"), c, layer),
		mlpNorm:       nn.LoadLayerNorm(p.Sub("ln_2"), c.hidden, c.epsilon),
		mlp:           loadMLP(p.Sub("mlp"), c),
		last:          layer == c.layers-1,
	}
}

func (b *block) Forward(x *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	x = x.Add(b.attention.Forward(b.attentionNorm.Forward(x), step))
	if b.last { // Tokens have stopped mixing, so only the rows whose logits are wanted need go on.
		x = step.Outputs(x)
	}
	return x.Add(b.mlp.Forward(b.mlpNorm.Forward(x)))
}

// Model is a models.LanguageModel. It holds no state, so many goroutines can share it.
type Model struct {
	tokens, positions *nn.Embedding
	blocks            []*block
	norm              *nn.LayerNorm
	head              *nn.Linear
	info              models.LanguageInfo
}

// Load builds a model from weights under transformers' names. Call it inside nn.Load, which reports those that
// are missing or misshapen.
func Load(p nn.Params, c *Config) *Model {
	body := p
	if p.Has("transformer") {
		body = p.Sub("transformer")
	}
	m := &Model{
		positions: nn.LoadEmbedding(body.Sub("wpe"), c.context, c.hidden),
		norm:      nn.LoadLayerNorm(body.Sub("ln_f"), c.hidden, c.epsilon),
		info:      models.LanguageInfo{VocabSize: c.vocab, ContextLength: c.context, SpanWidth: c.hidden},
	}
	m.tokens, m.head = nn.LoadEmbeddingAndHead(body.Sub("wte"), p.Sub("lm_head"), c.vocab, c.hidden, c.tied)
	for i := range c.layers {
		m.blocks = append(m.blocks, loadBlock(body.Sub("h").Index(i), c, i))
	}
	return m
}

// Forward maps the ids of a step's tokens, [tokens], to the logits of the step's outputs, [outputs, vocabulary].
func (m *Model) Forward(ids *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	return tensor.Scoped(ids, func(ids *tensor.Tensor) *tensor.Tensor {
		x := step.Splice(m.tokens.Forward(ids)).Add(m.positions.Forward(step.Positions())) // [tokens, hidden]
		x = tensor.Chain(x, m.blocks, func(b *block, x *tensor.Tensor) *tensor.Tensor { return b.Forward(x, step) })
		return m.head.Forward(m.norm.Forward(x))
	})
}

// Info describes the model.
func (m *Model) Info() models.LanguageInfo { return m.info }
