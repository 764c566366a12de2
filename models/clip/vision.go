package clip

import (
	"github.com/wick/wick/models/internal/tower"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

func visionWeights(p nn.Params) nn.Params {
	if p.Has("vision_model") {
		return p.Sub("vision_model")
	}
	return p
}

// loadVision returns the layers that map pixels to a picture's vector.
func (c *Config) loadVision(p nn.Params) nn.Sequential {
	weights := visionWeights(p)
	if c.isSigLIP {
		return nn.Sequential{tower.LoadSigLIP(weights, c.vision), c.loadAttentionPool(weights.Sub("head"))}
	}
	embed, blocks := c.loadCLIPTower(weights)
	layers := append(embed, nn.Func(blocks.First), c.vision.LoadNorm(weights.Sub("post_layernorm")))
	if c.text != nil || p.Has("visual_projection") {
		layers = append(layers, nn.LoadLinear(p.Sub("visual_projection"), c.vision.Hidden, c.projected))
	}
	return layers
}

// loadPatchFeatures returns the function that maps pixels to [batch, patches, hidden].
func (c *Config) loadPatchFeatures(p nn.Params) nn.Func {
	if c.isSigLIP {
		return tower.LoadSigLIP(p, c.vision).Forward
	}
	embed, blocks := c.loadCLIPTower(visionWeights(p))
	return func(pixels *tensor.Tensor) *tensor.Tensor {
		x := blocks.All(embed.Forward(pixels))
		return x.Narrow(1, 1, x.Dim(1)-1)
	}
}

func (c *Config) loadCLIPTower(p nn.Params) (embed nn.Sequential, blocks tower.Blocks) {
	v, embeddings := c.vision, p.Sub("embeddings")
	positions := embeddings.Get("position_embedding.weight", 1+v.Side()*v.Side(), v.Hidden)
	patches := v.LoadPatches(embeddings.Sub("patch_embedding"), positions, embeddings.Get("class_embedding", v.Hidden))
	return nn.Sequential{patches, v.LoadNorm(p.Sub("pre_layrnorm"))}, v.LoadEncoder(p.Sub("encoder"))
}

// loadAttentionPool loads SigLIP's head, in which one learned query attends to the patches.
func (c *Config) loadAttentionPool(p nn.Params) nn.Func {
	hidden := c.vision.Hidden
	fused := nn.Linear{
		Weight: p.Get("attention.in_proj_weight", 3*hidden, hidden), Bias: p.Get("attention.in_proj_bias", 3*hidden),
	}
	qkv := fused.Split(hidden, hidden, hidden)
	attention := &nn.SelfAttention{
		Query: qkv[0], Key: qkv[1], Value: qkv[2], Output: nn.LoadLinear(p.Sub("attention.out_proj"), hidden, hidden),
		HeadDim: hidden / c.vision.Heads,
	}
	probe := p.Get("probe", 1, 1, hidden).To(tensor.F32)
	norm, mlp := c.vision.LoadNorm(p.Sub("layernorm")), c.vision.LoadMLP(p.Sub("mlp.fc1"), p.Sub("mlp.fc2"))
	return func(patches *tensor.Tensor) *tensor.Tensor {
		x := tower.Attend(attention, probe, patches, patches).Select(1, 0)
		return x.Add(mlp.Forward(norm.Forward(x)))
	}
}
