// Package bart implements BART: a post-norm transformer with learned positions, whose encoder reads a text and whose
// decoder attends to what the encoder made of it. It runs Marian, the architecture of the OPUS-MT translators, too.
//
// Package pipeline opens it by name. To run it yourself, read its config.json with [ParseConfig] and pass [Load] to
// nn.Load; for a sequence classifier, use [ParseClassifierConfig] and [LoadClassifier].
package bart

import (
	"math"

	"github.com/wick/wick/models"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

const (
	epsilon       = 1e-5
	firstPosition = 2 // the rows of the table before it are unused
)

// A block serves both stacks. Only the decoder's is causal and attends to a memory.
type block struct {
	attention                         *nn.SelfAttention
	cross                             *nn.CrossAttention
	mlp                               *nn.MLP
	attentionNorm, crossNorm, mlpNorm *nn.LayerNorm
}

func loadBlock(p nn.Params, c *Config, s stackConfig, decodes bool) *block {
	square := func(name string) *nn.Linear { return nn.LoadLinear(p.Sub(name), c.hidden, c.hidden) }
	norm := func(name string) *nn.LayerNorm { return nn.LoadLayerNorm(p.Sub(name), c.hidden, epsilon) }
	b := &block{
		attention: &nn.SelfAttention{
			Query: square("self_attn.q_proj"), Key: square("self_attn.k_proj"), Value: square("self_attn.v_proj"),
			Output: square("self_attn.out_proj"), HeadDim: c.hidden / s.heads, Causal: decodes,
		},
		mlp: &nn.MLP{
			Up:         nn.LoadLinear(p.Sub("fc1"), c.hidden, s.intermediate),
			Down:       nn.LoadLinear(p.Sub("fc2"), s.intermediate, c.hidden),
			Activation: c.activation,
		},
		attentionNorm: norm("self_attn_layer_norm"), mlpNorm: norm("final_layer_norm"),
	}
	if decodes {
		b.crossNorm, b.cross = norm("encoder_attn_layer_norm"), &nn.CrossAttention{
			Query: square("encoder_attn.q_proj"), Key: square("encoder_attn.k_proj"), Value: square("encoder_attn.v_proj"),
			Output: square("encoder_attn.out_proj"), HeadDim: c.hidden / s.heads,
		}
	}
	return b
}

func (b *block) Forward(x *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	x = b.attentionNorm.Forward(x.Add(b.attention.Forward(x, step)))
	if b.cross != nil {
		x = b.crossNorm.Forward(x.Add(b.cross.Forward(x, step)))
	}
	return b.mlpNorm.Forward(x.Add(b.mlp.Forward(x)))
}

// A stack is the encoder or the decoder.
type stack struct {
	tokens, positions *nn.Embedding
	scale             float64       // of the tokens' embeddings
	first             float64       // the row of the first position
	norm              *nn.LayerNorm // or nil
	blocks            []*block
}

// loadStacks loads the model without a head, from weights with or without a head's prefix.
func loadStacks(p nn.Params, c *Config) (encoder, decoder *stack) {
	if p.Has("model") {
		p = p.Sub("model")
	}
	load := func(name string, s stackConfig, decodes bool) *stack {
		own, tokens := p.Sub(name), p.Sub(name+".embed_tokens")
		if p.Has("shared") && (c.tied || !own.Has("embed_tokens")) {
			tokens = p.Sub("shared")
		} else if !own.Has("embed_tokens") {
			tokens = p.Sub("decoder.embed_tokens") // A checkpoint may keep any one of the tied copies.
		}
		st := &stack{tokens: nn.LoadEmbedding(tokens, c.vocab, c.hidden), scale: 1}
		if positions := own.Sub("embed_positions"); c.marian {
			st.positions = loadSinusoids(positions, c)
		} else {
			st.positions, st.first = nn.LoadEmbedding(positions, firstPosition+c.positions, c.hidden), firstPosition
			st.norm = nn.LoadLayerNorm(own.Sub("layernorm_embedding"), c.hidden, epsilon)
		}
		if c.scaled {
			st.scale = math.Sqrt(float64(c.hidden))
		}
		for i := range s.layers {
			st.blocks = append(st.blocks, loadBlock(own.Sub("layers").Index(i), c, s, decodes))
		}
		return st
	}
	return load("encoder", c.encoder, false), load("decoder", c.decoder, true)
}

// Forward maps the ids of a step's tokens, [tokens], to [tokens, hidden].
func (s *stack) Forward(ids *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	return tensor.Scoped(ids, func(ids *tensor.Tensor) *tensor.Tensor {
		positions := s.positions.Forward(step.Positions().AddScalar(s.first))
		x := s.tokens.Forward(ids).MulScalar(s.scale).Add(positions)
		if s.norm != nil {
			x = s.norm.Forward(x)
		}
		return tensor.Chain(x, s.blocks, func(b *block, x *tensor.Tensor) *tensor.Tensor { return b.Forward(x, step) })
	})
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
	m := &Model{info: models.LanguageInfo{VocabSize: c.vocab, ContextLength: c.positions, MemoryWidth: c.hidden}}
	m.info.StartID = c.start
	m.encoder, m.decoder = loadStacks(p, c)
	if m.head = (&nn.Linear{Weight: m.decoder.tokens.Weight}); !c.tied {
		m.head.Weight = p.Get("lm_head.weight", c.vocab, c.hidden)
	}
	if p.Has("final_logits_bias") {
		m.head.Bias = p.Get("final_logits_bias", 1, c.vocab).To(tensor.F32).Reshape(c.vocab)
	}
	return m
}

// Encode maps the ids of a step's tokens, [tokens], to [tokens, hidden]. The step's sequences are whole texts, and
// have no caches.
func (m *Model) Encode(ids *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	return m.encoder.Forward(ids, step)
}

// Forward maps the ids of a step's tokens, [tokens], to the logits of the step's outputs, [outputs, vocabulary]. The
// Memory of each sequence is a text's rows from [Model.Encode].
func (m *Model) Forward(ids *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	return tensor.Scoped(ids, func(ids *tensor.Tensor) *tensor.Tensor {
		return m.head.Forward(step.Outputs(m.decoder.Forward(ids, step)))
	})
}

// Info describes the model.
func (m *Model) Info() models.LanguageInfo { return m.info }
