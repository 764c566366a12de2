package pipeline

import (
	"context"

	"github.com/wick/wick/device"
	"github.com/wick/wick/models"
	"github.com/wick/wick/pipeline/internal/reader"
	"github.com/wick/wick/pipeline/internal/recipe"
	"github.com/wick/wick/tensor"
	"github.com/wick/wick/tokenizer"
)

// Classifier gives texts labels, as transformers' text-classification pipeline does. It batches as an [Embedder] does.
type Classifier struct {
	*encoderTask
	route *reader.Route
}

// Label is one of a model's labels, with its score for a text.
type Label struct {
	Name  string  `json:"label"`
	Score float32 `json:"score"` // a probability, unless the model does regression
}

// Classification is what a [Classifier] makes of a text.
type Classification struct {
	Label          // the best
	Labels []Label `json:"labels"` // all of them or the [TopN], the best first
	Length
}

// OpenClassifier opens a sequence classifier by its hub name, folder or file, downloading what it needs.
func OpenClassifier(ctx context.Context, name string, opts ...Option) (*Classifier, error) {
	return open(ctx, name, opts, func(r *resources) (*Classifier, error) {
		return startClassifier(openEncoder(ctx, r, recipe.Labelling))
	})
}

// NewClassifier returns a classifier for a model of your own, whose weights are on dev.
func NewClassifier(model models.Classifier, tok *tokenizer.Tokenizer, dev *device.Device, opts ...Option) (*Classifier, error) {
	return startClassifier(ownEncoder(model, tok, dev, recipe.Labelling, opts))
}

func startClassifier(r *encoderTask, err error) (*Classifier, error) {
	if err != nil {
		return nil, err
	}
	if len(r.reader.Info.Labels) == 0 {
		return nil, invalid("the model has no labels")
	}
	r.reader.Recipe.Score = func(logits *tensor.Tensor) *tensor.Tensor {
		logits = logits.Reshape(logits.Dim(0), len(r.reader.Info.Labels))
		switch r.reader.Info.Scoring {
		case models.ScoreSoftmax:
			return logits.Softmax(-1)
		case models.ScoreSigmoid:
			return logits.Sigmoid()
		}
		return logits
	}
	route, err := r.reader.Route("", "")
	return &Classifier{r, route}, err
}

// Classify returns the labels of each text, in order. A text past the maximum length is cut, and its Dropped says so.
func (c *Classifier) Classify(ctx context.Context, texts []string, opts ...RankOption) ([]Classification, error) {
	order, err := newRanking(opts)
	if err != nil {
		return nil, err
	}
	readings, err := c.route.ReadEach(ctx, texts)
	if err != nil {
		return nil, err
	}
	results := make([]Classification, len(readings))
	for i, read := range readings {
		labels := make([]Label, len(read.Values))
		for j, name := range c.reader.Info.Labels {
			labels[j] = Label{Name: name, Score: read.Values[j]}
		}
		labels = rank(order, labels, func(l Label) float32 { return l.Score })
		results[i] = Classification{Label: labels[0], Labels: labels, Length: Length(read.Length)}
	}
	return results, nil
}
