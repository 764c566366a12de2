package pipeline

import (
	"context"

	"github.com/wick/wick/device"
	"github.com/wick/wick/models"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
	"github.com/wick/wick/tokenizer"
)

// Classifier gives texts labels, as transformers' text-classification pipeline does. It batches as an [Embedder] does.
type Classifier struct {
	reader *reader
	labels []string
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
		c := &Classifier{reader: &reader{resources: r}}
		model, err := classifiers.load(ctx, r, c.reader.loadText)
		if err != nil {
			return nil, err
		}
		return c.start(model)
	})
}

// NewClassifier returns a classifier for a model of your own, whose weights are on dev.
func NewClassifier(model models.Classifier, tok *tokenizer.Tokenizer, dev *device.Device, opts ...Option) (*Classifier, error) {
	r, err := ownReader(model, tok, dev, opts)
	if err != nil {
		return nil, err
	}
	return (&Classifier{reader: r}).start(model)
}

func (c *Classifier) start(model models.Classifier) (*Classifier, error) {
	info := model.Info()
	if c.labels = info.Labels; len(c.labels) == 0 {
		return nil, invalid("the model has no labels")
	}
	read := func(ids, segments *tensor.Tensor, step *nn.Step, passages []passage) *tensor.Tensor {
		logits := model.Forward(ids, segments, step).Reshape(len(passages), len(c.labels))
		switch info.Scoring {
		case models.ScoreSoftmax:
			return logits.Softmax(-1)
		case models.ScoreSigmoid:
			return logits.Sigmoid()
		}
		return logits
	}
	if err := c.reader.start(info.EncoderInfo, len(c.reader.tokenizer.Encode("")), read); err != nil {
		return nil, err
	}
	return c, nil
}

// Close ends the calls in progress with [ErrClosed], and releases the model.
func (c *Classifier) Close() error { return c.reader.close() }

// Device returns the device that the model runs on.
func (c *Classifier) Device() *device.Device { return c.reader.resources.device }

// Tokenizer returns the model's tokenizer.
func (c *Classifier) Tokenizer() *tokenizer.Tokenizer { return c.reader.tokenizer }

// MaxLength returns the most tokens that are read of a text.
func (c *Classifier) MaxLength() int { return c.reader.maxLength }

// Classify returns the labels of each text, in order. A text past the maximum length is cut, and its Dropped says so.
func (c *Classifier) Classify(ctx context.Context, texts []string, opts ...RankOption) ([]Classification, error) {
	order, err := newRanking(opts)
	if err != nil {
		return nil, err
	}
	readings, err := c.reader.readTexts(ctx, texts, func(text string) passage {
		return passage{Encoding: c.reader.tokenizer.EncodeSingle(text, tokenizer.MaxLength(c.reader.maxLength))}
	})
	if err != nil {
		return nil, err
	}
	results := make([]Classification, len(readings))
	for i, read := range readings {
		labels := make([]Label, len(c.labels))
		for j, name := range c.labels {
			labels[j] = Label{Name: name, Score: read.values[j]}
		}
		labels = rank(order, labels, func(l Label) float32 { return l.Score })
		results[i] = Classification{Label: labels[0], Labels: labels, Length: read.Length}
	}
	return results, nil
}
