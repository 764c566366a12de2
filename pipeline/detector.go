package pipeline

import (
	"context"
	"fmt"
	"image"
	"math"
	"slices"

	"github.com/wick/wick/device"
	"github.com/wick/wick/models"
	"github.com/wick/wick/pipeline/internal/viewer"
	"github.com/wick/wick/tensor"
	"github.com/wick/wick/vision"
)

// Detector finds objects in pictures, as transformers' object-detection pipeline does.
type Detector struct {
	imageTask
	labels []string
}

// Detection is an object in a picture.
type Detection struct {
	Label
	Box Box `json:"box"`
}

// Box is where an object is, in the coordinates of its picture. It may reach a little past the picture's edge.
type Box struct {
	Left   float32 `json:"xmin"`
	Top    float32 `json:"ymin"`
	Right  float32 `json:"xmax"`
	Bottom float32 `json:"ymax"`
}

// Rect returns the box in whole pixels.
func (b Box) Rect() image.Rectangle {
	round := func(x float32) int { return int(math.Round(float64(x))) }
	return image.Rect(round(b.Left), round(b.Top), round(b.Right), round(b.Bottom))
}

// OpenDetector opens an object detector by its hub name, folder or file, downloading what it needs.
func OpenDetector(ctx context.Context, name string, opts ...Option) (*Detector, error) {
	return open(ctx, name, opts, func(r *resources) (*Detector, error) {
		model, processor, err := loadImageModel(ctx, r, detectors)
		if err != nil {
			return nil, err
		}
		return startDetector(r, model, processor)
	})
}

// NewDetector returns a detector for a model of your own, whose weights are on dev.
func NewDetector(model models.Detector, processor *vision.Processor, dev *device.Device, opts ...Option,
) (*Detector, error) {
	r, err := ownImageModel(model, processor, dev, opts)
	if err != nil {
		return nil, err
	}
	return startDetector(r, model, processor)
}

// proposalSize is how many numbers the viewer gives for a box: its four edges, its best label and the score of that.
const proposalSize = 6

func startDetector(r *resources, model models.Detector, processor *vision.Processor) (*Detector, error) {
	if processor.Crops() {
		return nil, invalid("the image processor crops pictures, so boxes would be misplaced; turn off do_center_crop")
	}
	propose := func(pixels *tensor.Tensor) *tensor.Tensor {
		scores, boxes := model.Detect(pixels)
		best, label := scores.TopK(1, 2, tensor.Descending)
		return tensor.Cat(2, boxes, label.To(tensor.F32), best)
	}
	return &Detector{imageTask{r, viewer.New(r.life, r.device, processor, propose)}, model.Labels()}, nil
}

// A DetectOption changes what a [Detector] reports.
type DetectOption func(*detectRequest)

type detectRequest struct{ threshold float64 }

// Threshold sets the score that an object must be above, by default 0.5.
func Threshold(score float64) DetectOption { return func(r *detectRequest) { r.threshold = score } }

// Detect returns the objects in each picture, the surest first.
func (d *Detector) Detect(ctx context.Context, images []image.Image, opts ...DetectOption) ([][]Detection, error) {
	request := detectRequest{threshold: 0.5}
	for _, opt := range opts {
		opt(&request)
	}
	if !(request.threshold >= 0 && request.threshold <= 1) {
		return nil, invalid("the threshold must be between 0 and 1, not %v", request.threshold)
	}
	outputs, err := d.viewer.View(ctx, images)
	if err != nil {
		return nil, err
	}
	results := make([][]Detection, len(outputs))
	for i, proposals := range outputs {
		found, bounds := []Detection{}, d.viewer.Bounds(images[i])
		for p := range slices.Chunk(proposals, proposalSize) {
			if len(p) < proposalSize || p[4] < 0 || int(p[4]) >= len(d.labels) {
				return nil, fmt.Errorf("the model's output is not boxes with scores for its %d labels", len(d.labels))
			}
			if label := (Label{d.labels[int(p[4])], p[5]}); float64(label.Score) > request.threshold {
				found = append(found, Detection{label, place(p, bounds)})
			}
		}
		results[i] = rank(ranking{}, found, func(d Detection) float32 { return d.Score })
	}
	return results, nil
}

// place returns the box whose edges lie at the given fractions of a picture.
func place(edges []float32, picture image.Rectangle) Box {
	x := func(fraction float32) float32 { return float32(picture.Min.X) + fraction*float32(picture.Dx()) }
	y := func(fraction float32) float32 { return float32(picture.Min.Y) + fraction*float32(picture.Dy()) }
	return Box{x(edges[0]), y(edges[1]), x(edges[2]), y(edges[3])}
}
