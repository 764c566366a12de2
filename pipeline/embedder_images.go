package pipeline

import (
	"context"
	"fmt"
	"image"
	"slices"

	"github.com/wick/wick/device"
	"github.com/wick/wick/internal/tokenizerfile"
	"github.com/wick/wick/models"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/pipeline/internal/reader"
	"github.com/wick/wick/pipeline/internal/recipe"
	"github.com/wick/wick/pipeline/internal/viewer"
	"github.com/wick/wick/tensor"
	"github.com/wick/wick/tokenizer"
	"github.com/wick/wick/vision"
)

var (
	errNoImages = invalid("the model embeds texts, and no pictures; choose one such as SigLIP, CLIP or DINOv2")
	errNoTexts  = invalid("the model embeds pictures, and no texts; choose one such as SigLIP or CLIP for both")
)

// NewImageEmbedder returns an embedder of pictures for a model of your own, whose weights are on dev. For texts too,
// open a models.DualEncoder with [Architecture].
func NewImageEmbedder(model models.ImageEncoder, processor *vision.Processor, dev *device.Device, opts ...Option,
) (*Embedder, error) {
	r, err := ownImageModel(model, processor, dev, opts)
	if err != nil {
		return nil, err
	}
	return startImageEmbedder(r, model, processor), nil
}

func startImageEmbedder(r *resources, model models.ImageEncoder, processor *vision.Processor) *Embedder {
	return &Embedder{
		encoderTask: &encoderTask{resources: r},
		viewer:      viewer.New(r.life, r.device, processor, model.EmbedImages),
	}
}

func openImageEmbedder(ctx context.Context, r *resources) (*Embedder, error) {
	var tok *tokenizer.Tokenizer
	model, processor, err := loadImageModel(ctx, r, imageEncoders, func(ctx context.Context) (err error) {
		if isDualEncoder(r.config, r.options) {
			tok, err = r.checkpoint.Tokenizer(ctx)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	e := startImageEmbedder(r, model, processor)
	dual, ok := model.(models.DualEncoder)
	if !ok || tok == nil {
		return e, nil
	}
	e.dual = dual.Info()
	half := textHalf{model: dual}
	if e.dual.Padded {
		if half.pad, err = r.padToken(ctx, tok); err != nil {
			return nil, err
		}
	}
	c := reader.Config{Model: half, Tokenizer: tok}
	if c.Recipe, err = recipe.New(recipe.Embedding, []string{string(PoolFirst)}); err != nil {
		return nil, err
	}
	e.encoderTask, err = startEncoder(r, c, recipe.Embedding)
	return e, err
}

func (r *resources) padToken(ctx context.Context, tok *tokenizer.Tokenizer) (int, error) {
	readFile := func(name string) ([]byte, error) { return r.checkpoint.ReadFile(ctx, name) }
	settings, err := tokenizerfile.ReadSettings(readFile, nil)
	if err != nil {
		return 0, err
	}
	tokens, err := settings.SpecialTokens()
	id, found := tok.ID(tokens["pad_token"])
	if err == nil && !found {
		err = fmt.Errorf("%s: the model pads its texts, and tokenizer_config.json names no pad_token", r.checkpoint.Name())
	}
	return id, err
}

// textHalf makes a models.Encoder of a dual encoder. Every token gets the vector of its text.
type textHalf struct {
	model models.DualEncoder
	pad   int
}

func (h textHalf) Info() models.EncoderInfo { return h.model.Info().EncoderInfo }

func (h textHalf) Forward(ids, _ *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	var textOf []int
	for i, sequence := range step.Sequences() {
		textOf = append(textOf, slices.Repeat([]int{i}, sequence.Tokens)...)
	}
	if info := h.model.Info(); info.Padded {
		ids, step = h.padTo(info.ContextLength, ids, step)
	}
	return h.model.EmbedTexts(ids, step).IndexSelect(0, tensor.FromSlice(ids, textOf))
}

func (h textHalf) padTo(length int, ids *tensor.Tensor, step *nn.Step) (*tensor.Tensor, *nn.Step) {
	sequences, rest := step.Sequences(), tensor.ToSlice[int](ids)
	padded := slices.Repeat([]int{h.pad}, len(sequences)*length)
	for i, sequence := range sequences {
		rest = rest[copy(padded[i*length:], rest[:sequence.Tokens]):]
	}
	sequences = slices.Repeat([]nn.Sequence{{Tokens: length}}, len(sequences))
	return tensor.FromSlice(ids, padded), nn.NewStep(ids, sequences...)
}

// TakesImages reports whether the model embeds pictures.
func (e *Embedder) TakesImages() bool { return e.viewer != nil }

// Fit is as [ImageClassifier.Fit]. It fails for a model that embeds no pictures.
func (e *Embedder) Fit(img image.Image) (image.Image, error) {
	if e.viewer == nil {
		return nil, errNoImages
	}
	return e.viewer.Fit(img)
}

// EmbedImages returns a vector for each picture, in order: transformers' pooler_output or, for SigLIP and CLIP, that
// of get_image_features. Of the options, only [Dimensions] and [Normalize] concern pictures.
func (e *Embedder) EmbedImages(ctx context.Context, images []image.Image, opts ...EmbedOption) ([]Embedding, error) {
	if e.viewer == nil {
		return nil, errNoImages
	}
	var request embedRequest
	for _, opt := range opts {
		opt(&request)
	}
	vectors, err := e.viewer.View(ctx, images)
	if err != nil {
		return nil, err
	}
	embeddings := make([]Embedding, len(vectors))
	for i, vector := range vectors {
		if err := request.checkDimensions(len(vector)); err != nil {
			return nil, err
		}
		if request.dimensions > 0 {
			vector = vector[:request.dimensions]
		}
		if request.normalize {
			scaleToUnit(vector)
		}
		embeddings[i].Vector = vector
	}
	return embeddings, nil
}
