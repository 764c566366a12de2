// Package wav2vec2 implements wav2vec 2.0 with a CTC head: convolutions that turn samples into frames, and a
// transformer that scores a letter for each.
//
// Package pipeline opens it by name. To run it yourself, read its config.json with [ParseConfig] and pass [Load] to
// nn.Load.
package wav2vec2

import (
	"github.com/wick/wick/models"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

const convEpsilon = 1e-5 // whatever the config says

// A convLayer maps [in, length] to [out, length']. It has at most one of the norms.
type convLayer struct {
	conv       *nn.Conv1d
	overTime   *nn.GroupNorm
	overWidth  *nn.LayerNorm
	activation tensor.Activation
}

func loadConvLayers(p nn.Params, c *Config) (layers []*convLayer) {
	f, in := &c.file, 1
	for i, out := range f.ConvWidths {
		layer := p.Index(i)
		conv := nn.LoadConv1d(layer.Sub("conv"), in, out, f.ConvKernels[i], tensor.ConvOptions{Stride: f.ConvStrides[i]})
		l := &convLayer{conv: conv, activation: c.convActivation}
		if f.ConvNorm == "layer" {
			l.overWidth = nn.LoadLayerNorm(layer.Sub("layer_norm"), out, convEpsilon)
		} else if i == 0 {
			l.overTime = nn.LoadGroupNorm(layer.Sub("layer_norm"), out, out, convEpsilon)
		}
		layers, in = append(layers, l), out
	}
	return layers
}

func (l *convLayer) Forward(x *tensor.Tensor) *tensor.Tensor {
	switch x = l.conv.Forward(x); {
	case l.overTime != nil:
		x = l.overTime.Forward(x.Unsqueeze(0)).Squeeze(0)
	case l.overWidth != nil:
		x = l.overWidth.Forward(x.Transpose(0, 1)).Transpose(0, 1)
	}
	return x.Activate(l.activation)
}

type block struct {
	attention              *nn.SelfAttention
	mlp                    *nn.MLP
	attentionNorm, mlpNorm *nn.LayerNorm
	normFirst              bool
}

func loadBlock(p nn.Params, c *Config) *block {
	f := &c.file
	project := func(name string) *nn.Linear { return nn.LoadLinear(p.Sub("attention."+name), f.Hidden, f.Hidden) }
	return &block{
		attention: &nn.SelfAttention{
			Query: project("q_proj"), Key: project("k_proj"), Value: project("v_proj"), Output: project("out_proj"),
			HeadDim: f.Hidden / f.Heads,
		},
		mlp: &nn.MLP{
			Up:         nn.LoadLinear(p.Sub("feed_forward.intermediate_dense"), f.Hidden, f.Intermediate),
			Down:       nn.LoadLinear(p.Sub("feed_forward.output_dense"), f.Intermediate, f.Hidden),
			Activation: c.activation,
		},
		attentionNorm: nn.LoadLayerNorm(p.Sub("layer_norm"), f.Hidden, f.Epsilon),
		mlpNorm:       nn.LoadLayerNorm(p.Sub("final_layer_norm"), f.Hidden, f.Epsilon),
		normFirst:     f.NormFirst,
	}
}

func (b *block) Forward(x *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	if b.normFirst {
		x = x.Add(b.attention.Forward(b.attentionNorm.Forward(x), step))
		return x.Add(b.mlp.Forward(b.mlpNorm.Forward(x)))
	}
	x = b.attentionNorm.Forward(x.Add(b.attention.Forward(x, step)))
	return b.mlpNorm.Forward(x.Add(b.mlp.Forward(x)))
}

// Model is a models.CTCModel. It holds no state, so many goroutines can share it.
type Model struct {
	convs          []*convLayer
	projectionNorm *nn.LayerNorm
	projection     *nn.Linear
	positions      *nn.Conv1d
	norm           *nn.LayerNorm // after the blocks if theirs come first, and otherwise before them
	blocks         []*block
	head           *nn.Linear
	config         *Config
}

// Load builds a model from weights under transformers' names. Call it inside nn.Load, which reports those that
// are missing or misshapen.
func Load(p nn.Params, c *Config) *Model {
	f, body := &c.file, p.Sub("wav2vec2")
	encoder, width := body.Sub("encoder"), f.ConvWidths[len(f.ConvWidths)-1]
	around := tensor.ConvOptions{Padding: f.PositionKernel / 2, Groups: f.PositionGroups}
	m := &Model{
		convs:          loadConvLayers(body.Sub("feature_extractor.conv_layers"), c),
		projectionNorm: nn.LoadLayerNorm(body.Sub("feature_projection.layer_norm"), width, f.Epsilon),
		projection:     nn.LoadLinear(body.Sub("feature_projection.projection"), width, f.Hidden),
		positions:      nn.LoadConv1d(encoder.Sub("pos_conv_embed.conv"), f.Hidden, f.Hidden, f.PositionKernel, around),
		norm:           nn.LoadLayerNorm(encoder.Sub("layer_norm"), f.Hidden, f.Epsilon),
		head:           nn.LoadLinear(p.Sub("lm_head"), f.Hidden, f.Vocab),
		config:         c,
	}
	for i := range f.Layers {
		m.blocks = append(m.blocks, loadBlock(encoder.Sub("layers").Index(i), c))
	}
	return m
}

// Forward maps [samples] to logits, [frames, vocabulary]. Most checkpoints want samples of mean 0 and variance 1.
func (m *Model) Forward(samples *tensor.Tensor) *tensor.Tensor {
	return tensor.Scoped(samples, func(samples *tensor.Tensor) *tensor.Tensor {
		x := tensor.Chain(samples.Unsqueeze(0), m.convs, (*convLayer).Forward) // [width, frames]
		x = m.projection.Forward(m.projectionNorm.Forward(x.Transpose(0, 1)))  // [frames, hidden]
		if x = x.Add(m.embedPositions(x)); !m.config.file.NormFirst {
			x = m.norm.Forward(x)
		}
		step := nn.NewStep(x, nn.Sequence{Tokens: x.Dim(0)})
		x = tensor.Chain(x, m.blocks, func(b *block, x *tensor.Tensor) *tensor.Tensor { return b.Forward(x, step) })
		if m.config.file.NormFirst {
			x = m.norm.Forward(x)
		}
		return m.head.Forward(x)
	})
}

// embedPositions tells each frame of its neighbours, which is all that the model knows of their order.
func (m *Model) embedPositions(x *tensor.Tensor) *tensor.Tensor {
	y := m.positions.Forward(x.Transpose(0, 1)).Activate(m.config.convActivation)
	return y.Slice(1, 0, x.Dim(0), 1).Transpose(0, 1) // An even kernel gives a frame too many.
}

// Info describes the model.
func (m *Model) Info() models.CTCInfo {
	return models.CTCInfo{VocabSize: m.config.file.Vocab, Hop: m.config.hop, Span: m.config.span}
}
