package vlm

import (
	"cmp"

	"github.com/wick/wick/models/internal/settings"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// gemma4Unified has no tower: it projects the pixels of each token, and leaves the rest to the text half.
type gemma4Unified struct {
	gemma4Processor
	config struct {
		PatchSize int     `json:"patch_size"`
		Pooled    int     `json:"pooling_kernel_size"`
		Hidden    int     `json:"mm_embed_dim"`
		Positions int     `json:"mm_posemb_size"`
		Epsilon   float64 `json:"rms_norm_eps"`
	}
}

func newGemma4Unified() family { return new(gemma4Unified) }

func (f *gemma4Unified) readConfig(configJSON []byte) error {
	c := &f.config
	c.PatchSize, c.Pooled, c.Hidden, c.Positions, c.Epsilon = 16, 3, 3840, 1120, 1e-6
	if err := readVisionConfig(configJSON, c); err != nil {
		return err
	}
	return cmp.Or(
		settings.Size("mm_embed_dim", c.Hidden, settings.MaxWidth),
		settings.Size("mm_posemb_size", c.Positions, settings.MaxWidth),
		settings.Positive("rms_norm_eps", c.Epsilon),
		checkGemma4Patches(c.PatchSize, c.Pooled),
	)
}

func (f *gemma4Unified) readProcessor(processorJSON []byte) error {
	return f.read(processorJSON, f.config.PatchSize, f.config.Pooled, f.config.Positions)
}

func (f *gemma4Unified) load(p nn.Params, width int) nn.Func {
	const epsilon = 1e-5 // PyTorch's default
	c, body := f.config, p.Sub("embed_vision")
	if p.Has("vision_embedder") { // as published
		body = p.Sub("vision_embedder")
	}
	edge := c.PatchSize * c.Pooled
	patches := nn.Sequential{
		nn.LoadLayerNorm(body.Sub("patch_ln1"), edge*edge*3, epsilon),
		nn.LoadLinear(body.Sub("patch_dense"), edge*edge*3, c.Hidden),
		nn.LoadLayerNorm(body.Sub("patch_ln2"), c.Hidden, epsilon),
	}
	table := body.Get("pos_embedding", c.Positions, 2, c.Hidden)
	norm := nn.LoadLayerNorm(body.Sub("pos_norm"), c.Hidden, epsilon)
	projector := loadGemma4Projector(p, c.Hidden, width, c.Epsilon)
	return func(pixels *tensor.Tensor) *tensor.Tensor {
		rows, columns := pixels.Dim(2)/edge, pixels.Dim(3)/edge
		x := patches.Forward(patchesOf(pixels, edge))
		x = addGridPositions(x, table.Select(1, 1).Narrow(0, 0, rows), table.Select(1, 0).Narrow(0, 0, columns))
		return projector.Forward(norm.Forward(x))
	}
}
