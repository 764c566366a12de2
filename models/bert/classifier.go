package bert

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/wick/wick/models"
	"github.com/wick/wick/models/internal/settings"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// ClassifierConfig describes a model with a sequence-classification head. Get one from [ParseClassifierConfig].
type ClassifierConfig struct {
	body    *Config
	labels  []string
	scoring models.Scoring
}

// ParseClassifierConfig is [ParseConfig] for a sequence classifier. It refuses a model with another head, or none.
func ParseClassifierConfig(configJSON []byte) (*ClassifierConfig, error) {
	body, err := ParseConfig(configJSON)
	if err != nil {
		return nil, err
	}
	f := struct {
		Architectures []string       `json:"architectures"`
		Names         map[int]string `json:"id2label"`
		Count         int            `json:"num_labels"`
		Problem       string         `json:"problem_type"`
		Pooler        string         `json:"gguf_pooler"` // what a GGUF file says of the pooler: its activation, or "none"
	}{Count: 2}
	err = settings.Decode(configJSON, &f)
	f.Count = cmp.Or(len(f.Names), f.Count)
	if err = cmp.Or(err, settings.Size("num_labels", f.Count, settings.MaxWidth)); err != nil {
		return nil, fmt.Errorf("config.json: %w", err)
	}
	if kinds := strings.Join(f.Architectures, ", "); kinds != "" && !strings.Contains(kinds, "ForSequenceClassification") {
		return nil, fmt.Errorf("a %s has no sequence-classification head; choose a model that was fine-tuned with one", kinds)
	}
	c := &ClassifierConfig{body: body}
	if err := body.setPooler(f.Pooler); err != nil {
		return nil, err
	}
	for i := range f.Count {
		c.labels = append(c.labels, cmp.Or(f.Names[i], fmt.Sprint("LABEL_", i)))
	}
	switch {
	case f.Problem == "regression":
		c.scoring = models.ScoreRaw
	case f.Problem == "multi_label_classification" || f.Count == 1:
		c.scoring = models.ScoreSigmoid
	}
	return c, nil
}

func (c *Config) setPooler(kind string) error {
	switch kind {
	case "", "tanh":
	case "none": // llama.cpp, whose converter makes such files, also puts every token in the first segment.
		c.pooler, c.oneSegment = "", true
	default:
		activation, err := settings.Activation("the classifier's activation", kind)
		c.poolerActivation = activation.Forward
		return err
	}
	return nil
}

// Classifier is a models.Classifier: two linear layers on the vector of a text's first token.
type Classifier struct {
	body         *Model
	pooler, head *nn.Linear // there may be no pooler
	config       *ClassifierConfig
}

// LoadClassifier is [Load] for a sequence classifier.
func LoadClassifier(p nn.Params, c *ClassifierConfig) *Classifier {
	classifier := &Classifier{body: Load(p, c.body), config: c}
	if c.body.pooler != "" {
		classifier.pooler = nn.LoadLinear(p.Sub(c.body.pooler), c.body.hidden, c.body.hidden)
	}
	classifier.head = nn.LoadLinear(p.Sub(c.body.head), c.body.hidden, len(c.labels))
	return classifier
}

// Forward maps the ids and segments of a step's tokens, each [tokens], to logits, [sequences, labels].
func (c *Classifier) Forward(ids, segments *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	var firsts []int
	row := 0
	for _, sequence := range step.Sequences() {
		firsts, row = append(firsts, row), row+sequence.Tokens
	}
	x := c.body.encode(ids, segments, step, firsts) // [sequences, hidden]
	if c.pooler != nil {
		x = c.config.body.poolerActivation(c.pooler.Forward(x))
	}
	return c.head.Forward(x)
}

// Info describes the model.
func (c *Classifier) Info() models.ClassifierInfo {
	return models.ClassifierInfo{EncoderInfo: c.body.info, Labels: slices.Clone(c.config.labels), Scoring: c.config.scoring}
}
