// Package imagehead is the linear classifier that the families of image models have in common.
package imagehead

import (
	"slices"

	"github.com/wick/wick/models"
	"github.com/wick/wick/models/internal/settings"
	"github.com/wick/wick/nn"
)

// Config is a family's config with the labels of its classifier.
type Config[Body any] struct {
	Body *Body
	head settings.Head
}

// Parse reads a classifier's config.json, the body's part with parseBody.
func Parse[Body any](configJSON []byte, parseBody func([]byte) (*Body, error)) (c Config[Body], err error) {
	if c.Body, err = parseBody(configJSON); err == nil {
		c.head, err = settings.ReadHead(configJSON, "image-classification", "ForImageClassification")
	}
	return c, err
}

// Load returns the classifier that has a linear layer after features, which map pixels to [batch, width].
func (c Config[Body]) Load(p nn.Params, features nn.Func, width int) models.ImageClassifier {
	return &classifier{nn.Sequential{features, nn.LoadLinear(p, width, len(c.head.Labels))}, c.head}
}

type classifier struct {
	nn.Sequential
	head settings.Head
}

func (c *classifier) Info() models.ImageClassifierInfo {
	return models.ImageClassifierInfo{Labels: slices.Clone(c.head.Labels), Scoring: c.head.Scoring}
}
