// Package whisper implements Whisper: a transformer encoder over log-mel features, and a decoder that writes what the
// encoder heard.
//
// Package pipeline opens it by name. To run it yourself, read its config.json with [ParseConfig] and pass [Load] to
// nn.Load.
package whisper

import (
	"github.com/wick/wick/models"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

const (
	epsilon = 1e-5
	stride  = 2 // frames of features for each position of the encoder
)

func loadProjections(p nn.Params, width int) (query, key, value, output *nn.Linear) {
	load := func(name string) *nn.Linear { return nn.LoadLinear(p.Sub(name), width, width) }
	return load("q_proj"), load("k_proj"), load("v_proj"), load("out_proj")
}

// A block serves both stacks. Only the decoder's is causal and attends to the sound.
type block struct {
	attentionNorm, crossNorm, mlpNorm *nn.LayerNorm
	attention                         *nn.SelfAttention
	cross                             *nn.CrossAttention
	mlp                               *nn.MLP
}

func loadBlock(p nn.Params, c *Config, s stackConfig, decodes bool) *block {
	self := &nn.SelfAttention{HeadDim: c.hidden / s.heads, Causal: decodes}
	self.Query, self.Key, self.Value, self.Output = loadProjections(p.Sub("self_attn"), c.hidden)
	b := &block{
		attentionNorm: nn.LoadLayerNorm(p.Sub("self_attn_layer_norm"), c.hidden, epsilon),
		attention:     self,
		mlpNorm:       nn.LoadLayerNorm(p.Sub("final_layer_norm"), c.hidden, epsilon),
		mlp: &nn.MLP{
			Up:         nn.LoadLinear(p.Sub("fc1"), c.hidden, s.intermediate),
			Down:       nn.LoadLinear(p.Sub("fc2"), s.intermediate, c.hidden),
			Activation: c.activation,
		},
	}
	if decodes {
		b.crossNorm = nn.LoadLayerNorm(p.Sub("encoder_attn_layer_norm"), c.hidden, epsilon)
		b.cross = &nn.CrossAttention{HeadDim: self.HeadDim}
		b.cross.Query, b.cross.Key, b.cross.Value, b.cross.Output = loadProjections(p.Sub("encoder_attn"), c.hidden)
	}
	return b
}

func (b *block) Forward(x *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	if x = b.attendToSelf(x, step); b.cross != nil {
		x = b.attendToSound(x, step)
	}
	return b.feedForward(x)
}

func (b *block) attendToSelf(x *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	return x.Add(b.attention.Forward(b.attentionNorm.Forward(x), step))
}

func (b *block) attendToSound(x *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	return x.Add(b.cross.Forward(b.crossNorm.Forward(x), step))
}

func (b *block) feedForward(x *tensor.Tensor) *tensor.Tensor {
	return x.Add(b.mlp.Forward(b.mlpNorm.Forward(x)))
}

// A stack adds positions to its input and passes it through its blocks.
type stack struct {
	positions *nn.Embedding
	blocks    []*block
	norm      *nn.LayerNorm
}

func loadStack(p nn.Params, c *Config, s stackConfig, decodes bool) *stack {
	st := &stack{
		positions: nn.LoadEmbedding(p.Sub("embed_positions"), s.positions, c.hidden),
		norm:      nn.LoadLayerNorm(p.Sub("layer_norm"), c.hidden, epsilon),
	}
	for i := range s.layers {
		st.blocks = append(st.blocks, loadBlock(p.Sub("layers").Index(i), c, s, decodes))
	}
	return st
}

func (s *stack) Forward(x *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	x = x.Add(s.positions.Forward(step.Positions()))
	x = tensor.Chain(x, s.blocks, func(b *block, x *tensor.Tensor) *tensor.Tensor { return b.Forward(x, step) })
	return s.norm.Forward(step.Outputs(x))
}

// Model is a models.SpeechAligner. It holds no state, so many goroutines can share it.
type Model struct {
	conv1, conv2     *nn.Conv1d
	encoder, decoder *stack
	tokens           *nn.Embedding
	head             *nn.Linear
	info             models.SpeechInfo
}

// Load builds a model from weights under transformers' names. Call it inside nn.Load, which reports those that
// are missing or misshapen.
func Load(p nn.Params, c *Config) *Model {
	body := p
	if p.Has("model") {
		body = p.Sub("model")
	}
	encoder, decoder := body.Sub("encoder"), body.Sub("decoder")
	m := &Model{
		conv1:   nn.LoadConv1d(encoder.Sub("conv1"), c.melBins, c.hidden, 3, tensor.ConvOptions{Padding: 1}),
		conv2:   nn.LoadConv1d(encoder.Sub("conv2"), c.hidden, c.hidden, 3, tensor.ConvOptions{Padding: 1, Stride: stride}),
		encoder: loadStack(encoder, c, c.encoder, false),
		decoder: loadStack(decoder, c, c.decoder, true),
		info: models.SpeechInfo{
			LanguageInfo: models.LanguageInfo{VocabSize: c.vocab, ContextLength: c.decoder.positions},
			MelBins:      c.melBins,
			Frames:       stride * c.encoder.positions,
		},
	}
	m.tokens, m.head = nn.LoadEmbeddingAndHead(decoder.Sub("embed_tokens"), p.Sub("proj_out"), c.vocab, c.hidden, c.tied)
	return m
}

// Encode maps the log-mel features of one window, [bins, frames], to [frames/2, width]. With quantised weights it
// works at tensor.Fast precision, which rounds less than they do.
func (m *Model) Encode(features *tensor.Tensor) *tensor.Tensor {
	if m.encoder.blocks[0].attention.Query.Weight.DType().IsQuantized() {
		return tensor.WithPrecision(features, tensor.Fast, m.encode)
	}
	return tensor.Scoped(features, m.encode)
}

func (m *Model) encode(features *tensor.Tensor) *tensor.Tensor {
	x := tensor.Scoped(features, m.subsample)
	return m.encoder.Forward(x, nn.NewStep(x, nn.Sequence{Tokens: x.Dim(0)}))
}

func (m *Model) subsample(x *tensor.Tensor) *tensor.Tensor {
	x = m.conv1.Forward(x).Activate(tensor.GELU) // [width, frames]
	x = m.conv2.Forward(x).Activate(tensor.GELU) // [width, frames/2]
	return x.Transpose(0, 1).Contiguous()
}

// Forward maps the ids of a step's tokens, [tokens], to the logits of the step's outputs, [outputs, vocabulary]. The
// Memory of each sequence comes from [Model.Encode].
func (m *Model) Forward(ids *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	return tensor.Scoped(ids, func(ids *tensor.Tensor) *tensor.Tensor {
		return m.head.Forward(m.decoder.Forward(m.tokens.Forward(ids), step))
	})
}

// Info describes the model.
func (m *Model) Info() models.SpeechInfo { return m.info }
