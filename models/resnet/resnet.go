// Package resnet implements ResNet: stages of convolutions, in blocks with a shortcut around each.
//
// Package pipeline opens it by name. To run it yourself, read its config.json with [ParseConfig] and pass [Load] to
// nn.Load; for a classifier, use [ParseClassifierConfig] and [LoadClassifier].
package resnet

import (
	"cmp"

	"github.com/wick/wick/models"
	"github.com/wick/wick/models/internal/backbone"
	"github.com/wick/wick/models/internal/imagehead"
	"github.com/wick/wick/models/internal/settings"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// Config describes a model. Get one from [ParseConfig].
type Config struct{ body *backbone.Config }

// ParseConfig reads a config.json. It refuses, by name, a setting that would change the model's answers and is not
// implemented.
func ParseConfig(configJSON []byte) (*Config, error) {
	return settings.Parse(configJSON, func(data []byte) (*Config, error) {
		body, err := backbone.Parse(data)
		return &Config{body}, cmp.Or(settings.Read(data, "resnet", &struct{}{}), err)
	})
}

// Model is a models.ImageEncoder. It holds no state, so many goroutines can share it.
type Model struct{ layers nn.Sequential }

// Load builds a model from weights under transformers' names, with or without the prefix "resnet.". Call it inside
// nn.Load, which reports those that are missing or misshapen.
func Load(p nn.Params, c *Config) *Model {
	if p.Has("resnet") {
		p = p.Sub("resnet")
	}
	return &Model{backbone.Load(p, c.body)}
}

// Forward maps pixels, [batch, 3, height, width], to transformers' last_hidden_state, [batch, channels, rows, columns].
func (m *Model) Forward(pixels *tensor.Tensor) *tensor.Tensor { return m.layers.Forward(pixels) }

// EmbedImages maps pixels to transformers' pooler_output, the mean of each channel: [batch, channels].
func (m *Model) EmbedImages(pixels *tensor.Tensor) *tensor.Tensor {
	return tensor.AdaptiveAvgPool2d(m.Forward(pixels), 1, 1).Flatten(1, 3)
}

// ClassifierConfig describes a model with a classification head. Get one from [ParseClassifierConfig].
type ClassifierConfig struct{ head imagehead.Config[Config] }

// ParseClassifierConfig is [ParseConfig] for a classifier. It refuses a model with another head, or none.
func ParseClassifierConfig(configJSON []byte) (*ClassifierConfig, error) {
	head, err := imagehead.Parse(configJSON, ParseConfig)
	return &ClassifierConfig{head}, err
}

// LoadClassifier is [Load] for a classifier.
func LoadClassifier(p nn.Params, c *ClassifierConfig) models.ImageClassifier {
	return c.head.Load(p.Sub("classifier.1"), Load(p, c.head.Body).EmbedImages, c.head.Body.body.Width())
}
