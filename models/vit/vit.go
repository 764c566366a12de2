// Package vit implements ViT and DINOv2: transformers over the patches of a picture and a class token that sums it up.
//
// Package pipeline opens them by name. To run one yourself, read its config.json with [ParseConfig] and pass [Load]
// to nn.Load; for a classifier, use [ParseClassifierConfig] and [LoadClassifier].
package vit

import (
	"github.com/wick/wick/models"
	"github.com/wick/wick/models/internal/tower"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// Model is a models.ImageEncoder. It holds no state, so many goroutines can share it.
type Model struct {
	patches *tower.Patches
	blocks  tower.Blocks
	norm    *nn.LayerNorm
	pooler  *nn.Linear // nil in DINOv2, and in a ViT that was saved with another head
}

// Load builds a model from weights under transformers' names, with or without a head's prefix such as "vit.".
// Call it inside nn.Load, which reports those that are missing or misshapen.
func Load(p nn.Params, c *Config) *Model {
	f := &c.file
	if p.Has(f.ModelType) {
		p = p.Sub(f.ModelType)
	}
	embeddings := p.Sub("embeddings")
	positions := embeddings.Get("position_embeddings", 1, 1+f.Side()*f.Side(), f.Hidden).Select(0, 0)
	class := embeddings.Get("cls_token", 1, 1, f.Hidden).Reshape(f.Hidden)
	m := &Model{
		patches: f.LoadPatches(embeddings.Sub("patch_embeddings.projection"), positions, class),
		norm:    f.LoadNorm(p.Sub("layernorm")),
	}
	loadBlock := f.loadViTBlock
	if f.isDINO() {
		loadBlock = f.loadDINOBlock
	}
	for i := range f.Layers {
		m.blocks = append(m.blocks, loadBlock(p.Sub("encoder.layer").Index(i)))
	}
	if !f.isDINO() && p.Has("pooler") {
		m.pooler = nn.LoadLinear(p.Sub("pooler.dense"), f.Hidden, f.Pooled)
	}
	return m
}

func blockNames(attentionNorm, mlpNorm string) tower.Names {
	return tower.Names{
		AttentionNorm: attentionNorm, MLPNorm: mlpNorm, Output: "attention.output.dense",
		Query: "attention.attention.query", Key: "attention.attention.key", Value: "attention.attention.value",
	}
}

func (f *configFile) loadViTBlock(p nn.Params) *tower.Block {
	mlp := f.LoadMLP(p.Sub("intermediate.dense"), p.Sub("output.dense"))
	return f.LoadBlock(p, blockNames("layernorm_before", "layernorm_after"), mlp)
}

func (f *configFile) loadDINOBlock(p nn.Params) *tower.Block {
	b := f.LoadBlock(p, blockNames("norm1", "norm2"), f.loadDINOMLP(p.Sub("mlp")))
	b.AttentionScale = p.Get("layer_scale1.lambda1", f.Hidden).To(tensor.F32)
	b.MLPScale = p.Get("layer_scale2.lambda1", f.Hidden).To(tensor.F32)
	return b
}

func (f *configFile) loadDINOMLP(p nn.Params) nn.Layer {
	if !f.SwiGLU {
		return f.LoadMLP(p.Sub("fc1"), p.Sub("fc2"))
	}
	in := nn.LoadLinear(p.Sub("weights_in"), f.Hidden, 2*f.Intermediate).Split(f.Intermediate, f.Intermediate)
	out := nn.LoadLinear(p.Sub("weights_out"), f.Intermediate, f.Hidden)
	return &nn.GatedMLP{Gate: in[0], Up: in[1], Down: out, Activation: tensor.SiLU}
}

// Forward maps pixels, [batch, 3, height, width], to transformers' last_hidden_state, [batch, 1+patches, hidden].
func (m *Model) Forward(pixels *tensor.Tensor) *tensor.Tensor {
	return tensor.Scoped(pixels, func(pixels *tensor.Tensor) *tensor.Tensor {
		return m.norm.Forward(m.blocks.All(m.patches.Forward(pixels)))
	})
}

func (m *Model) classToken(pixels *tensor.Tensor) *tensor.Tensor {
	return tensor.Scoped(pixels, func(pixels *tensor.Tensor) *tensor.Tensor {
		return m.norm.Forward(m.blocks.First(m.patches.Forward(pixels)))
	})
}

// EmbedImages maps pixels to transformers' pooler_output: the class token, through the pooler if there is one.
func (m *Model) EmbedImages(pixels *tensor.Tensor) *tensor.Tensor {
	if m.pooler == nil {
		return m.classToken(pixels)
	}
	return m.pooler.Forward(m.classToken(pixels)).Tanh()
}

// LoadClassifier is [Load] for a classifier. ViT's takes the class token, and DINOv2's the mean of the patches too.
func LoadClassifier(p nn.Params, c *ClassifierConfig) models.ImageClassifier {
	body, f := Load(p, c.head.Body), &c.head.Body.file
	if !f.isDINO() {
		return c.head.Load(p.Sub("classifier"), body.classToken, f.Hidden)
	}
	return c.head.Load(p.Sub("classifier"), func(pixels *tensor.Tensor) *tensor.Tensor {
		x := body.Forward(pixels)
		return tensor.Cat(1, x.Select(1, 0), x.Narrow(1, 1, x.Dim(1)-1).Mean(1))
	}, 2*f.Hidden)
}
