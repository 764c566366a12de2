package vlm

import (
	"cmp"
	"image"
	"math"

	"github.com/wick/wick/models/internal/settings"
	"github.com/wick/wick/models/internal/tower"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
	"github.com/wick/wick/vision"
)

// gemma3 squeezes a picture into SigLIP's square, and averages the patches down to a fixed number of tokens.
// A checkpoint's do_pan_and_scan has no effect, as in transformers' processor.
type gemma3 struct {
	vision.Settings
	config struct {
		Vision tower.VisionConfig `json:"vision_config"`
		Tokens int                `json:"mm_tokens_per_image"`
	}
}

func newGemma3() family { return new(gemma3) }

func (*gemma3) style() Style {
	return Style{Marker: "<start_of_image>", Placeholder: "<image_soft_token>", Bidirectional: true}
}

// side returns the number of tokens along a side.
func (f *gemma3) side() int { return int(math.Sqrt(float64(f.config.Tokens))) }

func (f *gemma3) readConfig(configJSON []byte) error {
	c := &f.config
	c.Vision, c.Tokens = tower.SigLIPDefaults(), 256
	if err := cmp.Or(settings.Decode(configJSON, c), c.Vision.Check()); err != nil {
		return err
	}
	return cmp.Or(
		settings.Size("mm_tokens_per_image", c.Tokens, c.Vision.Side()*c.Vision.Side()),
		settings.Refuse("an mm_tokens_per_image that is no square", f.side()*f.side() != c.Tokens),
		settings.Multiple("image_size / patch_size", c.Vision.Side(), "the root of mm_tokens_per_image", f.side()),
	)
}

func (f *gemma3) readProcessor(processorJSON []byte) (err error) {
	var p struct {
		Size struct {
			Height int `json:"height"`
			Width  int `json:"width"`
		} `json:"size"`
	}
	p.Size.Height, p.Size.Width = 224, 224
	edge := f.config.Vision.ImageSize
	f.Settings, err = readScaling(processorJSON, centred, vision.Bilinear, &p)
	return cmp.Or(err, agree("height", p.Size.Height, edge), agree("width", p.Size.Width, edge))
}

func (f *gemma3) layout(image.Point) (Layout, error) {
	return Layout{[]Span{{"\n\n<start_of_image>", f.side(), f.side()}}, "<end_of_image>\n\n"}, nil
}

func (f *gemma3) cut(picture *image.RGBA) []*image.RGBA {
	edge := f.config.Vision.ImageSize
	return []*image.RGBA{vision.Resize(picture, edge, edge, f.Filter)}
}

func (f *gemma3) load(p nn.Params, width int) nn.Func {
	c, projector := f.config.Vision, p.Sub("multi_modal_projector")
	siglip := tower.LoadSigLIP(p.Sub("vision_tower"), c)
	norm := nn.LoadRMSNorm(projector.Sub("mm_soft_emb_norm"), c.Hidden, c.Epsilon)
	norm.Weight = norm.Weight.AddScalar(1)
	projection := projector.Get("mm_input_projection_weight", c.Hidden, width).To(tensor.F32)
	return func(pixels *tensor.Tensor) *tensor.Tensor {
		grid := siglip.Forward(pixels).Reshape(c.Side(), c.Side(), -1)
		return norm.Forward(pool(grid, c.Side()/f.side())).MatMul(projection)
	}
}
