package pipeline

import (
	"context"
	"errors"
	"fmt"
	"image"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/wick/wick/loader"
	"github.com/wick/wick/models/vlm"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tokenizer"
)

// Projector names the "mmproj" file with which a GGUF model sees images, as [loader.Projector] does.
func Projector(path string) Option {
	return func(o *options) { o.loader, o.projector = append(o.loader, loader.Projector(path)), path }
}

// CheckVision returns nil if a checkpoint's [Generator] would take images in its messages, and otherwise why not. It
// downloads no weights.
func CheckVision(ctx context.Context, checkpoint *loader.Checkpoint) error {
	_, err := readVision(ctx, checkpoint)
	return err
}

// CheckVision returns nil if the generator takes images in its messages, and otherwise why not. It loads no weights.
func (g *Generator) CheckVision(ctx context.Context) error {
	_, err := readVision(ctx, g.checkpoint)
	return err
}

func readVision(ctx context.Context, checkpoint *loader.Checkpoint) (*vlm.Config, error) {
	if checkpoint == nil {
		return nil, invalid("a model of your own takes images only as spans of embeddings")
	}
	half, err := checkpoint.Vision(ctx)
	if errors.Is(err, fs.ErrNotExist) && !errors.Is(err, loader.ErrOffline) {
		return nil, invalid("%s", err.Error())
	}
	if err != nil {
		return nil, err
	}
	config, err := vlm.ParseConfig(half.Config, half.Processor)
	if err != nil {
		return nil, invalid("%s: %w", checkpoint.Name(), err)
	}
	tok, err := checkpoint.Tokenizer(ctx)
	if err != nil {
		return nil, err
	}
	if _, ok := tok.ID(config.Marker); !ok {
		return nil, invalid("%s does not see images: its vocabulary has no %s", checkpoint.Name(), config.Marker)
	}
	return config, nil
}

func hasImages(m Message) bool { return len(m.Images) > 0 }

// visionFor returns nil for prompts without images, which so pay nothing for them.
func (g *Generator) visionFor(ctx context.Context, prompts []Input) (*vlm.Config, error) {
	if !slices.ContainsFunc(prompts, func(p Input) bool { return slices.ContainsFunc(p.messages, hasImages) }) {
		return nil, nil
	}
	return readVision(ctx, g.checkpoint)
}

// A placedImage is an image of a prompt, with the grids of tokens that stand for it.
type placedImage struct {
	image.Image
	spans  []vlm.Span
	starts []int // the first token of each
}

// encodeWithImages is encodeText for a chat's text, in which the template has written a marker for each image.
func (g *Generator) encodeWithImages(
	ctx context.Context, config *vlm.Config, text string, messages []Message,
) (ids []int, placed []placedImage, err error) {
	images, err := imagesOf(messages, config.Marker)
	if err != nil {
		return nil, nil, err
	}
	if markers := strings.Count(text, config.Marker); markers != len(images) {
		return nil, nil, invalid("the conversation has %d images, and the chat template makes a place for %d; "+
			"put them in the user's messages", len(images), markers)
	}
	if _, err := g.encodeText(ctx, text, tokenizer.WithoutSpecialTokens()); err != nil { // for its limits
		return nil, nil, err
	}
	// The embeddings replace it, so any id will do where a GGUF file has dropped the family's own.
	placeholder, known := g.tokenizer.ID(config.Placeholder)
	if !known || placeholder >= g.info.VocabSize {
		placeholder, _ = g.tokenizer.ID(config.Marker)
	}

	texts := strings.Split(text, config.Marker)
	pending := texts[0] // Text is encoded from one span to the next, since tokens may form across a marker's place.
	for i, img := range images {
		layout, err := config.Layout(img.Bounds().Size())
		if err != nil {
			return nil, nil, invalid("image %d: %w", i+1, err)
		}
		p := placedImage{Image: img, spans: layout.Spans}
		for _, span := range layout.Spans {
			ids = append(ids, g.tokenizer.Encode(pending+span.Before, tokenizer.WithoutSpecialTokens())...)
			if len(ids)+span.Rows*span.Columns > g.info.ContextLength {
				return nil, nil, fmt.Errorf("%w: image %d goes past the model's context of %d tokens; "+
					"send fewer, or smaller ones", ErrTooLong, i+1, g.info.ContextLength)
			}
			p.starts, pending = append(p.starts, len(ids)), ""
			ids = append(ids, slices.Repeat([]int{placeholder}, span.Rows*span.Columns)...)
		}
		placed, pending = append(placed, p), layout.After+texts[i+1]
	}
	ids = append(ids, g.tokenizer.Encode(pending, tokenizer.WithoutSpecialTokens())...)
	return ids, placed, g.checkPrompt(ids)
}

func imagesOf(messages []Message, marker string) (images []image.Image, err error) {
	for i, m := range messages {
		if strings.Contains(m.Content, marker) {
			return nil, invalid("message %d has the text %s, which stands for an image to this model; remove it", i+1, marker)
		}
		if slices.Contains(m.Images, nil) {
			return nil, invalid("message %d has an image that is nil", i+1)
		}
		images = append(images, m.Images...)
	}
	return images, nil
}

// lookAt gives a prompt the embeddings of its images, and the positions that go with them.
func (g *Generator) lookAt(ctx context.Context, r *request, s *start) (err error) {
	if s.images == nil {
		return nil
	}
	config, began := r.vision, time.Now()
	defer func() { r.looking += time.Since(began) }()
	var inputs nn.Inputs
	for i, p := range s.images {
		embeddings, err := g.sight.embed(ctx, config, p.Image)
		if err != nil {
			return fmt.Errorf("image %d: %w", i+1, err)
		}
		for j, start := range p.starts {
			span := nn.Span{Start: start, Embeddings: embeddings[j], Bidirectional: config.Bidirectional}
			inputs.Spans = append(inputs.Spans, span)
		}
	}
	if config.ThreeAxes {
		inputs.Positions = gridPositions(s.images, len(s.ids))
	}
	s.inputs, err = g.takeInputs(Input{inputs: inputs}, len(s.ids))
	return err
}

// gridPositions places a prompt's tokens in time, height and width. A text's go on along all three together.
func gridPositions(images []placedImage, tokens int) [][]int {
	var times, rows, columns []int
	next := 0
	place := func(row, column int) {
		times, rows, columns = append(times, next), append(rows, next+row), append(columns, next+column)
	}
	placeText := func(end int) {
		for ; len(times) < end; next++ {
			place(0, 0)
		}
	}
	for _, p := range images {
		for i, span := range p.spans {
			placeText(p.starts[i])
			for token := range span.Rows * span.Columns {
				place(token/span.Columns, token%span.Columns)
			}
			next += max(span.Rows, span.Columns)
		}
	}
	placeText(tokens)
	return [][]int{times, rows, columns}
}
