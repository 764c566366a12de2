package llama

import (
	"cmp"
	"slices"

	"github.com/wick/wick/models/internal/decoder"
	"github.com/wick/wick/models/internal/settings"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

func init() { register("lfm2", newLFM2) }

const convLayer = "conv"

// lfm2 mixes tokens with a gated short convolution in most layers, and with Qwen3's attention in the others.
type lfm2 struct {
	llama
	NormEpsilon     float64 `json:"norm_eps"`
	AttentionLayers []int   `json:"full_attn_idxs"`
	Kernel          int     `json:"conv_L_cache"`
	ConvBias        bool    `json:"conv_bias"`

	AdjustWidth   bool     `json:"block_auto_adjust_ff_dim"`
	WidthFactor   *float64 `json:"block_ffn_dim_multiplier"`
	WidthMultiple int      `json:"block_multiple_of"`

	// These rule over intermediate_size and tie_word_embeddings.
	OlderIntermediate *int  `json:"block_ff_dim"`
	OlderTied         *bool `json:"tie_embedding"`
}

func newLFM2() *lfm2 {
	f := &lfm2{llama: *newLlama(), NormEpsilon: 1e-5, Kernel: 3, AdjustWidth: true, WidthFactor: new(1.0), WidthMultiple: 256}
	f.Vocab, f.Hidden, f.Intermediate, f.KVHeads, f.Context, f.Theta, f.Tied = 65536, 2560, 12288, new(8), 128000, 1e6, true
	f.obeys = []string{convLayer}
	return f
}

func (f *lfm2) prepare() error {
	f.Epsilon, f.Tied = f.NormEpsilon, *cmp.Or(f.OlderTied, &f.Tied)
	f.Intermediate = f.feedForwardWidth()
	return cmp.Or(
		settings.Positive("norm_eps", f.Epsilon),
		settings.Size("conv_L_cache", f.Kernel, maxKernel),
		settings.Size("block_multiple_of", f.WidthMultiple, settings.MaxWidth),
		settings.Size("the width that block_ff_dim and block_ffn_dim_multiplier give", f.Intermediate, settings.MaxWidth),
		f.interleave(convLayer, func(layer int) bool {
			return f.AttentionLayers == nil || slices.Contains(f.AttentionLayers, layer)
		}),
	)
}

// feedForwardWidth may take the stated width as that of two matrices, and share their parameters among three.
func (f *lfm2) feedForwardWidth() int {
	width := *cmp.Or(f.OlderIntermediate, &f.Intermediate)
	if !f.AdjustWidth {
		return width
	}
	if width = 2 * width / 3; f.WidthFactor == nil {
		return width
	}
	unit := max(f.WidthMultiple, 1)
	return (int(*f.WidthFactor*float64(width)) + unit - 1) / unit * unit
}

func (f *lfm2) loadEnds(body, head nn.Params) (m decoder.Model) {
	m.Embedding, m.Head = nn.LoadEmbeddingAndHead(body.Sub("embed_tokens"), head, f.Vocab, f.Hidden, f.Tied)
	m.Norm = nn.LoadRMSNorm(body.Sub("embedding_norm"), f.Hidden, f.Epsilon)
	return m
}

func (f *lfm2) loadBlock(p nn.Params, l layer) *decoder.Block {
	mlp := &nn.GatedMLP{
		Gate:       nn.LoadLinear(p.Sub("feed_forward.w1"), f.Hidden, f.Intermediate),
		Up:         nn.LoadLinear(p.Sub("feed_forward.w3"), f.Hidden, f.Intermediate),
		Down:       nn.LoadLinear(p.Sub("feed_forward.w2"), f.Intermediate, f.Hidden),
		Activation: tensor.SiLU,
	}
	dropBiases(mlp.Gate, mlp.Up, mlp.Down)
	block := &decoder.Block{
		BeforeMixer:       nn.LoadRMSNorm(p.Sub("operator_norm"), f.Hidden, f.Epsilon),
		BeforeFeedForward: nn.LoadRMSNorm(p.Sub("ffn_norm"), f.Hidden, f.Epsilon),
		FeedForward:       mlp,
	}
	if l.kind == convLayer {
		block.Mixer = f.loadGatedConv(p.Sub("conv"))
	} else {
		block.Mixer = f.loadAttention(p.Sub("self_attn"), l)
	}
	return block
}

func (f *lfm2) loadAttention(p nn.Params, l layer) *nn.SelfAttention {
	headDim := *f.HeadDim
	queries, keys := f.Heads*headDim, *f.KVHeads*headDim
	attention := &nn.SelfAttention{
		Query:     nn.LoadLinear(p.Sub("q_proj"), f.Hidden, queries),
		Key:       nn.LoadLinear(p.Sub("k_proj"), f.Hidden, keys),
		Value:     nn.LoadLinear(p.Sub("v_proj"), f.Hidden, keys),
		Output:    nn.LoadLinear(p.Sub("out_proj"), queries, f.Hidden),
		QueryNorm: nn.LoadRMSNorm(p.Sub("q_layernorm"), headDim, f.Epsilon),
		KeyNorm:   nn.LoadRMSNorm(p.Sub("k_layernorm"), headDim, f.Epsilon),
		HeadDim:   headDim,
		Causal:    true,
		RoPE:      l.rope,
	}
	dropBiases(attention.Query, attention.Key, attention.Value, attention.Output)
	return attention
}

// gatedConv computes output(after(x) * conv(before(x) * input(x))).
type gatedConv struct {
	projections []tensor.Projection // before, after and input
	conv        *nn.CausalConv1d
	output      *nn.Linear
}

func (f *lfm2) loadGatedConv(p nn.Params) *gatedConv {
	fused := nn.LoadLinear(p.Sub("in_proj"), f.Hidden, 3*f.Hidden)
	c := &gatedConv{
		conv:   nn.LoadShortConv(p.Sub("conv"), f.Hidden, f.Kernel, tensor.Identity),
		output: nn.LoadLinear(p.Sub("out_proj"), f.Hidden, f.Hidden),
	}
	if !f.ConvBias {
		fused.Bias, c.conv.Conv.Bias, c.output.Bias = nil, nil, nil
	}
	for _, part := range fused.Split(f.Hidden, f.Hidden, f.Hidden) {
		c.projections = append(c.projections, tensor.Projection(*part))
	}
	return c
}

func (c *gatedConv) Forward(x *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	projected := tensor.Linears(x, tensor.Identity, c.projections...)
	before, after, input := projected[0], projected[1], projected[2] // each [tokens, hidden]
	return c.output.Forward(after.Mul(c.conv.Step(before.Mul(input), step)))
}
