// Package t5 implements T5, and with it T5 1.1, FLAN-T5 and mT5: an encoder and a decoder without biases or position
// embeddings, whose attention adds a learned bias for the distance between two tokens.
//
// Package pipeline opens it by name. To run it yourself, read its config.json with [ParseConfig] and pass [Load] to
// nn.Load.
package t5

import (
	"math"

	"github.com/wick/wick/models"
	"github.com/wick/wick/models/internal/buckets"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// A block serves both stacks. Only the decoder's is causal and attends to a memory.
type block struct {
	attentionNorm, crossNorm, mlpNorm *nn.RMSNorm
	attention                         *nn.SelfAttention
	cross                             *nn.CrossAttention
	mlp                               nn.Layer
}

func loadBlock(p nn.Params, c *Config, bias *tensor.Tensor, decodes bool) *block {
	norm := func(p nn.Params) *nn.RMSNorm { return nn.LoadRMSNorm(p.Sub("layer_norm"), c.hidden, c.epsilon) }
	self, last := p.Index(0), p.Index(1)
	a := &nn.SelfAttention{HeadDim: c.headDim, Causal: decodes, Scale: 1, DistanceBias: bias}
	a.Query, a.Key, a.Value, a.Output = loadProjections(self.Sub("SelfAttention"), c)
	b := &block{attention: a}
	if decodes {
		b.crossNorm, b.cross = norm(last), &nn.CrossAttention{HeadDim: c.headDim, Scale: 1}
		b.cross.Query, b.cross.Key, b.cross.Value, b.cross.Output = loadProjections(last.Sub("EncDecAttention"), c)
		last = p.Index(2)
	}
	b.attentionNorm, b.mlpNorm, b.mlp = norm(self), norm(last), loadMLP(last.Sub("DenseReluDense"), c)
	return b
}

func loadProjections(p nn.Params, c *Config) (query, key, value, output *nn.Linear) {
	width := c.heads * c.headDim
	load := func(name string) *nn.Linear { return nn.LoadLinear(p.Sub(name), c.hidden, width) }
	return load("q"), load("k"), load("v"), nn.LoadLinear(p.Sub("o"), width, c.hidden)
}

func loadMLP(p nn.Params, c *Config) nn.Layer {
	up := func(name string) *nn.Linear { return nn.LoadLinear(p.Sub(name), c.hidden, c.intermediate) }
	down := nn.LoadLinear(p.Sub("wo"), c.intermediate, c.hidden)
	if c.gated {
		return &nn.GatedMLP{Gate: up("wi_0"), Up: up("wi_1"), Down: down, Activation: c.activation}
	}
	return &nn.MLP{Up: up("wi"), Down: down, Activation: c.activation}
}

func (b *block) Forward(x *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	x = x.Add(b.attention.Forward(b.attentionNorm.Forward(x), step))
	if b.cross != nil {
		x = x.Add(b.cross.Forward(b.crossNorm.Forward(x), step))
	}
	return x.Add(b.mlp.Forward(b.mlpNorm.Forward(x)))
}

// A stack is the encoder or the decoder. All its blocks use the first one's biases.
type stack struct {
	tokens *nn.Embedding
	blocks []*block
	norm   *nn.RMSNorm
}

func loadStack(p nn.Params, c *Config, tokens *nn.Embedding, layers int, decodes bool) *stack {
	learned := p.Get("block.0.layer.0.SelfAttention.relative_attention_bias.weight", c.buckets, c.heads)
	bias := buckets.ByDistance(learned, c.maxDistance, decodes)
	s := &stack{tokens: tokens, norm: nn.LoadRMSNorm(p.Sub("final_layer_norm"), c.hidden, c.epsilon)}
	for i := range layers {
		s.blocks = append(s.blocks, loadBlock(p.Sub("block").Index(i).Sub("layer"), c, bias, decodes))
	}
	return s
}

func (s *stack) Forward(ids *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	x := s.tokens.Forward(ids)
	x = tensor.Chain(x, s.blocks, func(b *block, x *tensor.Tensor) *tensor.Tensor { return b.Forward(x, step) })
	return s.norm.Forward(step.Outputs(x))
}

// Model is a models.EncoderDecoder. It holds no state, so many goroutines can share it.
type Model struct {
	encoder, decoder *stack
	head             *nn.Linear
	info             models.LanguageInfo
}

// Load builds a model from weights under transformers' names. Call it inside nn.Load, which reports those that
// are missing or misshapen.
func Load(p nn.Params, c *Config) *Model {
	shared := "shared"
	for _, name := range []string{"decoder.embed_tokens", "encoder.embed_tokens", "shared"} {
		if p.Has(name) { // A checkpoint may keep any one of the tied copies.
			shared = name
		}
	}
	tokens, head := nn.LoadEmbeddingAndHead(p.Sub(shared), p.Sub("lm_head"), c.vocab, c.hidden, c.tied)
	m := &Model{
		encoder: loadStack(p.Sub("encoder"), c, tokens, c.encoderLayers, false),
		decoder: loadStack(p.Sub("decoder"), c, tokens, c.decoderLayers, true),
		head:    head,
		info: models.LanguageInfo{
			VocabSize: c.vocab, ContextLength: c.context, MemoryWidth: c.hidden, StartID: c.start,
		},
	}
	if norm := m.decoder.norm; c.scaled {
		norm.Weight = norm.Weight.MulScalar(1 / math.Sqrt(float64(c.hidden)))
	}
	return m
}

// Encode maps the ids of a step's tokens, [tokens], to [tokens, hidden]. The step's sequences are whole texts, and
// have no caches.
func (m *Model) Encode(ids *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	return tensor.Scoped(ids, func(ids *tensor.Tensor) *tensor.Tensor { return m.encoder.Forward(ids, step) })
}

// Forward maps the ids of a step's tokens, [tokens], to the logits of the step's outputs, [outputs, vocabulary]. The
// Memory of each sequence is a text's rows from [Model.Encode].
func (m *Model) Forward(ids *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	return tensor.Scoped(ids, func(ids *tensor.Tensor) *tensor.Tensor {
		return m.head.Forward(m.decoder.Forward(ids, step))
	})
}

// Info describes the model.
func (m *Model) Info() models.LanguageInfo { return m.info }
