package tower

import (
	"slices"

	"github.com/wick/wick/models/internal/settings"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// A Block is attention and a feed-forward, each after a norm and beside a shortcut.
type Block struct {
	AttentionNorm, MLPNorm   *nn.LayerNorm
	Attention                *nn.SelfAttention
	MLP                      nn.Layer
	AttentionScale, MLPScale *tensor.Tensor // [hidden], or nil
}

// Names are those of a block's norms and of its attention's projections.
type Names struct{ AttentionNorm, MLPNorm, Query, Key, Value, Output string }

// LoadBlock loads a block, around its feed-forward.
func (c Config) LoadBlock(p nn.Params, names Names, mlp nn.Layer) *Block {
	projection := func(name string) *nn.Linear { return nn.LoadLinear(p.Sub(name), c.Hidden, c.Hidden) }
	return &Block{
		AttentionNorm: c.LoadNorm(p.Sub(names.AttentionNorm)),
		Attention: &nn.SelfAttention{
			Query: projection(names.Query), Key: projection(names.Key), Value: projection(names.Value),
			Output: projection(names.Output), HeadDim: c.Hidden / c.Heads,
		},
		MLPNorm: c.LoadNorm(p.Sub(names.MLPNorm)),
		MLP:     mlp,
	}
}

// LoadNorm loads a norm of the hidden size.
func (c Config) LoadNorm(p nn.Params) *nn.LayerNorm { return nn.LoadLayerNorm(p, c.Hidden, c.Epsilon) }

// LoadMLP loads a feed-forward from its two projections.
func (c Config) LoadMLP(up, down nn.Params) nn.Layer {
	mlp := &nn.MLP{Up: nn.LoadLinear(up, c.Hidden, c.Intermediate), Down: nn.LoadLinear(down, c.Intermediate, c.Hidden)}
	if c.Activation != quickGELU {
		mlp.Activation, _ = settings.Activation("", c.Activation) // Check has accepted it.
		return mlp
	}
	return nn.Func(func(x *tensor.Tensor) *tensor.Tensor {
		const slope = 1.702 // x·σ(slope·x) is SiLU(slope·x)/slope.
		h := mlp.Up.Forward(x)
		h.ScaleAddInPlace(slope, 0)
		h.ActivateInPlace(tensor.SiLU)
		h.ScaleAddInPlace(1/slope, 0)
		return mlp.Down.Forward(h)
	})
}

// Forward maps [tokens, hidden] to the same shape.
func (b *Block) Forward(x *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	return b.feedForward(join(x, b.Attention.Forward(b.AttentionNorm.Forward(x), step), b.AttentionScale))
}

func (b *Block) feedForward(x *tensor.Tensor) *tensor.Tensor {
	return join(x, b.MLP.Forward(b.MLPNorm.Forward(x)), b.MLPScale)
}

// join adds a shortcut to a branch's result, in the memory of that.
func join(shortcut, branch, scale *tensor.Tensor) *tensor.Tensor {
	if scale != nil {
		branch.MulInPlace(scale)
	}
	branch.AddInPlace(shortcut)
	return branch
}

// Blocks is a stack of blocks.
type Blocks []*Block

// Forward maps a step's tokens, [tokens, hidden], to the same shape.
func (s Blocks) Forward(x *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	return tensor.Chain(x, s, func(b *Block, x *tensor.Tensor) *tensor.Tensor { return b.Forward(x, step) })
}

// All maps sequences of one length, [batch, tokens, hidden], to the same shape.
func (s Blocks) All(x *tensor.Tensor) *tensor.Tensor {
	step := nn.NewStep(x, slices.Repeat([]nn.Sequence{{Tokens: x.Dim(1)}}, x.Dim(0))...)
	return s.Forward(x.Flatten(0, 1), step).Reshape(x.Shape()...)
}

// First is [Blocks.All] for each sequence's first token, [batch, hidden]. The last block computes no other.
func (s Blocks) First(x *tensor.Tensor) *tensor.Tensor {
	x, last := s[:len(s)-1].All(x), s[len(s)-1]
	normed := last.AttentionNorm.Forward(x)
	attended := Attend(last.Attention, normed.Narrow(1, 0, 1), normed, normed).Select(1, 0)
	return last.feedForward(join(x.Select(1, 0), attended, last.AttentionScale))
}

// Attend uses a layer's projections for queries, keys and values from three sources, each [batch, tokens, hidden].
func Attend(a *nn.SelfAttention, queries, keys, values *tensor.Tensor) *tensor.Tensor {
	heads := func(projection *nn.Linear, x *tensor.Tensor) *tensor.Tensor {
		return projection.Forward(x).Reshape(x.Dim(0), x.Dim(1), -1, a.HeadDim).Transpose(1, 2)
	}
	x := tensor.Attention(heads(a.Query, queries), heads(a.Key, keys), heads(a.Value, values), tensor.AttentionOptions{})
	return a.Output.Forward(x.Transpose(1, 2).Flatten(2, 3))
}
