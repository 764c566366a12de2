package vlm

import (
	"cmp"
	"image"
	"math"

	"github.com/wick/wick/models/internal/settings"
	"github.com/wick/wick/vision"
)

// gemma4Processor scales a picture, in its own shape, to the most whole tokens that a budget allows.
type gemma4Processor struct {
	vision.Settings `json:"-"`

	PatchSize int `json:"patch_size"`
	Pooled    int `json:"pooling_kernel_size"` // the patches along a token's side
	Budget    int `json:"max_soft_tokens"`
}

func (*gemma4Processor) style() Style {
	return Style{Marker: "<|image|>", Placeholder: "<|image|>", Bidirectional: true}
}

// read checks the processor against the model, whose table of positions has room for so many tokens along a side.
func (p *gemma4Processor) read(processorJSON []byte, patchSize, pooled, longest int) (err error) {
	p.PatchSize, p.Pooled, p.Budget = 16, 3, 280
	fractions := vision.Settings{Scale: 1. / 255, Std: [3]float64{1, 1, 1}}
	p.Settings, err = readScaling(processorJSON, fractions, vision.Bicubic, p)
	var steps struct {
		Normalize bool `json:"do_normalize"` // unlike others, it does not unless told to
	}
	if err = cmp.Or(err, settings.Decode(processorJSON, &steps)); !steps.Normalize {
		p.Mean, p.Std = fractions.Mean, fractions.Std
	}
	return cmp.Or(err, agree("patch_size", p.PatchSize, patchSize), agree("pooling_kernel_size", p.Pooled, pooled),
		settings.Size("max_soft_tokens", p.Budget, min(longest, 1120)),
	)
}

func checkGemma4Patches(patchSize, pooled int) error {
	return cmp.Or(settings.Size("patch_size", patchSize, 32), settings.Size("pooling_kernel_size", pooled, 8))
}

// tokens returns the columns and rows of tokens that a picture becomes. It rounds as transformers does.
func (p *gemma4Processor) tokens(size image.Point) image.Point {
	edge := float64(p.Pooled * p.PatchSize)
	factor := math.Sqrt(float64(p.Budget) * edge * edge / float64(size.X*size.Y))
	grid := image.Pt(int(factor*float64(size.X)/edge), int(factor*float64(size.Y)/edge))
	if grid.X == 0 || grid.Y == 0 {
		return oriented(size, min(max(size.X, size.Y)/min(size.X, size.Y), p.Budget), 1)
	}
	return grid
}

func (p *gemma4Processor) layout(size image.Point) (Layout, error) {
	grid := p.tokens(size)
	return Layout{[]Span{{"<|image>", grid.Y, grid.X}}, "<image|>"}, nil
}

func (p *gemma4Processor) cut(picture *image.RGBA) []*image.RGBA {
	size := p.tokens(picture.Rect.Size()).Mul(p.Pooled * p.PatchSize)
	return []*image.RGBA{vision.Resize(picture, size.X, size.Y, p.Filter)}
}
