package llama

import (
	"cmp"

	"github.com/wick/wick/models/internal/decoder"
	"github.com/wick/wick/models/internal/settings"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

func init() { register("granite", newGranite) }

// granite is Llama with constant factors on the embeddings, the attention scores, each branch and the logits.
type granite struct {
	llama
	EmbeddingScale float64 `json:"embedding_multiplier"`
	AttentionScale float64 `json:"attention_multiplier"` // in place of 1/√head_dim
	BranchScale    float64 `json:"residual_multiplier"`
	LogitDivisor   float64 `json:"logits_scaling"`
}

func newGranite() *granite {
	return &granite{llama: *newLlama(), EmbeddingScale: 1, AttentionScale: 1, BranchScale: 1, LogitDivisor: 1}
}

func (f *granite) prepare() error {
	return cmp.Or(
		f.llama.prepare(),
		settings.Positive("embedding_multiplier", f.EmbeddingScale),
		settings.Positive("attention_multiplier", f.AttentionScale),
		settings.Positive("residual_multiplier", f.BranchScale),
		settings.Positive("logits_scaling", f.LogitDivisor),
	)
}

func (f *granite) loadEnds(body, head nn.Params) decoder.Model {
	m := f.llama.loadEnds(body, head)
	m.BeforeBlocks = func(x *tensor.Tensor, _ *nn.Step) *tensor.Tensor { return x.MulScalar(f.EmbeddingScale) }
	m.AfterHead = decoder.Scale(1 / f.LogitDivisor)
	return m
}

func (f *granite) loadBlock(p nn.Params, l layer) *decoder.Block {
	return f.scaledBlock(p, l, f.loadMLP(p.Sub("mlp")))
}

func (f *granite) scaledBlock(p nn.Params, l layer, feedForward nn.Layer) *decoder.Block {
	attention := f.loadAttention(p.Sub("self_attn"), l)
	attention.Scale = f.AttentionScale
	block := f.preNormBlock(p, attention, feedForward)
	block.AfterMixer, block.AfterFeedForward = decoder.Scale(f.BranchScale), decoder.Scale(f.BranchScale)
	return block
}
