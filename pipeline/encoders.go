package pipeline

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/wick/wick/device"
	"github.com/wick/wick/pipeline/internal/reader"
	"github.com/wick/wick/pipeline/internal/recipe"
	"github.com/wick/wick/tokenizer"
)

// Length says how much of a text an [Embedder], [Reranker] or [Classifier] read.
type Length struct {
	Tokens  int `json:"tokens"`         // those that it read, with special tokens and any prompt or query
	Dropped int `json:"dropped_tokens"` // those that were cut off; estimated for a text over 64 KiB
}

// MaxLength sets the most tokens that an [Embedder], [Reranker] or [Classifier] reads of a text, and the size of the
// windows of a [Tagger] or [Answerer]. The default, which zero selects, is the model's own setting.
func MaxLength(tokens int) Option { return func(o *options) { o.maxLength = tokens } }

// An encoderTask is what the tasks that only read texts have in common.
type encoderTask struct {
	*resources
	reader *reader.Reader
}

// Tokenizer returns the model's tokenizer, or nil if it takes only pictures.
func (e *encoderTask) Tokenizer() *tokenizer.Tokenizer {
	if e.reader == nil {
		return nil
	}
	return e.reader.Tokenizer
}

// MaxLength returns the most tokens that are read of a text, together with any prompt or query.
func (e *encoderTask) MaxLength() int {
	if e.reader == nil {
		return 0
	}
	return e.reader.MaxLength
}

// openEncoder loads a checkpoint's model, with its recipe for a kind of task.
func openEncoder(ctx context.Context, r *resources, kind recipe.Kind) (_ *encoderTask, err error) {
	var c reader.Config
	if c.Recipe, err = recipe.Read(ctx, r.checkpoint, r.config, kind, r.options.pooling); err != nil {
		return nil, err
	}
	r.config = c.Recipe.Config
	loadTokenizer := func(ctx context.Context) (err error) {
		c.Tokenizer, err = c.Recipe.Source.Tokenizer(ctx)
		return err
	}
	switch c.Recipe.Head {
	case recipe.NoHead:
		c.Model, err = encoders.load(ctx, r, loadTokenizer)
	case recipe.TextHead:
		c.Model, err = classifiers.load(ctx, r, loadTokenizer)
	case recipe.TokenHead:
		c.Model, err = tokenClassifiers.load(ctx, r, loadTokenizer)
	case recipe.LanguageHead:
		var model recipe.NextToken
		model.LanguageModel, err = languageModels.load(ctx, r, loadTokenizer)
		c.Model = model
	}
	if err != nil {
		return nil, err
	}
	if err := c.Recipe.Load(ctx, r.checkpoint, r.device); err != nil {
		return nil, err
	}
	return startEncoder(r, c, kind)
}

// ownEncoder is openEncoder for a user's own model.
func ownEncoder(model recipe.Model, tok *tokenizer.Tokenizer, dev *device.Device, kind recipe.Kind, opts []Option,
) (*encoderTask, error) {
	if model == nil || tok == nil {
		return nil, invalid("the model and the tokenizer must not be nil")
	}
	r, err := own(dev, opts)
	if err != nil {
		return nil, err
	}
	c := reader.Config{Model: model, Tokenizer: tok}
	if c.Recipe, err = recipe.New(kind, r.options.pooling); err != nil {
		return nil, err
	}
	return startEncoder(r, c, kind)
}

func startEncoder(r *resources, c reader.Config, kind recipe.Kind) (_ *encoderTask, err error) {
	c.Life, c.Device, c.Override = r.life, r.device, r.options.maxLength
	frame := c.Tokenizer.Encode("", c.Recipe.Options...)
	if kind == recipe.Scoring {
		frame = c.Tokenizer.EncodePair("", "", c.Recipe.Options...).IDs
	}
	e := &encoderTask{resources: r}
	e.reader, err = reader.New(c, len(frame))
	return e, err
}

// A RankOption changes how a [Reranker] ranks texts, or a [Classifier] labels.
type RankOption func(*ranking)

// TopN keeps only the n best matches, or the n best labels of each text. Zero keeps them all.
func TopN(n int) RankOption { return func(r *ranking) { r.top = n } }

type ranking struct{ top int }

func newRanking(opts []RankOption) (r ranking, err error) {
	for _, opt := range opts {
		opt(&r)
	}
	if r.top < 0 {
		return r, invalid("the number of results to keep must not be negative, not %d", r.top)
	}
	return r, nil
}

// rank sorts items from the highest score down, equal ones in their given order, and returns those that r keeps.
func rank[T any](r ranking, items []T, score func(T) float32) []T {
	slices.SortStableFunc(items, func(a, b T) int { return cmp.Compare(score(b), score(a)) })
	return items[:min(len(items), cmp.Or(r.top, len(items)))]
}

func softmax(logits []float32) []float32 {
	scores, most, sum := make([]float32, len(logits)), slices.Max(logits), 0.0
	for _, logit := range logits {
		sum += math.Exp(float64(logit - most))
	}
	for i, logit := range logits {
		scores[i] = float32(math.Exp(float64(logit-most)) / sum)
	}
	return scores
}

func sigmoid(logit float32) float32 { return float32(1 / (1 + math.Exp(-float64(logit)))) }
