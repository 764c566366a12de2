package vlm

import (
	"cmp"
	"fmt"
	"image"
	"math"

	"github.com/wick/wick/models/internal/settings"
	"github.com/wick/wick/models/internal/tower"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
	"github.com/wick/wick/vision"
)

// qwen35 takes a picture at about its own size. Its transformer has positions that are both learned and rotary, and an
// MLP makes a token of each square of patches.
type qwen35 struct {
	vision.Settings
	config struct {
		tower.Config
		Depth     int   `json:"depth"`
		HeadCount int   `json:"num_heads"`
		Channels  int   `json:"in_channels"`
		PatchSize int   `json:"patch_size"`
		Frames    int   `json:"temporal_patch_size"` // in a patch; a picture fills them all
		Merge     int   `json:"spatial_merge_size"`
		Positions int   `json:"num_position_embeddings"`
		RoPE      axial `json:"rope_parameters"`
	}
	leastPixels, mostPixels int
}

func newQwen35() family { return new(qwen35) }

func (*qwen35) style() Style {
	return Style{Marker: "<|image_pad|>", Placeholder: "<|image_pad|>", ThreeAxes: true}
}

// side returns the number of learned positions along a side.
func (f *qwen35) side() int { return int(math.Sqrt(float64(f.config.Positions))) }

func (f *qwen35) readConfig(configJSON []byte) error {
	c := &f.config
	c.Config = tower.Config{Hidden: 1152, Intermediate: 4304, Activation: "gelu_pytorch_tanh"}
	c.Depth, c.HeadCount, c.Channels, c.Positions, c.RoPE.Theta = 27, 16, 3, 2304, 10000
	c.PatchSize, c.Frames, c.Merge = 16, 2, 2
	if err := readVisionConfig(configJSON, c); err != nil {
		return err
	}
	c.Layers, c.Heads, c.Epsilon = cmp.Or(c.Layers, c.Depth), cmp.Or(c.Heads, c.HeadCount), 1e-6
	return cmp.Or(c.Check(), c.RoPE.check(c.Hidden/max(c.Heads, 1)),
		settings.Refuse(fmt.Sprint("in_channels = ", c.Channels), c.Channels != 3),
		settings.Size("patch_size", c.PatchSize, 32),
		settings.Size("temporal_patch_size", c.Frames, 8),
		settings.Size("spatial_merge_size", c.Merge, 8),
		settings.Size("num_position_embeddings", c.Positions, settings.MaxWidth),
		settings.Refuse("a num_position_embeddings that is no square", f.side()*f.side() != c.Positions),
	)
}

func (f *qwen35) readProcessor(processorJSON []byte) (err error) {
	p := struct {
		Size struct { // These count pixels, despite their names.
			Least int `json:"shortest_edge"`
			Most  int `json:"longest_edge"`
		} `json:"size"`
		Least     int `json:"min_pixels"`
		Most      int `json:"max_pixels"`
		PatchSize int `json:"patch_size"`
		Merge     int `json:"merge_size"`
	}{PatchSize: 14, Merge: 2}
	openAI := vision.Settings{
		Scale: 1. / 255,
		Mean:  [3]float64{0.48145466, 0.4578275, 0.40821073}, Std: [3]float64{0.26862954, 0.26130258, 0.27577711},
	}
	f.Settings, err = readScaling(processorJSON, openAI, vision.Bicubic, &p)
	f.leastPixels, f.mostPixels = cmp.Or(p.Least, p.Size.Least, 56*56), cmp.Or(p.Most, p.Size.Most, 28*28*1280)
	return cmp.Or(err, agree("patch_size", p.PatchSize, f.config.PatchSize), agree("merge_size", p.Merge, f.config.Merge),
		settings.Size("max_pixels", f.mostPixels, vision.MaxPixels/2),
		settings.Size("min_pixels", f.leastPixels, f.mostPixels),
	)
}

