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
		return logits.Reshape(logits.Dim(0), len(r.reader.Info.Labels))
	}
	route, err := r.reader.Route("", "")
	return &Classifier{r, route}, err
}

// Classify returns the labels of each text, in order. A text past the maximum length is cut, and its Dropped says so.
func (c *Classifier) Classify(ctx context.Context, texts []string, opts ...RankOption) ([]Classification, error) {
	return c.classify(opts, func() ([]reader.Reading, error) { return c.route.ReadEach(ctx, texts) })
}

// Pair is two texts that a model reads together, such as a premise and a hypothesis.
type Pair struct{ First, Second string }

// ClassifyPairs is [Classifier.Classify] for pairs. Where two texts are too long together, the longer is cut.
func (c *Classifier) ClassifyPairs(ctx context.Context, pairs []Pair, opts ...RankOption) ([]Classification, error) {
	var firsts, seconds []string
	for _, pair := range pairs {
		firsts, seconds = append(firsts, pair.First), append(seconds, pair.Second)
	}
	return c.classify(opts, func() ([]reader.Reading, error) { return c.route.ReadEachPair(ctx, firsts, seconds) })
}

func (c *Classifier) classify(opts []RankOption, read func() ([]reader.Reading, error)) ([]Classification, error) {
	order, err := newRanking(opts)
	if err != nil {
		return nil, err
	}
	readings, err := read()
	if err != nil {
		return nil, err
	}
	results := make([]Classification, len(readings))
	for i, read := range readings {
		results[i] = newClassification(c.reader.Info.Labels, c.score(read.Values), order, Length(read.Length))
	}
	return results, nil
}

// score may overwrite the logits.
func (c *Classifier) score(logits []float32) []float32 {
	switch c.reader.Info.Scoring {
	case models.ScoreSoftmax:
		return softmax(logits)
	case models.ScoreSigmoid:
		for i, logit := range logits {
			logits[i] = sigmoid(logit)
		}
	}
	return logits
}

func newClassification(names []string, scores []float32, order ranking, length Length) Classification {
	labels := make([]Label, len(names))
	for i, name := range names {
		labels[i] = Label{Name: name, Score: scores[i]}
	}
	labels = rank(order, labels, func(l Label) float32 { return l.Score })
	return Classification{Label: labels[0], Labels: labels, Length: length}
}
