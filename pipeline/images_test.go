package pipeline_test

import (
	"context"
	"errors"
	"image"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/models"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tensor"
	"github.com/wick/wick/vision"
)

// sure returns a result whose failure would mean that the test itself is broken.
func sure[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// brightness is a model of each kind, whose answers are the mean of a picture's levels.
type brightness struct{}

func (brightness) EmbedImages(pixels *tensor.Tensor) *tensor.Tensor { return pixels.Mean(2, 3) }
func (b brightness) Forward(pixels *tensor.Tensor) *tensor.Tensor   { return b.EmbedImages(pixels) }
func (brightness) Labels() []string                                 { return []string{"red", "green", "blue"} }

func (b brightness) Info() models.ImageClassifierInfo {
	return models.ImageClassifierInfo{Labels: b.Labels(), Scoring: models.ScoreRaw}
}

func (b brightness) Detect(pixels *tensor.Tensor) (scores, boxes *tensor.Tensor) {
	box := tensor.FromSlice(pixels, []float32{0.25, 0, 1, 0.5}, 1, 1, 4)
	return b.EmbedImages(pixels).Unsqueeze(1), box.Expand(pixels.Dim(0), 1, 4)
}

func plainProcessor(more string) *vision.Processor {
	return sure(vision.ParseProcessor([]byte(`{"do_normalize": false, `+more+`}`), "vit"))
}

func green(bounds image.Rectangle, level uint8) image.Image {
	picture := image.NewNRGBA(bounds)
	for pixel := range slices.Chunk(picture.Pix, 4) {
		pixel[1], pixel[3] = level, 0xff
	}
	return picture
}

func TestConcurrentPicturesOfManySizesGetTheirOwnResults(t *testing.T) {
	e := sure(pipeline.NewImageEmbedder(brightness{}, plainProcessor(`"do_resize": false`), device.CPU()))
	var callers sync.WaitGroup
	for caller := range 6 {
		callers.Go(func() {
			var pictures []image.Image
			for i := range 1 + 7*caller {
				pictures = append(pictures, green(image.Rect(0, 0, 5+i/3, 4), uint8(40*caller+i)))
			}
			embeddings, err := e.EmbedImages(t.Context(), pictures)
			if err != nil || len(embeddings) != len(pictures) {
				t.Error(len(embeddings), err)
			}
			for i, got := range embeddings {
				if want := float64(40*caller + i); math.Abs(float64(got.Vector[1])*255-want) > 0.01 {
					t.Errorf("picture %d of caller %d: got %v, want %v/255", i, caller, got.Vector, want)
				}
			}
		})
	}
	callers.Wait()
}

func TestBoxesAreInTheCoordinatesOfTheWholePicture(t *testing.T) {
	d := sure(pipeline.NewDetector(brightness{}, plainProcessor(`"size": 8`), device.CPU()))
	picture := green(image.Rect(100, 200, 140, 260), 0xff)
	fitted := sure(d.Fit(picture))
	found, err := d.Detect(t.Context(), []image.Image{picture, fitted, green(picture.Bounds(), 100)})
	want := []pipeline.Detection{{
		Label: pipeline.Label{Name: "green", Score: 1}, Box: pipeline.Box{Left: 110, Top: 200, Right: 140, Bottom: 230},
	}}
	if err != nil || !slices.Equal(found[0], want) || !slices.Equal(found[1], want) || len(found[2]) != 0 {
		t.Errorf("got %v, %v", found, err)
	}
	if fitted.Bounds().Dx() != 8 {
		t.Errorf("the fitted picture is %v", fitted.Bounds())
	}
}

func TestBadCallsWithPicturesAreErrors(t *testing.T) {
	c := sure(pipeline.NewImageClassifier(brightness{}, plainProcessor(`"size": 8`), device.CPU()))
	good := green(image.Rect(0, 0, 3, 3), 9)
	for _, bad := range []image.Image{nil, (*image.RGBA)(nil), &image.Gray{}, image.White} {
		_, err := c.Classify(t.Context(), []image.Image{good, bad})
		if !errors.Is(err, pipeline.ErrInvalidInput) || !strings.Contains(err.Error(), "index 1") {
			t.Errorf("a %T: %v", bad, err)
		}
	}
	if classes, err := c.Classify(t.Context(), []image.Image{good}, pipeline.TopN(1)); err != nil ||
		classes[0].Name != "green" || len(classes[0].Labels) != 1 {
		t.Errorf("got %v, %v", classes, err)
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := c.Classify(cancelled, []image.Image{good}); !errors.Is(err, context.Canceled) {
		t.Errorf("once cancelled: %v", err)
	}
	c.Close()
	if _, err := c.Classify(t.Context(), []image.Image{good}); !errors.Is(err, pipeline.ErrClosed) {
		t.Errorf("once closed: %v", err)
	}
}

func TestImageModelsHaveTheirTasksOrNameWhatIsWrong(t *testing.T) {
	for _, c := range []struct{ model, file, old, new, want string }{
		{"vit", "config.json", "", "", "classify-images embed"},
		{"siglip", "config.json", "", "", "embed"},
		{"detr", "config.json", "", "", "detect"},
		{"vit", "config.json", `"num_channels": 3`, `"num_channels": 1`, "num_channels = 1"},
		{"vit", "config.json", `"patch_size": 8`, `"patch_size": 0`, "patch_size is 0"},
		{"vit", "preprocessor_config.json", "ViTImage", "BeitImage", "BeitImageProcessor"},
		{"clip", "config.json", "quick_gelu", "mish", "mish"},
		{"resnet", "config.json", `"bottleneck"`, `"wide"`, `layer_type "wide"`},
		{"detr", "config.json", `"sine"`, `"learned"`, "position_embedding_type"},
		{"detr", "config.json", `"resnet"`, `"swin"`, `backbone of type "swin"`},
		{"detr", "config.json", "ObjectDetection", "Segmentation", "no object-detection head"},
	} {
		folder := t.TempDir()
		err := os.CopyFS(folder, os.DirFS("../weights/tiny-"+c.model))
		text := strings.ReplaceAll(string(sure(os.ReadFile(filepath.Join(folder, c.file)))), c.old, c.new)
		err = errors.Join(err, os.WriteFile(filepath.Join(folder, c.file), []byte(text), 0o600))
		checkpoint := sure(loader.Open(t.Context(), folder))
		tasks, refusal := pipeline.Tasks(t.Context(), checkpoint)
		if err = errors.Join(err, checkpoint.Close()); err != nil {
			t.Fatal(err)
		}
		if strings.Join(tasks, " ") != c.want && (refusal == nil || !strings.Contains(refusal.Error(), c.want)) {
			t.Errorf("%s with %s: got %v and %v, want %q", c.model, c.new, tasks, refusal, c.want)
		}
	}
}
