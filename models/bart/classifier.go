package bart

import (
	"slices"

	"github.com/wick/wick/models"
	"github.com/wick/wick/models/internal/settings"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// ClassifierConfig describes a model with a sequence-classification head. Get one from [ParseClassifierConfig].
type ClassifierConfig struct {
	body *Config
	head settings.Head
}

// ParseClassifierConfig is [ParseConfig] for a sequence classifier. It refuses a model with another head, or none.
func ParseClassifierConfig(configJSON []byte) (*ClassifierConfig, error) {
	body, err := ParseConfig(configJSON)
	if err != nil {
		return nil, err
	}
	head, err := settings.ReadSequenceHead(configJSON)
	return &ClassifierConfig{body, head}, err
}

// Classifier is a models.Classifier. Both stacks read the text, and two linear layers take the decoder's vector at
// the last token that ends a text.
type Classifier struct {
	encoder, decoder *stack
	dense, head      *nn.Linear
	config           *ClassifierConfig
}

// LoadClassifier is [Load] for a sequence classifier.
func LoadClassifier(p nn.Params, c *ClassifierConfig) *Classifier {
	classifier := &Classifier{
		dense:  nn.LoadLinear(p.Sub("classification_head.dense"), c.body.hidden, c.body.hidden),
		head:   nn.LoadLinear(p.Sub("classification_head.out_proj"), c.body.hidden, len(c.head.Labels)),
		config: c,
	}
	classifier.encoder, classifier.decoder = loadStacks(p, c.body)
	return classifier
}

// Forward maps the ids of a step's tokens, [tokens], to logits, [sequences, labels]. BART has no segments.
func (c *Classifier) Forward(ids, _ *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	return tensor.Scoped(ids, func(ids *tensor.Tensor) *tensor.Tensor {
		var sequences []nn.Sequence
		var shifted, ends []int
		rest := tensor.ToSlice[int](ids)
		for _, memory := range step.Split(c.encoder.Forward(ids, step)) {
			read := c.throughLastEnd(rest[:memory.Dim(0)]) // The decoder is causal, so any later tokens cannot matter.
			shifted = append(append(shifted, c.config.body.start), read[:len(read)-1]...)
			sequences = append(sequences, nn.Sequence{Tokens: len(read), Memory: memory})
			ends, rest = append(ends, len(shifted)-1), rest[memory.Dim(0):]
		}
		x := c.decoder.Forward(tensor.FromSlice(ids, shifted), nn.NewStep(ids, sequences...))
		return c.head.Forward(c.dense.Forward(x.IndexSelect(0, tensor.FromSlice(x, ends))).Tanh())
	})
}

// throughLastEnd cuts what follows a text's last end token, if it has one.
func (c *Classifier) throughLastEnd(text []int) []int {
	for i, id := range slices.Backward(text) {
		if id == c.config.body.end {
			return text[:i+1]
		}
	}
	return text
}

// Info describes the model.
func (c *Classifier) Info() models.ClassifierInfo {
	body, head := c.config.body, c.config.head
	info := models.EncoderInfo{VocabSize: body.vocab, ContextLength: body.positions}
	return models.ClassifierInfo{EncoderInfo: info, Labels: slices.Clone(head.Labels), Scoring: head.Scoring}
}
