package mimi

import (
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

type block struct {
	attentionNorm, mlpNorm   *nn.LayerNorm
	attention                *nn.SelfAttention
	mlp                      *nn.MLP
	attentionScale, mlpScale *tensor.Tensor // [hidden]
}

func loadBlock(p nn.Params, c *Config, rope *nn.RoPE) *block {
	f := &c.file
	queries, keys := f.Heads*f.HeadDim, f.KVHeads*f.HeadDim
	project := func(name string, in, out int) *nn.Linear {
		layer := nn.LoadLinear(p.Sub("self_attn").Sub(name), in, out)
		if !f.Bias {
			layer.Bias = nil
		}
		return layer
	}
	return &block{
		attentionNorm: nn.LoadLayerNorm(p.Sub("input_layernorm"), f.Hidden, f.Epsilon),
		attention: &nn.SelfAttention{
			Query:   project("q_proj", f.Hidden, queries),
			Key:     project("k_proj", f.Hidden, keys),
			Value:   project("v_proj", f.Hidden, keys),
			Output:  project("o_proj", queries, f.Hidden),
			HeadDim: f.HeadDim,
			Causal:  true,
			Window:  f.Window,
			RoPE:    rope,
		},
		attentionScale: p.Get("self_attn_layer_scale.scale", f.Hidden).To(tensor.F32),
		mlpNorm:        nn.LoadLayerNorm(p.Sub("post_attention_layernorm"), f.Hidden, f.Epsilon),
		mlp: &nn.MLP{
			Up:         nn.LoadLinear(p.Sub("mlp.fc1"), f.Hidden, f.Intermediate),
			Down:       nn.LoadLinear(p.Sub("mlp.fc2"), f.Intermediate, f.Hidden),
			Activation: c.activation,
		},
		mlpScale: p.Get("mlp_layer_scale.scale", f.Hidden).To(tensor.F32),
	}
}

func (b *block) Forward(x *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	x = x.Add(b.attention.Forward(b.attentionNorm.Forward(x), step).Mul(b.attentionScale))
	return x.Add(b.mlp.Forward(b.mlpNorm.Forward(x)).Mul(b.mlpScale))
}

type transformer []*block

func loadTransformer(p nn.Params, c *Config) (t transformer) {
	rope := c.rope.Build(c.file.Positions)
	for i := range c.file.Layers {
		t = append(t, loadBlock(p.Sub("layers").Index(i), c, rope))
	}
	return t
}

func (t transformer) Stream(x *tensor.Tensor, s *nn.StreamState) *tensor.Tensor {
	if x.Dim(1) == 0 {
		return x
	}
	x = x.Transpose(0, 1).Contiguous() // [positions, hidden]
	step := nn.NewStep(x, nn.Sequence{Tokens: x.Dim(0), Cache: s.Cache()})
	x = tensor.Chain(x, t, func(b *block, x *tensor.Tensor) *tensor.Tensor { return b.Forward(x, step) })
	return x.Transpose(0, 1)
}
