package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/wick/wick/device"
	"github.com/wick/wick/models"
	"github.com/wick/wick/pipeline/internal/reader"
	"github.com/wick/wick/pipeline/internal/recipe"
	"github.com/wick/wick/pipeline/internal/viewer"
	"github.com/wick/wick/tokenizer"
)

// Embedder turns texts into vectors, as sentence-transformers does. With a model of pictures it embeds those, and with
// SigLIP or CLIP both, in one space.
//
// Texts are batched without padding, those of concurrent calls too. That changes no vector beyond rounding.
// With a [QueueLimit], calls beyond it and [MaxBatch] together fail with [ErrBusy].
type Embedder struct {
	*encoderTask                // without a reader if the model takes no texts
	viewer       *viewer.Viewer // nil if it takes no pictures
	dual         models.DualEncoderInfo
}

// Embedding is the vector of a text or of a picture.
type Embedding struct {
	Vector []float32 `json:"embedding"`
	Length
}

// OpenEmbedder opens an encoder by its hub name, folder or file, downloading what it needs. Pooling, dense layers,
// normalisation, prompts and the maximum length come from its sentence-transformers files. Without them, a text's
// vector is the mean of its tokens'; a language model without them needs [Pool].
func OpenEmbedder(ctx context.Context, name string, opts ...Option) (*Embedder, error) {
	return open(ctx, name, opts, func(r *resources) (*Embedder, error) {
		if imageEncoders.covers(r.config, r.options) {
			return openImageEmbedder(ctx, r)
		}
		isDecoder := r.options.architecture == nil && slices.Contains(readingDecoders, modelType(r.config))
		if isDecoder && r.options.pooling == nil && !recipe.SavedAs(ctx, r.checkpoint, recipe.Embedding) {
			return nil, fmt.Errorf("%s: %w: embedding with a language model of type %q that has no modules.json; "+
				"choose one that was trained to embed, such as Qwen/Qwen3-Embedding-0.6B",
				name, errors.ErrUnsupported, modelType(r.config))
		}
		return startEmbedder(openEncoder(ctx, r, recipe.Embedding))
	})
}

// NewEmbedder returns an embedder for a model of your own, whose weights are on dev. It pools by the mean unless it
// is given [Pool].
func NewEmbedder(model models.Encoder, tok *tokenizer.Tokenizer, dev *device.Device, opts ...Option) (*Embedder, error) {
	return startEmbedder(ownEncoder(model, tok, dev, recipe.Embedding, opts))
}

func startEmbedder(r *encoderTask, err error) (*Embedder, error) {
	if err != nil {
		return nil, err
	}
	return &Embedder{encoderTask: r}, nil
}

// An EmbedOption changes how texts are embedded.
type EmbedOption func(*embedRequest)

type embedRequest struct {
	prompt     *string
	promptName string
	task       string
	dimensions int
	normalize  bool
}

// Prompt puts a prompt before each text, in place of the model's default prompt. E5 models expect "query: " or
// "passage: ".
func Prompt(prompt string) EmbedOption { return func(r *embedRequest) { r.prompt = &prompt } }

// PromptName is [Prompt] with one of the model's own prompts, such as "query". The empty name changes nothing.
func PromptName(name string) EmbedOption { return func(r *embedRequest) { r.promptName = name } }

// EmbedAs names what the texts are, "query" or "document", for a model that has other layers or another maximum
// length for each: the task of sentence-transformers' encode. It chooses no prompt. The empty name changes nothing.
func EmbedAs(task string) EmbedOption { return func(r *embedRequest) { r.task = task } }

// Dimensions keeps only the first n elements of each vector, which suits models trained for it (Matryoshka models).
// A model that gives unit vectors still does. Zero keeps as many as the model's settings say, which is usually all.
func Dimensions(n int) EmbedOption { return func(r *embedRequest) { r.dimensions = n } }

// Normalize scales each vector to unit length, even if the model does not, so that a dot product is a cosine.
func Normalize() EmbedOption { return func(r *embedRequest) { r.normalize = true } }

