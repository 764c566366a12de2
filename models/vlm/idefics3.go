package vlm

import (
	"cmp"
	"fmt"
	"image"

	"github.com/wick/wick/models/internal/settings"
	"github.com/wick/wick/models/internal/tower"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
	"github.com/wick/wick/vision"
)

// idefics3, which is also SmolVLM, enlarges a picture, and shows SigLIP each tile of it and then the whole. Each square
// of patches becomes one token.
type idefics3 struct {
	vision.Settings
	config struct {
		Vision tower.VisionConfig `json:"vision_config"`
		Merge  int                `json:"scale_factor"`
	}
	processor struct {
		Size struct {
			Longest int `json:"longest_edge"`
			Height  int `json:"height"`
			Width   int `json:"width"`
		} `json:"size"`
		Tile struct {
			Edge int `json:"longest_edge"`
		} `json:"max_image_size"`
		Split bool `json:"do_image_splitting"`
	}
}

func newIdefics3() family { return new(idefics3) }

func (*idefics3) style() Style { return Style{Marker: "<image>", Placeholder: "<image>"} }

func (f *idefics3) readConfig(configJSON []byte) error {
	c := &f.config
	c.Vision, c.Merge = tower.SigLIPDefaults(), 2
	c.Vision.Hidden, c.Vision.Heads, c.Vision.PatchSize = 1152, 16, 32
	if err := cmp.Or(settings.Decode(configJSON, c), c.Vision.Check()); err != nil {
		return err
	}
	return cmp.Or(
		settings.Size("scale_factor", c.Merge, c.Vision.Side()),
		settings.Multiple("image_size / patch_size", c.Vision.Side(), "scale_factor", c.Merge),
	)
}

func (f *idefics3) readProcessor(processorJSON []byte) (err error) {
	p := &f.processor
	p.Tile.Edge, p.Split = 364, true
	if f.Settings, err = readScaling(processorJSON, centred, vision.Lanczos, p); err != nil {
		return err
	}
	longest := min(4096, 64*f.config.Vision.ImageSize)
	if size := &p.Size; size.Longest == 0 && (size.Height != 0 || size.Width != 0) {
		err = cmp.Or(settings.Size("height", size.Height, longest), settings.Size("width", size.Width, longest))
	} else {
		size.Longest = cmp.Or(size.Longest, 4*364)
		err = settings.Size("longest_edge", size.Longest, longest)
	}
	return cmp.Or(err, agree("max_image_size", p.Tile.Edge, f.config.Vision.ImageSize))
}

// enlarged returns the size that a picture is given first. Like the next, it rounds as transformers does.
func (f *idefics3) enlarged(from image.Point) image.Point {
	longest := f.processor.Size.Longest
	if longest == 0 {
		return image.Pt(f.processor.Size.Width, f.processor.Size.Height)
	}
	short := shortEdge(from, longest)
	return oriented(from, longest, max(short+short%2, 1))
}

// tiles returns the columns and rows of tiles that an enlarged picture is stretched to fill.
func (f *idefics3) tiles(enlarged image.Point) image.Point {
	if !f.processor.Split {
		return image.Pt(1, 1)
	}
	edge := f.processor.Tile.Edge
	count := func(pixels int) int { return max((pixels+edge-1)/edge, 1) }
	long := count(max(enlarged.X, enlarged.Y))
	return oriented(enlarged, long, count(shortEdge(enlarged, long*edge)))
}

// shortEdge returns the short edge that keeps a picture's shape, given the long one.
func shortEdge(like image.Point, long int) int {
	aspect := float64(like.X) / float64(like.Y)
	if like.X >= like.Y {
		return int(float64(long) / aspect)
	}
	return int(float64(long) * aspect)
}

func oriented(like image.Point, long, short int) image.Point {
	if like.X >= like.Y {
		return image.Pt(long, short)
	}
	return image.Pt(short, long)
}

func (f *idefics3) layout(size image.Point) (l Layout, err error) {
	const fence = "<fake_token_around_image>"
	side, before := f.config.Vision.Side()/f.config.Merge, ""
	if tiles := f.tiles(f.enlarged(size)); tiles != image.Pt(1, 1) {
		for row := range tiles.Y {
			for column := range tiles.X {
				l.Spans = append(l.Spans, Span{fmt.Sprintf("%s%s<row_%d_col_%d>", before, fence, row+1, column+1), side, side})
				before = ""
			}
			before = "\n"
		}
		before += "\n"
	}
	return Layout{append(l.Spans, Span{before + fence + "<global-img>", side, side}), fence}, nil
}

func (f *idefics3) cut(picture *image.RGBA) (parts []*image.RGBA) {
	size, edge := f.enlarged(picture.Rect.Size()), f.processor.Tile.Edge
	tiles := f.tiles(size)
	picture = vision.Resize(vision.Resize(picture, size.X, size.Y, f.Filter), tiles.X*edge, tiles.Y*edge, f.Filter)
	if tiles == image.Pt(1, 1) {
		return []*image.RGBA{picture}
	}
	for row := range tiles.Y {
		for column := range tiles.X {
			tile := image.Rect(0, 0, edge, edge).Add(image.Pt(column, row).Mul(edge))
			parts = append(parts, picture.SubImage(tile).(*image.RGBA))
		}
	}
	return append(parts, vision.Resize(picture, edge, edge, f.Filter))
}

func (f *idefics3) load(p nn.Params, width int) nn.Func {
	c, side := f.config, f.config.Vision.Side()
	siglip := tower.LoadSigLIP(p.Sub("vision_model"), c.Vision)
	projection := nn.LoadLinear(p.Sub("connector.modality_projection.proj"), c.Merge*c.Merge*c.Vision.Hidden, width)
	return func(pixels *tensor.Tensor) *tensor.Tensor {
		return projection.Forward(merge(siglip.Forward(pixels).Reshape(side, side, -1), c.Merge))
	}
}
