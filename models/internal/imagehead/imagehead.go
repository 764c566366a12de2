// Package imagehead is what the image models' heads have in common: their labels, and the linear classifier.
package imagehead

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/wick/wick/models"
	"github.com/wick/wick/models/internal/settings"
	"github.com/wick/wick/nn"
)

// Labels reads a config.json's labels. It refuses a model whose class does not end in head, such as
// "ForImageClassification".
func Labels(configJSON []byte, head string) (info models.ImageClassifierInfo, err error) {
	f := struct {
		Architectures []string       `json:"architectures"`
		Names         map[int]string `json:"id2label"`
		Count         int            `json:"num_labels"`
		Problem       string         `json:"problem_type"`
	}{Count: 2}
	err = settings.Decode(configJSON, &f)
	f.Count = cmp.Or(len(f.Names), f.Count)
	if err = cmp.Or(err, settings.Size("num_labels", f.Count, settings.MaxWidth)); err != nil {
		return info, fmt.Errorf("config.json: %w", err)
	}
	if classes := strings.Join(f.Architectures, ", "); classes != "" && !strings.Contains(classes, head) {
		return info, fmt.Errorf("a %.80s has no head for this task; choose a model whose class ends in %s", classes, head)
	}
	for i := range f.Count {
		info.Labels = append(info.Labels, cmp.Or(f.Names[i], fmt.Sprint("LABEL_", i)))
	}
	switch {
	case f.Problem == "regression":
		info.Scoring = models.ScoreRaw
	case f.Problem == "multi_label_classification" || f.Count == 1:
		info.Scoring = models.ScoreSigmoid
	}
	return info, nil
}

// Config is a family's config with the labels of its classifier.
type Config[Body any] struct {
	Body *Body
	Info models.ImageClassifierInfo
}

// Parse reads a classifier's config.json, the body's part with parseBody.
func Parse[Body any](configJSON []byte, parseBody func([]byte) (*Body, error)) (c Config[Body], err error) {
	if c.Body, err = parseBody(configJSON); err == nil {
		c.Info, err = Labels(configJSON, "ForImageClassification")
	}
	return c, err
}

// Load returns the classifier that has a linear layer after features, which map pixels to [batch, width].
func (c Config[Body]) Load(p nn.Params, features nn.Func, width int) models.ImageClassifier {
	return &classifier{nn.Sequential{features, nn.LoadLinear(p, width, len(c.Info.Labels))}, c.Info}
}

type classifier struct {
	nn.Sequential
	info models.ImageClassifierInfo
}

func (c *classifier) Info() models.ImageClassifierInfo {
	return models.ImageClassifierInfo{Labels: slices.Clone(c.info.Labels), Scoring: c.info.Scoring}
}
