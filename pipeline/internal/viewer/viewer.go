// Package viewer is what the tasks on pictures share: it prepares them, and runs a model on batches of them.
package viewer

import (
	"cmp"
	"context"
	"errors"
	"image"
	"math"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/wick/wick/device"
	"github.com/wick/wick/pipeline/internal/gather"
	"github.com/wick/wick/pipeline/internal/input"
	"github.com/wick/wick/pipeline/internal/life"
	"github.com/wick/wick/tensor"
	"github.com/wick/wick/vision"
)

// A Model maps pixels, [batch, 3, height, width], to [batch, ...].
type Model func(pixels *tensor.Tensor) *tensor.Tensor

// A Viewer is safe for concurrent use. Concurrent calls share passes.
type Viewer struct {
	life      *life.Life
	device    *device.Device
	processor *vision.Processor
	model     Model
	batch     int // pictures of the usual size in a pass
	queue     *gather.Queue[*image.RGBA, []float32]
}

const usualPixels = 224 * 224

// New returns a viewer for a model whose weights are on dev.
func New(l *life.Life, dev *device.Device, processor *vision.Processor, model Model) *Viewer {
	v := &Viewer{life: l, device: dev, processor: processor, model: model, batch: 64}
	if dev.IsCPU() { // It needs enough rows for its threads in the last layers, and no more.
		v.batch = min(max(4, dev.Threads()), 32)
	}
	v.queue = gather.New(v.batch*usualPixels, v.pass)
	return v
}

// A fitted picture has been resized and cropped for a viewer.
type fitted struct {
	*image.RGBA
	by       *Viewer
	original image.Rectangle
}

// Fit resizes and crops a picture, unless it is the result of that.
func (v *Viewer) Fit(img image.Image) (image.Image, error) {
	if f, ok := img.(fitted); ok && f.by == v {
		return f, nil
	}
	var f fitted
	err := life.Contain(func() (err error) { // The picture may be a user's own type, or a nil pointer.
		if f.RGBA, err = v.processor.Fit(img); err == nil {
			f.by, f.original = v, img.Bounds()
		}
		return err
	})
	if err != nil {
		return nil, input.Errorf("%w", err)
	}
	return f, nil
}

// Bounds returns those of a picture before the viewer fitted it.
func (v *Viewer) Bounds(img image.Image) image.Rectangle {
	if f, ok := img.(fitted); ok && f.by == v {
		return f.original
	}
	return img.Bounds()
}

// View returns the model's output for each picture, as one call. It fits a batch at a time.
func (v *Viewer) View(ctx context.Context, images []image.Image) (outputs [][]float32, err error) {
	err = v.life.Call(ctx, func(ctx context.Context) error {
		served := 0
		for batch := range slices.Chunk(images, v.batch) {
			pictures, err := v.fitAll(ctx, batch, len(outputs))
			if err != nil {
				return err
			}
			size := 0
			for _, picture := range pictures {
				size = max(size, picture.Rect.Dx()*picture.Rect.Dy())
			}
			for part := range slices.Chunk(pictures, max(v.batch*usualPixels/size, 1)) {
				served += len(part) * size
				rows, err := v.queue.Run(ctx, part, len(part)*size, served)
				if err != nil {
					return err
				}
				outputs = append(outputs, rows...)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return outputs, nil
}

func (v *Viewer) fitAll(ctx context.Context, images []image.Image, first int) ([]*image.RGBA, error) {
	pictures := make([]*image.RGBA, len(images))
	var group errgroup.Group
	group.SetLimit(max(v.device.Threads(), 1))
	for i, img := range images {
		group.Go(func() error {
			f, err := v.Fit(img)
			if err != nil {
				return input.Errorf("the picture at index %d: %w", first+i, err)
			}
			pictures[i] = f.(fitted).RGBA
			return nil
		})
	}
	return pictures, cmp.Or(group.Wait(), ctx.Err())
}

// pass runs pictures, as one batch unless their sizes differ. Padding would change the results.
func (v *Viewer) pass(pictures []*image.RGBA) (outputs [][]float32, err error) {
	for len(pictures) > 0 {
		n := slices.IndexFunc(pictures, func(p *image.RGBA) bool { return p.Rect != pictures[0].Rect })
		if n < 0 {
			n = len(pictures)
		}
		rows, err := v.forward(pictures[:n])
		if err != nil {
			return nil, err
		}
		outputs, pictures = append(outputs, rows...), pictures[n:]
	}
	return outputs, nil
}

func (v *Viewer) forward(pictures []*image.RGBA) (rows [][]float32, err error) {
	var values []float32
	err = v.life.Run(func() error {
		tensor.Within(v.device, func(scope tensor.Place) {
			values = tensor.ToSlice[float32](v.model(v.processor.Tensor(scope, pictures...)).Reshape(len(pictures), -1))
		})
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(values) == 0 || slices.ContainsFunc(values, func(x float32) bool { return math.IsNaN(float64(x - x)) }) {
		return nil, errors.New("the model's output is empty or not finite; its weights may be damaged")
	}
	for row := range slices.Chunk(values, len(values)/len(pictures)) {
		rows = append(rows, slices.Clone(row)) // so that keeping one result does not keep the batch
	}
	return rows, nil
}
