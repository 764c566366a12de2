package detr

import (
	"github.com/wick/wick/models/internal/tower"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// An attention has its shortcut, and the norm after that.
type attention struct {
	projections *nn.SelfAttention
	norm        *nn.LayerNorm
}

func (c *Config) loadAttention(p nn.Params, name string, heads int) *attention {
	hidden := c.file.Hidden
	load := func(projection string) *nn.Linear { return nn.LoadLinear(p.Sub(name).Sub(projection), hidden, hidden) }
	return &attention{
		projections: &nn.SelfAttention{
			Query: load("q_proj"), Key: load("k_proj"), Value: load("v_proj"), Output: load("out_proj"),
			HeadDim: hidden / heads,
		},
		norm: c.loadNorm(p.Sub(name + "_layer_norm")),
	}
}

// forward has x, at its positions, attend. Keys have positions too, and values have none.
func (a *attention) forward(x, positions, keys, values *tensor.Tensor) *tensor.Tensor {
	return a.norm.Forward(x.Add(tower.Attend(a.projections, x.Add(positions), keys, values)))
}

type layer struct {
	self, cross *attention // The encoder has only the first.
	mlp         *nn.MLP
	norm        *nn.LayerNorm
}

func (c *Config) loadEncoderLayer(p nn.Params) *layer {
	return c.loadLayer(p, c.file.EncoderHeads, c.file.EncoderWidth)
}

func (c *Config) loadDecoderLayer(p nn.Params) *layer {
	l := c.loadLayer(p, c.file.DecoderHeads, c.file.DecoderWidth)
	l.cross = c.loadAttention(p, "encoder_attn", c.file.DecoderHeads)
	return l
}

func (c *Config) loadLayer(p nn.Params, heads, width int) *layer {
	up, down := nn.LoadLinear(p.Sub("fc1"), c.file.Hidden, width), nn.LoadLinear(p.Sub("fc2"), width, c.file.Hidden)
	return &layer{
		self: c.loadAttention(p, "self_attn", heads),
		mlp:  &nn.MLP{Up: up, Down: down, Activation: c.activation},
		norm: c.loadNorm(p.Sub("final_layer_norm")),
	}
}

func (c *Config) loadNorm(p nn.Params) *nn.LayerNorm { return nn.LoadLayerNorm(p, c.file.Hidden, 1e-5) }

func (l *layer) feedForward(x *tensor.Tensor) *tensor.Tensor {
	return l.norm.Forward(x.Add(l.mlp.Forward(x)))
}