// Embed returns a vector for each text, in order. A text past the maximum length is cut, and its Dropped says so.
func (e *Embedder) Embed(ctx context.Context, texts []string, opts ...EmbedOption) ([]Embedding, error) {
	request, route, err := e.prepare(opts)
	if err != nil {
		return nil, err
	}
	readings, err := route.ReadEach(ctx, texts)
	if err != nil {
		return nil, err
	}
	return request.finish(readings, route)
}

// EmbedIDs is [Embedder.Embed] for texts that are already encoded, with their special tokens. It adds no prompt, and
// fails with [ErrTooLong] rather than cut them.
func (e *Embedder) EmbedIDs(ctx context.Context, ids [][]int, opts ...EmbedOption) ([]Embedding, error) {
	request, route, err := e.prepare(append(slices.Clip(opts), Prompt("")))
	if err != nil {
		return nil, err
	}
	readings, err := route.ReadIDs(ctx, ids)
	if err != nil {
		return nil, err
	}
	return request.finish(readings, route)
}

func (e *Embedder) prepare(opts []EmbedOption) (request embedRequest, _ *reader.Route, _ error) {
	if e.reader == nil {
		return request, nil, errNoTexts
	}
	for _, opt := range opts {
		opt(&request)
	}
	prompt, err := e.prompt(request)
	if err != nil {
		return request, nil, err
	}
	route, err := e.reader.Route(request.task, prompt)
	return request, route, err
}

func (e *Embedder) prompt(r embedRequest) (string, error) {
	if r.prompt != nil {
		return *r.prompt, nil
	}
	if r.promptName == "" {
		return e.reader.Recipe.DefaultPrompt, nil
	}
	prompts := e.reader.Recipe.Prompts
	prompt, ok := prompts[r.promptName]
	if !ok {
		known := cmp.Or(strings.Join(slices.Sorted(maps.Keys(prompts)), ", "), "none")
		return "", invalid("the model has no prompt named %.40q (it has %s); give the prompt's text instead",
			r.promptName, known)
	}
	return prompt, nil
}

// finish cuts vectors to size. What the model's own truncate_dim cuts is not scaled again, as in sentence-transformers.
func (r embedRequest) finish(readings []reader.Reading, route *reader.Route) ([]Embedding, error) {
	normalize := r.normalize || r.dimensions > 0 && route.Layers.Normalizes()
	embeddings := make([]Embedding, len(readings))
	for i, read := range readings {
		if err := r.checkDimensions(len(read.Values)); err != nil {
			return nil, err
		}
		vector := read.Values[:min(cmp.Or(r.dimensions, route.Recipe.Dimensions, math.MaxInt), len(read.Values))]
		if normalize {
			scaleToUnit(vector)
		}
		embeddings[i] = Embedding{vector, Length(read.Length)}
	}
	return embeddings, nil
}

func (r embedRequest) checkDimensions(width int) error {
	if r.dimensions < 0 || r.dimensions > width {
		return invalid("the dimensions must be between 1 and the model's %d, not %d", width, r.dimensions)
	}
	return nil
}

func scaleToUnit(vector []float32) {
	var squares float64
	for _, v := range vector {
		squares += float64(v) * float64(v)
	}
	length := max(math.Sqrt(squares), 1e-12) // PyTorch's floor, which leaves a zero vector alone
	for i, v := range vector {
		vector[i] = float32(float64(v) / length)
	}
}

// Pooling is a way to make one vector of those of a text's tokens. The values are sentence-transformers' names.
type Pooling string

// The kinds of pooling.
const (
	PoolFirst        Pooling = "cls"
	PoolLast         Pooling = "lasttoken"
	PoolMax          Pooling = "max"
	PoolMean         Pooling = "mean"
	PoolSqrtLength   Pooling = "mean_sqrt_len_tokens" // the sum over the square root of the length
	PoolWeightedMean Pooling = "weightedmean"         // each token weighs as much as its position, from 1
)

// Pool replaces the pooling of an [Embedder]. The results of several kinds are concatenated.
func Pool(kinds ...Pooling) Option {
	var names []string
	for _, kind := range kinds {
		names = append(names, string(kind))
	}
	return func(o *options) { o.pooling = names }
}