// tokens returns the columns and rows of tokens that a picture becomes. It rounds as transformers does.
func (f *qwen35) tokens(size image.Point) image.Point {
	edge, width, height := float64(f.config.PatchSize*f.config.Merge), float64(size.X), float64(size.Y)
	columns, rows := math.RoundToEven(width/edge), math.RoundToEven(height/edge)
	switch pixels := int(columns * rows * edge * edge); {
	case pixels > f.mostPixels:
		shrink := math.Sqrt(width * height / float64(f.mostPixels))
		columns, rows = max(math.Floor(width/shrink/edge), 1), max(math.Floor(height/shrink/edge), 1)
	case pixels < f.leastPixels:
		grow := math.Sqrt(float64(f.leastPixels) / (width * height))
		columns, rows = math.Ceil(width*grow/edge), math.Ceil(height*grow/edge)
	}
	return image.Pt(int(columns), int(rows))
}

func (f *qwen35) layout(size image.Point) (Layout, error) {
	const longest = 200
	if max(size.X, size.Y) > longest*min(size.X, size.Y) {
		return Layout{}, fmt.Errorf("a picture of %d×%d pixels is over %d times as long as it is wide: crop it",
			size.X, size.Y, longest)
	}
	grid := f.tokens(size)
	return Layout{Spans: []Span{{Rows: grid.Y, Columns: grid.X}}}, nil
}

func (f *qwen35) cut(picture *image.RGBA) []*image.RGBA {
	size := f.tokens(picture.Rect.Size()).Mul(f.config.PatchSize * f.config.Merge)
	return []*image.RGBA{vision.Resize(picture, size.X, size.Y, f.Filter)}
}

func (f *qwen35) load(p nn.Params, width int) nn.Func {
	c, p := f.config, p.Sub("visual")
	kernel := p.Get("patch_embed.proj.weight", c.Hidden, 3, c.Frames, c.PatchSize, c.PatchSize)
	patches := &nn.Conv2d{
		Weight:  kernel.To(tensor.F32).Sum(2),
		Bias:    p.Get("patch_embed.proj.bias", c.Hidden).To(tensor.F32),
		Options: tensor.Conv2dOptions{Stride: [2]int{c.PatchSize, c.PatchSize}},
	}
	table, rope := p.Get("pos_embed.weight", c.Positions, c.Hidden), c.RoPE.build(c.Hidden/c.Heads, rowAxis, columnAxis)
	blocks := make(tower.Blocks, c.Layers)
	for i := range blocks {
		blocks[i] = f.loadBlock(p.Sub("blocks").Index(i), rope)
	}
	norm, merged := c.LoadNorm(p.Sub("merger.norm")), c.Merge*c.Merge*c.Hidden
	merger := &nn.MLP{
		Up:         nn.LoadLinear(p.Sub("merger.linear_fc1"), merged, merged),
		Down:       nn.LoadLinear(p.Sub("merger.linear_fc2"), merged, width),
		Activation: tensor.GELU,
	}

	return func(pixels *tensor.Tensor) *tensor.Tensor {
		x := patches.Forward(pixels).Select(0, 0) // [hidden, rows, columns]
		rows, columns := x.Dim(1), x.Dim(2)
		learned := tensor.Embedding(tensor.Arange(x, tensor.I32, 0, c.Positions, 1), table).Reshape(f.side(), f.side(), -1)
		stretch := tensor.InterpolateOptions{Mode: tensor.Bilinear, AlignCorners: true}
		x.AddInPlace(tensor.Interpolate(learned.Permute(2, 0, 1), rows, columns, stretch))
		x = blocks.Forward(x.Permute(1, 2, 0).Flatten(0, 1), gridStep(x, rows, columns))
		return merger.Forward(merge(norm.Forward(x).Reshape(rows, columns, -1), c.Merge))
	}
}

func (f *qwen35) loadBlock(p nn.Params, rope *nn.RoPE) *tower.Block {
	c := f.config
	qkv := nn.LoadLinear(p.Sub("attn.qkv"), c.Hidden, 3*c.Hidden).Split(c.Hidden, c.Hidden, c.Hidden)
	return &tower.Block{
		AttentionNorm: c.LoadNorm(p.Sub("norm1")),
		Attention: &nn.SelfAttention{
			Query: qkv[0], Key: qkv[1], Value: qkv[2], Output: nn.LoadLinear(p.Sub("attn.proj"), c.Hidden, c.Hidden),
			HeadDim: c.Hidden / c.Heads, RoPE: rope,
		},
		MLPNorm: c.LoadNorm(p.Sub("norm2")),
		MLP:     c.LoadMLP(p.Sub("mlp.linear_fc1"), p.Sub("mlp.linear_fc2")),
	}
}
