// Package llama implements the Llama family of language models: Llama, SmolLM2, Mistral, Qwen2, Qwen3, Phi-3 and
// the text model of Gemma 3. All are pre-norm transformers with RMSNorm, rotary positions, grouped-query attention
// and a gated MLP.
//
// Package pipeline opens them by name. To run one yourself, read its config.json with [ParseConfig] and pass [Load]
// to nn.Load.
package llama

import (
	"math"

	"github.com/wick/wick/models"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

func loadAttention(p nn.Params, c *Config, window int, rope *nn.RoPE) *nn.SelfAttention {
	queries, keys := c.heads*c.headDim, c.kvHeads*c.headDim
	qkv := loadProjections(p, c.hidden, "qkv_proj", []part{{"q_proj", queries}, {"k_proj", keys}, {"v_proj", keys}})
	attention := &nn.SelfAttention{
		Query:   qkv[0],
		Key:     qkv[1],
		Value:   qkv[2],
		Output:  nn.LoadLinear(p.Sub("o_proj"), queries, c.hidden),
		HeadDim: c.headDim,
		Causal:  true,
		Window:  window,
		Scale:   c.attentionScale,
		RoPE:    rope,
	}
	if !c.attentionBias {
		dropBiases(attention.Query, attention.Key, attention.Value, attention.Output)
	}
	if c.headNorms {
		attention.QueryNorm = loadNorm(p.Sub("q_norm"), c, c.headDim)
		attention.KeyNorm = loadNorm(p.Sub("k_norm"), c, c.headDim)
	}
	return attention
}

func loadMLP(p nn.Params, c *Config) *nn.GatedMLP {
	gateUp := loadProjections(p, c.hidden, "gate_up_proj", []part{{"gate_proj", c.intermediate}, {"up_proj", c.intermediate}})
	mlp := &nn.GatedMLP{
		Gate:       gateUp[0],
		Up:         gateUp[1],
		Down:       nn.LoadLinear(p.Sub("down_proj"), c.intermediate, c.hidden),
		Activation: c.activation,
	}
	if !c.mlpBias {
		dropBiases(mlp.Gate, mlp.Up, mlp.Down)
	}
	return mlp
}

type block struct {
	attentionNorm, mlpNorm nn.Layer
	attention              *nn.SelfAttention
	mlp                    *nn.GatedMLP

	afterAttention, afterMLP nn.Layer // Gemma normalises what each branch returns, too
	last                     bool
}

func loadBlock(p nn.Params, c *Config, window int, rope *nn.RoPE) *block {
	norm := func(name string) nn.Layer { return loadNorm(p.Sub(name), c, c.hidden) }
	b := &block{
		attentionNorm:  norm("input_layernorm"),
		attention:      loadAttention(p.Sub("self_attn"), c, window, rope),
		afterAttention: identity{},
		mlpNorm:        norm("post_attention_layernorm"),
		mlp:            loadMLP(p.Sub("mlp"), c),
		afterMLP:       identity{},
	}
	if c.gemma {
		b.afterAttention = norm("post_attention_layernorm")
		b.mlpNorm, b.afterMLP = norm("pre_feedforward_layernorm"), norm("post_feedforward_layernorm")
	}
	return b
}

func (b *block) Forward(x *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	x = x.Add(b.afterAttention.Forward(b.attention.Forward(b.attentionNorm.Forward(x), step)))
	if b.last { // Tokens have stopped mixing, so only the rows whose logits are wanted need go on.
		x = step.Outputs(x)
	}
	return x.Add(b.afterMLP.Forward(b.mlp.Forward(b.mlpNorm.Forward(x))))
}

// Model is a models.LanguageModel. It holds no state, so many goroutines can share it.
type Model struct {
	embedding      *nn.Embedding
	embeddingScale float64
	blocks         []*block
	norm           nn.Layer
	head           *nn.Linear
	logitCap       float64
	info           models.LanguageInfo
}

// Load builds a model from weights under transformers' names. Call it inside nn.Load, which reports those that
// are missing or misshapen.
func Load(p nn.Params, c *Config) *Model {
	body, head := locate(p)
	m := &Model{embeddingScale: 1, info: models.LanguageInfo{VocabSize: c.vocab, ContextLength: c.ContextLength, SpanWidth: c.hidden}}
	m.embedding, m.head = nn.LoadEmbeddingAndHead(body.Sub("embed_tokens"), head, c.vocab, c.hidden, c.tied)
	if c.gemma {
		m.embeddingScale, m.logitCap = math.Sqrt(float64(c.hidden)), c.logitCap
	}

	fullRoPE, slidingRoPE := c.fullRoPE.Build(c.ContextLength), c.slidingRoPE.Build(c.ContextLength)
	for i, window := range c.windows {
		rope := fullRoPE
		if window > 0 {
			rope = slidingRoPE
		}
		m.blocks = append(m.blocks, loadBlock(body.Sub("layers").Index(i), c, window, rope))
	}
	m.blocks[len(m.blocks)-1].last = true
	m.norm = loadNorm(body.Sub("norm"), c, c.hidden)
	return m
}

// Forward maps the ids of a step's tokens, [tokens], to the logits of the step's outputs, [outputs, vocabulary].
func (m *Model) Forward(ids *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	return tensor.Scoped(ids, func(ids *tensor.Tensor) *tensor.Tensor {
		x := m.embedding.Forward(ids) // [tokens, hidden]
		if m.embeddingScale != 1 {
			x = x.MulScalar(m.embeddingScale)
		}
		x = tensor.Chain(step.Splice(x), m.blocks, func(b *block, x *tensor.Tensor) *tensor.Tensor { return b.Forward(x, step) })
		logits := m.head.Forward(m.norm.Forward(x))
		if m.logitCap != 0 {
			logits = logits.MulScalar(1 / m.logitCap).Tanh().MulScalar(m.logitCap)
		}
		return logits
	})
}

// Info describes the model.
func (m *Model) Info() models.LanguageInfo { return m.info }

type identity struct{}

func (identity) Forward(x *tensor.Tensor) *tensor.Tensor { return x }
