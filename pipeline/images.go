package pipeline

import (
	"context"
	"encoding/json"
	"fmt"
	"image"

	"github.com/wick/wick/device"
	"github.com/wick/wick/pipeline/internal/viewer"
	"github.com/wick/wick/vision"
)

// An imageTask is what an [ImageClassifier] and a [Detector] have in common.
type imageTask struct {
	*resources
	viewer *viewer.Viewer
}

// Fit returns a picture as the model sees it, resized and cropped. The task takes that in place of the picture, with
// the same result. So pictures that wait for a batch need little memory, and can be prepared on your own goroutines.
func (t *imageTask) Fit(img image.Image) (image.Image, error) { return t.viewer.Fit(img) }

// loadImageModel loads a checkpoint's model, with the processor of its pictures.
func loadImageModel[Model any](ctx context.Context, r *resources, a architectures[Model],
	meanwhile ...func(context.Context) error,
) (model Model, processor *vision.Processor, err error) {
	if _, err := a.choose(r.config, r.options); err == nil { // or else load says what is wrong
		if processor, err = r.readProcessor(ctx); err != nil {
			return model, nil, err
		}
	}
	model, err = a.load(ctx, r, meanwhile...)
	return model, processor, err
}

func (r *resources) readProcessor(ctx context.Context) (*vision.Processor, error) {
	settings, file, err := r.readImageSettings(ctx)
	if err != nil {
		return nil, err
	}
	processor, err := vision.ParseProcessor(settings, modelType(r.config))
	if err != nil {
		return nil, fmt.Errorf("%s: %s: %w", r.checkpoint.Name(), file, err)
	}
	return processor, nil
}

// readImageSettings returns the settings of the model's image processor, and the name of the file that has them.
func (r *resources) readImageSettings(ctx context.Context) (settings json.RawMessage, file string, err error) {
	const newer, older = "processor_config.json", "preprocessor_config.json"
	var whole struct {
		Images *json.RawMessage `json:"image_processor"`
	}
	if err := r.readSettings(ctx, newer, &whole); err != nil {
		return nil, newer, err
	}
	if whole.Images != nil {
		return *whole.Images, newer, nil
	}
	err = r.readJSON(ctx, older, &settings)
	return settings, older, err
}

// ownImageModel is [own] for a model of pictures.
func ownImageModel(model any, processor *vision.Processor, dev *device.Device, opts []Option) (*resources, error) {
	if model == nil || processor == nil {
		return nil, invalid("the model and the processor must not be nil")
	}
	return own(dev, opts)
}
