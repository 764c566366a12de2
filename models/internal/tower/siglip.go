package tower

import (
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// LoadEncoder loads the blocks in "layers", under the names of CLIP and SigLIP.
func (c Config) LoadEncoder(p nn.Params) (blocks Blocks) {
	names := Names{
		AttentionNorm: "layer_norm1", MLPNorm: "layer_norm2",
		Query: "self_attn.q_proj", Key: "self_attn.k_proj", Value: "self_attn.v_proj", Output: "self_attn.out_proj",
	}
	for i := range c.Layers {
		layer := p.Sub("layers").Index(i)
		blocks = append(blocks, c.LoadBlock(layer, names, c.LoadMLP(layer.Sub("mlp.fc1"), layer.Sub("mlp.fc2"))))
	}
	return blocks
}

// SigLIPDefaults returns what the keys of SigLIP's vision_config are when they are absent.
func SigLIPDefaults() VisionConfig {
	return VisionConfig{
		Config: Config{
			Hidden: 768, Intermediate: 3072, Layers: 12, Heads: 12, Epsilon: 1e-6, Activation: "gelu_pytorch_tanh",
		},
		ImageSize: 224, PatchSize: 16, Channels: 3,
	}
}

// SigLIP is SigLIP's vision tower, without the head that pools it.
type SigLIP struct {
	Patches *Patches
	Blocks  Blocks
	Norm    *nn.LayerNorm
}

// LoadSigLIP loads "embeddings", "encoder" and "post_layernorm", which may lie under "vision_model".
func LoadSigLIP(p nn.Params, c VisionConfig) *SigLIP {
	if p.Has("vision_model") {
		p = p.Sub("vision_model")
	}
	positions := p.Get("embeddings.position_embedding.weight", c.Side()*c.Side(), c.Hidden)
	return &SigLIP{
		Patches: c.LoadPatches(p.Sub("embeddings.patch_embedding"), positions, nil),
		Blocks:  c.LoadEncoder(p.Sub("encoder")),
		Norm:    c.LoadNorm(p.Sub("post_layernorm")),
	}
}

// Forward maps pixels, [batch, 3, height, width], to a vector for each patch, row by row: [batch, patches, hidden].
func (t *SigLIP) Forward(pixels *tensor.Tensor) *tensor.Tensor {
	return tensor.Scoped(pixels, func(pixels *tensor.Tensor) *tensor.Tensor {
		return t.Norm.Forward(t.Blocks.All(t.Patches.Forward(pixels)))
	})
}
