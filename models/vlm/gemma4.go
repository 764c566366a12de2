package vlm

import (
	"cmp"
	"math"

	"github.com/wick/wick/models/internal/settings"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// gemma4 runs Gemma's own blocks over the patches, with positions that are both learned and rotary, and averages each
// square of patches into a token.
type gemma4 struct {
	gemma4Processor
	config gemma4Config
}

type gemma4Config struct {
	Hidden       int     `json:"hidden_size"`
	Intermediate int     `json:"intermediate_size"`
	Layers       int     `json:"num_hidden_layers"`
	Heads        int     `json:"num_attention_heads"`
	KVHeads      int     `json:"num_key_value_heads"`
	HeadDim      int     `json:"head_dim"`
	Activation   string  `json:"hidden_activation"`
	Epsilon      float64 `json:"rms_norm_eps"`
	RoPE         axial   `json:"rope_parameters"`

	PatchSize   int  `json:"patch_size"`
	Pooled      int  `json:"pooling_kernel_size"`
	Positions   int  `json:"position_embedding_size"`
	Clipped     bool `json:"use_clipped_linears"`
	Standardize bool `json:"standardize"`

	activation tensor.Activation
}

func newGemma4() family {
	return &gemma4{config: gemma4Config{
		Hidden: 768, Intermediate: 3072, Layers: 16, Heads: 12, KVHeads: 12, HeadDim: 64, Activation: "gelu_pytorch_tanh",
		Epsilon: 1e-6, RoPE: axial{Theta: 100}, PatchSize: 16, Pooled: 3, Positions: 10240,
	}}
}

func (f *gemma4) readConfig(configJSON []byte) (err error) {
	c := &f.config
	if err := readVisionConfig(configJSON, c); err != nil {
		return err
	}
	c.activation, err = settings.Activation("hidden_activation", c.Activation)
	return cmp.Or(err,
		settings.Size("hidden_size", c.Hidden, settings.MaxWidth),
		settings.Size("intermediate_size", c.Intermediate, settings.MaxWidth),
		settings.Size("num_hidden_layers", c.Layers, settings.MaxLayers),
		settings.Size("num_attention_heads", c.Heads, settings.MaxHeads),
		settings.Size("num_key_value_heads", c.KVHeads, c.Heads),
		settings.Multiple("num_attention_heads", c.Heads, "num_key_value_heads", c.KVHeads),
		settings.Size("head_dim", c.HeadDim, settings.MaxHeads),
		settings.Size("position_embedding_size", c.Positions, settings.MaxWidth),
		settings.Positive("rms_norm_eps", c.Epsilon),
		c.RoPE.check(c.HeadDim), checkGemma4Patches(c.PatchSize, c.Pooled),
	)
}

func (f *gemma4) readProcessor(processorJSON []byte) error {
	return f.read(processorJSON, f.config.PatchSize, f.config.Pooled, f.config.Positions/f.config.Pooled)
}

func (f *gemma4) load(p nn.Params, width int) nn.Func {
	c, body := f.config, p.Sub("vision_tower")
	patches := nn.LoadLinear(body.Sub("patch_embedder.input_proj"), c.PatchSize*c.PatchSize*3, c.Hidden)
	table := body.Get("patch_embedder.position_embedding_table", 2, c.Positions, c.Hidden)
	rope := c.RoPE.build(c.HeadDim, columnAxis, rowAxis)
	blocks := make([]gemma4Block, c.Layers)
	for i := range blocks {
		blocks[i] = c.loadBlock(body.Sub("encoder.layers").Index(i), rope)
	}
	var bias, scale *tensor.Tensor
	if c.Standardize {
		bias, scale = body.Get("std_bias", c.Hidden).To(tensor.F32), body.Get("std_scale", c.Hidden).To(tensor.F32)
	}
	projector := loadGemma4Projector(p, c.Hidden, width, c.Epsilon)

	return func(pixels *tensor.Tensor) *tensor.Tensor {
		rows, columns := pixels.Dim(2)/c.PatchSize, pixels.Dim(3)/c.PatchSize
		x := patches.Forward(patchesOf(pixels, c.PatchSize).AddScalar(-0.5).MulScalar(2))
		x = addGridPositions(x, table.Select(0, 1).Narrow(0, 0, rows), table.Select(0, 0).Narrow(0, 0, columns))
		step := gridStep(x, rows, columns)
		x = tensor.Chain(x, blocks, func(b gemma4Block, x *tensor.Tensor) *tensor.Tensor { return b(x, step) })
		if x = pool(x.Reshape(rows, columns, -1), c.Pooled).MulScalar(math.Sqrt(float64(c.Hidden))); c.Standardize {
			x = x.Sub(bias).Mul(scale)
		}
		return projector.Forward(x)
	}
}

func loadGemma4Projector(p nn.Params, in, out int, epsilon float64) nn.Layer {
	if p = p.Sub("embed_vision"); p.Has("multimodal_embedder") {
		p = p.Sub("multimodal_embedder")
	}
	return nn.Sequential{&nn.RMSNorm{Eps: epsilon}, nn.LoadLinear(p.Sub("embedding_projection"), in, out)}
}

// A gemma4Block maps [patches, hidden] to the same shape.
type gemma4Block func(x *tensor.Tensor, step *nn.Step) *tensor.Tensor

func (c gemma4Config) loadBlock(p nn.Params, rope *nn.RoPE) gemma4Block {
	norm := func(name string) *nn.RMSNorm { return nn.LoadRMSNorm(p.Sub(name), c.Hidden, c.Epsilon) }
	beforeAttention, afterAttention := norm("input_layernorm"), norm("post_attention_layernorm")
	beforeMLP, afterMLP := norm("pre_feedforward_layernorm"), norm("post_feedforward_layernorm")
	attend := c.loadAttention(p.Sub("self_attn"), rope)
	gate := c.loadClipped(p.Sub("mlp.gate_proj"), c.Hidden, c.Intermediate)
	up := c.loadClipped(p.Sub("mlp.up_proj"), c.Hidden, c.Intermediate)
	down := c.loadClipped(p.Sub("mlp.down_proj"), c.Intermediate, c.Hidden)
	return func(x *tensor.Tensor, step *nn.Step) *tensor.Tensor {
		x = x.Add(afterAttention.Forward(attend(beforeAttention.Forward(x), step)))
		normed := beforeMLP.Forward(x)
		gated := gate.Forward(normed)
		gated.ActivateInPlace(c.activation)
		gated.MulInPlace(up.Forward(normed))
		return x.Add(afterMLP.Forward(down.Forward(gated)))
	}
}

func (c gemma4Config) loadAttention(p nn.Params, rope *nn.RoPE) gemma4Block {
	heads := func(name string, count int, norm nn.Layer) nn.Func {
		projection := c.loadClipped(p.Sub(name), c.Hidden, count*c.HeadDim)
		return func(x *tensor.Tensor) *tensor.Tensor {
			return norm.Forward(projection.Forward(x).Reshape(-1, count, c.HeadDim))
		}
	}
	// Each axis has half of a head, and pairs that half's own halves. Swapping the middle quarters of both the queries
	// and the keys gives the usual pairs, and changes no score.
	turn := func(x *tensor.Tensor, step *nn.Step) *tensor.Tensor {
		return rope.Forward(x.Reshape(x.Dim(0), x.Dim(1), 2, 2, -1).Transpose(2, 3).Reshape(x.Shape()...), step)
	}
	query := heads("q_proj", c.Heads, nn.LoadRMSNorm(p.Sub("q_norm"), c.HeadDim, c.Epsilon))
	key := heads("k_proj", c.KVHeads, nn.LoadRMSNorm(p.Sub("k_norm"), c.HeadDim, c.Epsilon))
	value := heads("v_proj", c.KVHeads, &nn.RMSNorm{Eps: c.Epsilon})
	output := c.loadClipped(p.Sub("o_proj"), c.Heads*c.HeadDim, c.Hidden)
	return func(x *tensor.Tensor, step *nn.Step) *tensor.Tensor {
		q, k := turn(query(x), step), turn(key(x), step)
		attended := tensor.RaggedAttention(q, k, value(x), tensor.KVAttentionOptions{Scale: 1}, x.Dim(0))
		return output.Forward(attended.Flatten(1, 2))
	}
}

// loadClipped loads a projection that, in the small models, bounds its input and its output.
func (c gemma4Config) loadClipped(p nn.Params, in, out int) nn.Layer {
	linear := nn.LoadLinear(p.Sub("linear"), in, out)
	if !c.Clipped {
		return linear
	}
	clip := func(side string) nn.Func {
		low, high := tensor.ToSlice[float64](p.Get(side + "_min"))[0], tensor.ToSlice[float64](p.Get(side + "_max"))[0]
		return func(x *tensor.Tensor) *tensor.Tensor { return x.Clamp(low, high) }
	}
	return nn.Sequential{clip("input"), linear, clip("output")}
}
