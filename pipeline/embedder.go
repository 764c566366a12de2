package pipeline

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/wick/wick/device"
	"github.com/wick/wick/models"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
	"github.com/wick/wick/tokenizer"
)

// Embedder turns texts into vectors, as sentence-transformers does.
//
// Texts are batched without padding, those of concurrent calls too. That changes no vector beyond rounding.
// With a [QueueLimit], calls beyond it and [MaxBatch] together fail with [ErrBusy].
type Embedder struct {
	reader *reader
	recipe recipe
}

// Embedding is the vector of a text.
type Embedding struct {
	Vector []float32 `json:"embedding"`
	Length
}

// OpenEmbedder opens an encoder by its hub name, folder or file, downloading what it needs. Pooling, dense layers,
// normalisation, prompts and the maximum length come from its sentence-transformers files. Without them, a text's
// vector is the mean of its tokens'.
func OpenEmbedder(ctx context.Context, name string, opts ...Option) (*Embedder, error) {
	return open(ctx, name, opts, func(r *resources) (*Embedder, error) {
		e := &Embedder{reader: &reader{resources: r}}
		model, err := encoders.load(ctx, r, e.reader.loadText, func(ctx context.Context) error { return e.recipe.load(ctx, r) })
		if err != nil {
			return nil, err
		}
		return e.start(model)
	})
}

// NewEmbedder returns an embedder for a model of your own, whose weights are on dev. It pools by the mean unless it
// is given [Pool].
func NewEmbedder(model models.Encoder, tok *tokenizer.Tokenizer, dev *device.Device, opts ...Option) (*Embedder, error) {
	r, err := ownReader(model, tok, dev, opts)
	if err != nil {
		return nil, err
	}
	return (&Embedder{reader: r}).start(model)
}

func (e *Embedder) start(model models.Encoder) (*Embedder, error) {
	if err := e.recipe.choosePooling(e.reader.resources.options.pooling); err != nil {
		return nil, err
	}
	read := func(ids, segments *tensor.Tensor, step *nn.Step, passages []passage) *tensor.Tensor {
		return e.recipe.vectors(model.Forward(ids, segments, step), passages)
	}
	if err := e.reader.start(model.Info(), len(e.reader.tokenizer.Encode("")), read); err != nil {
		return nil, err
	}
	return e, nil
}

// Close ends the calls in progress with [ErrClosed], and releases the model.
func (e *Embedder) Close() error { return e.reader.close() }

// Device returns the device that the model runs on.
func (e *Embedder) Device() *device.Device { return e.reader.resources.device }

// MaxLength returns the most tokens that are read of a text.
func (e *Embedder) MaxLength() int { return e.reader.maxLength }

// Tokenizer returns the model's tokenizer.
func (e *Embedder) Tokenizer() *tokenizer.Tokenizer { return e.reader.tokenizer }

// An EmbedOption changes how texts are embedded.
type EmbedOption func(*embedRequest)

type embedRequest struct {
	prompt     *string
	promptName string
	dimensions int
	normalize  bool
}

// Prompt puts a prompt before each text, in place of the model's default prompt. E5 models expect "query: " or
// "passage: ".
func Prompt(prompt string) EmbedOption { return func(r *embedRequest) { r.prompt = &prompt } }

// PromptName is [Prompt] with one of the model's own prompts, such as "query". The empty name changes nothing.
func PromptName(name string) EmbedOption { return func(r *embedRequest) { r.promptName = name } }

// Dimensions keeps only the first n elements of each vector, which suits models trained for it (Matryoshka models).
// A model that gives unit vectors still does. Zero keeps them all.
func Dimensions(n int) EmbedOption { return func(r *embedRequest) { r.dimensions = n } }

// Normalize scales each vector to unit length, even if the model does not, so that a dot product is a cosine.
func Normalize() EmbedOption { return func(r *embedRequest) { r.normalize = true } }

// Embed returns a vector for each text, in order. A text past the maximum length is cut, and its Dropped says so.
func (e *Embedder) Embed(ctx context.Context, texts []string, opts ...EmbedOption) ([]Embedding, error) {
	request := e.request(opts)
	prompt, err := e.prompt(request)
	if err != nil {
		return nil, err
	}
	unpooled := e.unpooled(prompt)
	readings, err := e.reader.readTexts(ctx, texts, func(text string) passage { return passage{e.encode(prompt + text), unpooled} })
	if err != nil {
		return nil, err
	}
	return request.finish(readings)
}

// EmbedIDs is [Embedder.Embed] for texts that are already encoded, with their special tokens. It adds no prompt, and
// fails with [ErrTooLong] rather than cut them.
func (e *Embedder) EmbedIDs(ctx context.Context, ids [][]int, opts ...EmbedOption) ([]Embedding, error) {
	for i, row := range ids {
		if len(row) > e.MaxLength() {
			return nil, invalid("%w: the one at index %d has %d tokens and the model reads %d", ErrTooLong, i, len(row), e.MaxLength())
		}
	}
	readings, err := e.reader.readAll(ctx, len(ids), func(i int) passage {
		return passage{Encoding: tokenizer.Encoding{IDs: slices.Clone(ids[i]), SegmentIDs: make([]int, len(ids[i]))}}
	})
	if err != nil {
		return nil, err
	}
	return e.request(opts).finish(readings)
}

func (e *Embedder) request(opts []EmbedOption) embedRequest {
	request := embedRequest{normalize: e.recipe.normalize}
	for _, opt := range opts {
		opt(&request)
	}
	return request
}

func (e *Embedder) prompt(r embedRequest) (string, error) {
	if r.prompt != nil {
		return *r.prompt, nil
	}
	prompt, ok := e.recipe.Prompts[cmp.Or(r.promptName, e.recipe.DefaultPrompt)]
	if !ok && r.promptName != "" {
		known := cmp.Or(strings.Join(slices.Sorted(maps.Keys(e.recipe.Prompts)), ", "), "none")
		return "", invalid("the model has no prompt named %q (it has %s); give the prompt's text instead", r.promptName, known)
	}
	return prompt, nil
}

func (e *Embedder) encode(text string) tokenizer.Encoding {
	if e.recipe.Lowercase {
		text = strings.ToLower(text)
	}
	return e.reader.tokenizer.EncodeSingle(text, tokenizer.MaxLength(e.reader.maxLength))
}

// unpooled returns how many of a text's leading tokens count as its prompt, if pooling leaves those out.
func (e *Embedder) unpooled(prompt string) int {
	if prompt == "" || !e.recipe.skipPrompt {
		return 0
	}
	ids := e.encode(prompt).IDs
	if last := len(ids) - 1; last >= 0 && e.reader.tokenizer.IsSpecial(ids[last]) {
		return last
	}
	return len(ids)
}

func (r embedRequest) finish(readings []reading) ([]Embedding, error) {
	embeddings := make([]Embedding, len(readings))
	for i, read := range readings {
		if r.dimensions < 0 || r.dimensions > len(read.values) {
			return nil, invalid("the dimensions must be between 1 and the model's %d, not %d", len(read.values), r.dimensions)
		}
		vector := read.values[:cmp.Or(r.dimensions, len(read.values))]
		if r.normalize {
			scaleToUnit(vector)
		}
		embeddings[i] = Embedding{vector, read.Length}
	}
	return embeddings, nil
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
