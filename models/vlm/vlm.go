// Package vlm implements the halves with which vision-language models see: those of SmolVLM and Idefics3, Gemma 3,
// Gemma 4 and Qwen3.5. Package llama runs their text halves.
//
// A [Config] says from a picture's size alone what stands for it in a prompt, and a [Model] computes the embeddings of
// those tokens. Package pipeline does both for the images in a chat.
package vlm

import (
	"errors"
	"fmt"
	"image"
	"iter"

	"github.com/wick/wick/models/internal/settings"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
	"github.com/wick/wick/vision"
)

// A family is a processor, and the network that follows it. Each has a file.
type family interface {
	readConfig(configJSON []byte) error
	// readProcessor comes second, and checks its settings against the config's.
	readProcessor(processorJSON []byte) error
	style() Style

	layout(size image.Point) (Layout, error)
	// cut returns a picture for each span of the layout.
	cut(picture *image.RGBA) []*image.RGBA
	Tensor(on tensor.Place, pictures ...*image.RGBA) *tensor.Tensor // that of vision.Settings
	// load returns the layer that maps the pixels of a span, [1, 3, height, width], to its embeddings, [tokens, width].
	load(p nn.Params, width int) nn.Func
}

var families = map[string]func() family{
	"idefics3": newIdefics3, "smolvlm": newIdefics3,
	"gemma3": newGemma3,
	"gemma4": newGemma4, "gemma4_unified": newGemma4Unified,
	"qwen3_5": newQwen35, "qwen3_5_moe": newQwen35,
}

// Style says how a family's prompts hold pictures.
type Style struct {
	Marker      string // the token that the chat template writes for a picture, and that its [Layout] replaces
	Placeholder string // the token that fills a span

	Bidirectional bool // as in nn.Span
	ThreeAxes     bool // a span's tokens are placed by their row and column, and take only its longer side in positions
}

// A Layout is what stands for one picture in a prompt.
type Layout struct {
	Spans []Span
	After string // the text after the last span
}

// A Span is a grid of tokens, row by row, that take their embeddings from a picture or a part of one.
type Span struct {
	Before        string // the text before it
	Rows, Columns int
}

// Config describes how a model sees. Get one from [ParseConfig].
type Config struct {
	Style
	family family
}

// ParseConfig reads a model's config.json, and its preprocessor_config.json or the "image_processor" of its
// processor_config.json. The error matches [errors.ErrUnsupported] for a model of a type that Wick does not see with.
func ParseConfig(configJSON, processorJSON []byte) (*Config, error) {
	var named struct {
		ModelType string `json:"model_type"`
	}
	if err := settings.Decode(configJSON, &named); err != nil {
		return nil, fmt.Errorf("config.json: %w", err)
	}
	create, ok := families[named.ModelType]
	if !ok {
		return nil, fmt.Errorf("%w: images with a model of type %.40q", errors.ErrUnsupported, named.ModelType)
	}
	f := create()
	if err := f.readConfig(configJSON); err != nil {
		return nil, fmt.Errorf("config.json: %w", err)
	}
	if err := f.readProcessor(processorJSON); err != nil {
		return nil, fmt.Errorf("the image processor's settings: %w", err)
	}
	return &Config{f.style(), f}, nil
}

// Layout returns what stands for a picture of the given size, or why the model cannot take it.
func (c *Config) Layout(size image.Point) (Layout, error) {
	if size.X < 1 || size.Y < 1 || size.X > vision.MaxPixels/size.Y {
		return Layout{}, fmt.Errorf("a picture of %d×%d pixels is empty, or over the limit of %d million",
			size.X, size.Y, vision.MaxPixels/1_000_000)
	}
	return c.family.layout(size)
}

// Model turns pictures into embeddings. It holds no state, so many goroutines can share it.
type Model struct {
	family family
	embed  nn.Func
}

// Load builds a model from the weights of the whole checkpoint, under transformers' names, and reads only those of the
// tower and its projector. width is the text half's SpanWidth. Call it inside nn.Load.
func Load(p nn.Params, c *Config, width int) *Model {
	if p.Has("model.language_model") || p.Has("model.text_model") {
		p = p.Sub("model")
	}
	return &Model{c.family, c.family.load(p, width)}
}

// Pixels yields the pixels for each span of a picture's layout, [1, 3, height, width]. [Config.Layout] must have
// accepted the picture's size.
func (m *Model) Pixels(on tensor.Place, picture image.Image) iter.Seq[*tensor.Tensor] {
	return func(yield func(*tensor.Tensor) bool) {
		for _, part := range m.family.cut(vision.RGB(picture)) {
			if !yield(m.family.Tensor(on, part)) {
				return
			}
		}
	}
}

// Forward maps the pixels of a span to its embeddings, [tokens, width].
func (m *Model) Forward(pixels *tensor.Tensor) *tensor.Tensor { return tensor.Scoped(pixels, m.embed) }
