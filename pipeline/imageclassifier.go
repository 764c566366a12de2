package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"image"
	"slices"

	"github.com/wick/wick/device"
	"github.com/wick/wick/models"
	"github.com/wick/wick/pipeline/internal/viewer"
	"github.com/wick/wick/vision"
)

// ImageClassifier gives pictures labels, as transformers' image-classification pipeline does. One for labels of your
// own comes from [Embedder.ZeroShot]. Pictures are batched, those of concurrent calls too.
type ImageClassifier struct {
	imageTask
	info   models.ImageClassifierInfo
	logits func(output []float32) []float32 // or nil if the model's output is that
}

// OpenImageClassifier opens an image classifier by its hub name, folder or file, downloading what it needs.
func OpenImageClassifier(ctx context.Context, name string, opts ...Option) (*ImageClassifier, error) {
	return open(ctx, name, opts, func(r *resources) (*ImageClassifier, error) {
		if isDualEncoder(r.config, r.options) {
			return nil, invalid("%s has no labels of its own; give it some, to classify zero-shot", r.checkpoint.Name())
		}
		model, processor, err := loadImageModel(ctx, r, imageClassifiers)
		if err != nil {
			return nil, err
		}
		return startImageClassifier(r, model, processor)
	})
}

// NewImageClassifier returns a classifier for a model of your own, whose weights are on dev.
func NewImageClassifier(model models.ImageClassifier, processor *vision.Processor, dev *device.Device, opts ...Option,
) (*ImageClassifier, error) {
	r, err := ownImageModel(model, processor, dev, opts)
	if err != nil {
		return nil, err
	}
	return startImageClassifier(r, model, processor)
}

func startImageClassifier(r *resources, model models.ImageClassifier, processor *vision.Processor,
) (*ImageClassifier, error) {
	if len(model.Info().Labels) == 0 {
		return nil, invalid("the model has no labels")
	}
	task := imageTask{r, viewer.New(r.life, r.device, processor, model.Forward)}
	return &ImageClassifier{imageTask: task, info: model.Info()}, nil
}

// ZeroShot returns a classifier for any labels, as transformers' zero-shot-image-classification pipeline is. The model
// must embed both pictures and texts. The default template is "This is a photo of {}." SigLIP always gives each label a
// probability of its own, and CLIP never does.
//
// The classifier shares the embedder's model, so closing either closes both.
func (e *Embedder) ZeroShot(ctx context.Context, candidates Candidates) (*ImageClassifier, error) {
	switch {
	case e.viewer == nil || e.reader == nil:
		return nil, invalid("labels of your own need a model that embeds both pictures and texts, such as SigLIP or CLIP")
	case candidates.Independent && e.dual.Scoring == models.ScoreSoftmax:
		return nil, invalid("the model can only weigh labels against each other; to score each alone, choose SigLIP")
	}
	candidates.Template = cmp.Or(candidates.Template, "This is a photo of {}.")
	texts, err := candidates.hypotheses()
	if err != nil {
		return nil, err
	}
	embeddings, err := e.Embed(ctx, texts, Normalize())
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(embeddings, func(e Embedding) bool { return e.Dropped > 0 }); i >= 0 {
		return nil, fmt.Errorf("%w: the label %.40q in its template is over the model's %d tokens",
			ErrTooLong, candidates.Labels[i], e.MaxLength())
	}
	logits := func(picture []float32) []float32 {
		scaleToUnit(picture)
		logits := make([]float32, len(embeddings))
		for i, text := range embeddings {
			var cosine float64
			for j := range min(len(picture), len(text.Vector)) {
				cosine += float64(picture[j]) * float64(text.Vector[j])
			}
			logits[i] = float32(cosine*e.dual.LogitScale + e.dual.LogitBias)
		}
		return logits
	}
	info := models.ImageClassifierInfo{Labels: slices.Clone(candidates.Labels), Scoring: e.dual.Scoring}
	return &ImageClassifier{imageTask{e.resources, e.viewer}, info, logits}, nil
}

// Classify returns the labels of each picture, in order.
func (c *ImageClassifier) Classify(ctx context.Context, images []image.Image, opts ...RankOption,
) ([]Classification, error) {
	order, err := newRanking(opts)
	if err != nil {
		return nil, err
	}
	outputs, err := c.viewer.View(ctx, images)
	if err != nil {
		return nil, err
	}
	results := make([]Classification, len(outputs))
	for i, logits := range outputs {
		if c.logits != nil {
			logits = c.logits(logits)
		}
		if len(logits) != len(c.info.Labels) {
			return nil, fmt.Errorf("the model gives %d logits for its %d labels", len(logits), len(c.info.Labels))
		}
		switch c.info.Scoring {
		case models.ScoreSoftmax:
			logits = softmax(logits)
		case models.ScoreSigmoid:
			for j, logit := range logits {
				logits[j] = sigmoid(logit)
			}
		}
		results[i] = newClassification(c.info.Labels, logits, order, Length{})
	}
	return results, nil
}
