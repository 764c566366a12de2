package llama

import (
	"slices"

	"github.com/wick/wick/models"
	"github.com/wick/wick/models/internal/settings"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

const bidirectionalKey = "use_bidirectional_attention"

// ParseEncoderConfig is [ParseConfig] for a model that only reads texts, such as Qwen3-Embedding. It also takes
// EmbeddingGemma, a Gemma 3 whose tokens see later ones.
func ParseEncoderConfig(configJSON []byte) (*Config, error) {
	return settings.Parse(configJSON, func(data []byte) (*Config, error) {
		f, err := readFamily(data)
		if err != nil {
			return nil, err
		}
		if gemma, ok := f.(*gemma3); ok {
			gemma.obeys = append(gemma.obeys, bidirectionalKey)
		}
		return completeConfig(f)
	})
}

// Encoder is a models.Encoder: a language model without its head.
type Encoder struct{ body *Model }

// LoadEncoder is [Load] for a config from [ParseEncoderConfig].
func LoadEncoder(p nn.Params, c *Config) *Encoder {
	body, _ := locate(p)
	m := load(body, body.Sub("embed_tokens"), c) // The checkpoint need not have a head.
	m.decoder.Head, m.decoder.AfterHead = nn.Sequential{}, nil
	for _, block := range m.decoder.Blocks {
		if attention, ok := block.Mixer.(*nn.SelfAttention); ok && c.family.file().Bidirectional {
			if attention.Causal = false; attention.Window > 0 { // Half of it lies on each side.
				attention.Window = attention.Window/2 + 1
			}
		}
	}
	return &Encoder{m}
}

// Forward maps the ids of a step's tokens, [tokens], to [tokens, hidden]. These models have no segments.
func (e *Encoder) Forward(ids, _ *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	return e.body.Forward(ids, step)
}

// Info describes the model.
func (e *Encoder) Info() models.EncoderInfo {
	info := e.body.Info()
	return models.EncoderInfo{VocabSize: info.VocabSize, ContextLength: info.ContextLength}
}

// ClassifierConfig describes a model with a sequence-classification head. Get one from [ParseClassifierConfig].
type ClassifierConfig struct {
	body    *Config
	head    settings.Head
	padding int // or -1
}

// ParseClassifierConfig is [ParseEncoderConfig] for a sequence classifier. It refuses a model with another head.
func ParseClassifierConfig(configJSON []byte) (*ClassifierConfig, error) {
	body, err := ParseEncoderConfig(configJSON)
	if err != nil {
		return nil, err
	}
	head, err := settings.ReadSequenceHead(configJSON)
	if err != nil {
		return nil, err
	}
	f := struct {
		Padding int `json:"pad_token_id"`
	}{-1}
	err = settings.Decode(configJSON, &f)
	return &ClassifierConfig{body, head, f.Padding}, err
}

// Classifier is a models.Classifier: a linear layer on the vector of a text's last token that is not padding.
type Classifier struct {
	body   *Encoder
	head   *nn.Linear
	config *ClassifierConfig
}

// LoadClassifier is [Load] for a sequence classifier.
func LoadClassifier(p nn.Params, c *ClassifierConfig) *Classifier {
	head := nn.LoadLinear(p.Sub("score"), c.body.family.file().Hidden, len(c.head.Labels))
	return &Classifier{LoadEncoder(p, c.body), head, c}
}

// Forward maps the ids of a step's tokens, [tokens], to logits, [sequences, labels].
func (c *Classifier) Forward(ids, segments *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	var lasts []int
	all, start := tensor.ToSlice[int](ids), 0
	for _, sequence := range step.Sequences() {
		last := start + sequence.Tokens - 1
		for last > start && all[last] == c.config.padding {
			last--
		}
		lasts, start = append(lasts, last), start+sequence.Tokens
	}
	return c.head.Forward(c.body.Forward(ids, segments, step).IndexSelect(0, tensor.FromSlice(ids, lasts)))
}

// Info describes the model.
func (c *Classifier) Info() models.ClassifierInfo {
	head := c.config.head
	return models.ClassifierInfo{EncoderInfo: c.body.Info(), Labels: slices.Clone(head.Labels), Scoring: head.Scoring}
}
