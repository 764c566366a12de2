package bert

import (
	"fmt"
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
	if err != nil {
		return nil, err
	}
	if err := body.family.file().readPooler(configJSON); err != nil {
		return nil, fmt.Errorf("config.json: %w", err)
	}
	return &ClassifierConfig{body, head}, nil
}

// readPooler obeys what a GGUF file says of the pooler: its activation, or "none".
func (f *configFile) readPooler(configJSON []byte) (err error) {
	var stated struct {
		Kind string `json:"gguf_pooler"`
	}
	switch err = settings.Decode(configJSON, &stated); stated.Kind {
	case "":
	case "none": // llama.cpp, whose converter makes such files, also puts every token in the first segment.
		f.names.pooler, f.oneSegment = "", true
	default:
		f.poolerActivation, err = headActivation("the classifier's activation", stated.Kind)
	}
	return err
}

// headActivation is settings.Activation for a layer outside the blocks, which may also have tanh.
func headActivation(key, name string) (nn.Func, error) {
	if name == "tanh" {
		return (*tensor.Tensor).Tanh, nil
	}
	activation, err := settings.Activation(key, name)
	return activation.Forward, err
}

// Classifier is a models.Classifier: a few layers on the vector of a text's first token, or on the mean of them all.
type Classifier struct {
	body   *Model
	head   nn.Layer
	config *ClassifierConfig
}

// LoadClassifier is [Load] for a sequence classifier.
func LoadClassifier(p nn.Params, c *ClassifierConfig) *Classifier {
	return &Classifier{Load(p, c.body), c.body.family.loadTextHead(p, len(c.head.Labels)), c}
}

// Forward maps the ids and segments of a step's tokens, each [tokens], to logits, [sequences, labels].
func (c *Classifier) Forward(ids, segments *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	if c.config.body.family.file().poolsMean {
		texts := step.Split(c.body.Forward(ids, segments, step))
		for i, text := range texts {
			texts[i] = text.Mean(0)
		}
		return c.head.Forward(tensor.Stack(0, texts...))
	}
	var firsts []int
	row := 0
	for _, sequence := range step.Sequences() {
		firsts, row = append(firsts, row), row+sequence.Tokens
	}
	return c.head.Forward(c.body.encode(ids, segments, step, firsts))
}

// Info describes the model.
func (c *Classifier) Info() models.ClassifierInfo {
	head := c.config.head
	return models.ClassifierInfo{EncoderInfo: c.body.info, Labels: slices.Clone(head.Labels), Scoring: head.Scoring}
}
