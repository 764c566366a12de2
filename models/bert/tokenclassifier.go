package bert

import (
	"slices"

	"github.com/wick/wick/models"
	"github.com/wick/wick/models/internal/settings"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// TokenClassifierConfig describes a model with a head on each token. Get one from [ParseTokenClassifierConfig].
type TokenClassifierConfig struct {
	body   *Config
	head   string // the name of its weights
	labels []string
}

// ParseTokenClassifierConfig is [ParseConfig] for a model that tags tokens or finds an answer among them. It refuses
// a model with another head, or none.
func ParseTokenClassifierConfig(configJSON []byte) (*TokenClassifierConfig, error) {
	body, err := ParseConfig(configJSON)
	if err != nil {
		return nil, err
	}
	const name = "token-classification or question-answering"
	head, err := settings.ReadHead(configJSON, name, settings.TokenHead, settings.SpanHead)
	switch {
	case err != nil:
		return nil, err
	case head.Class == settings.SpanHead:
		return &TokenClassifierConfig{body, "qa_outputs", []string{"start", "end"}}, nil
	}
	return &TokenClassifierConfig{body, "classifier", head.Labels}, nil
}

// TokenClassifier is a models.TokenClassifier.
type TokenClassifier struct {
	body   *Model
	head   nn.Layer
	labels []string
}

// LoadTokenClassifier is [Load] for a model with a head on each token.
func LoadTokenClassifier(p nn.Params, c *TokenClassifierConfig) *TokenClassifier {
	return &TokenClassifier{Load(p, c.body), c.body.family.loadTokenHead(p, c.head, len(c.labels)), c.labels}
}

// Forward maps the ids and segments of a step's tokens, each [tokens], to logits, [tokens, labels].
func (c *TokenClassifier) Forward(ids, segments *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	return c.head.Forward(c.body.Forward(ids, segments, step))
}

// Info describes the model.
func (c *TokenClassifier) Info() models.TokenClassifierInfo {
	return models.TokenClassifierInfo{EncoderInfo: c.body.info, Labels: slices.Clone(c.labels)}
}
