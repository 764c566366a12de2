// Package clip implements CLIP and SigLIP: a tower for pictures and one for texts, whose vectors lie in one space.
//
// Package pipeline opens them by name. To run one yourself, read its config.json with [ParseConfig] and pass [Load]
// to nn.Load; for a classifier on the vision tower, use [ParseClassifierConfig] and [LoadClassifier].
package clip

import (
	"math"

	"github.com/wick/wick/models"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// Load builds a model from weights under transformers' names. It is a models.DualEncoder, unless it has only the
// vision tower. Call it inside nn.Load, which reports weights that are missing or misshapen.
//
// Vectors are those of transformers' get_image_features and get_text_features, and are not normalised.
func Load(p nn.Params, c *Config) models.ImageEncoder {
	vision := &visionModel{c.loadVision(p)}
	if c.text == nil {
		return vision
	}
	m := &dualModel{visionModel: vision, textTower: c.loadText(p)}
	m.info.VocabSize, m.info.ContextLength = c.text.Vocab, c.text.Positions
	number := func(t *tensor.Tensor) float64 { return tensor.Item[float64](t.To(tensor.F32)) }
	if c.isSigLIP {
		m.info.LogitScale, m.info.LogitBias = math.Exp(number(p.Get("logit_scale", 1))), number(p.Get("logit_bias", 1))
		m.info.Scoring, m.info.Padded = models.ScoreSigmoid, true
	} else {
		m.info.LogitScale = math.Exp(number(p.Get("logit_scale")))
	}
	return m
}

type visionModel struct{ layers nn.Sequential }

func (m *visionModel) EmbedImages(pixels *tensor.Tensor) *tensor.Tensor {
	return m.layers.Forward(pixels)
}

type dualModel struct {
	*visionModel
	*textTower
	info models.DualEncoderInfo
}

func (m *dualModel) Info() models.DualEncoderInfo { return m.info }

// LoadClassifier is [Load] for a classifier, which takes the mean of the vision tower's patches.
func LoadClassifier(p nn.Params, c *ClassifierConfig) models.ImageClassifier {
	patches := c.head.Body.loadPatchFeatures(p)
	mean := func(pixels *tensor.Tensor) *tensor.Tensor { return patches(pixels).Mean(1) }
	return c.head.Load(p.Sub("classifier"), mean, c.head.Body.vision.Hidden)
}
