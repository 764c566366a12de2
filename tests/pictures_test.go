package tests

import (
	"encoding/json"
	"image"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/vision"
)

func init() {
	deviceChecks["pictures"] = func(t *testing.T, dev *device.Device) { checkImageModels(t, dev, "tiny", 1e-4) }
}

func TestRealImageModels(t *testing.T) {
	requireRealModels(t)
	checkImageModels(t, device.CPU(), "published", 1e-3)
}

// largeImageModels would add 1.2 GB to what CI downloads.
var largeImageModels = []string{"google/vit-base-patch16-224", "google/siglip-base-patch16-224"}

// pictureReference is what reference/pictures.py records. Its last text is too long for every model.
type pictureReference struct {
	Pictures, Texts, Labels []string
	Models                  []struct {
		Model                string
		Vectors, TextVectors [][]float32
		Labels, ZeroShot     [][]pipeline.Label
		Objects              [][]pipeline.Detection
	}
}

func checkImageModels(t *testing.T, dev *device.Device, group string, tolerance float64) {
	var ref pictureReference
	data := strings.ReplaceAll(string(must(os.ReadFile("testdata/pictures/"+group+".json"))), `"weights/`, `"../weights/`)
	must(0, json.Unmarshal([]byte(data), &ref))
	var pictures []image.Image
	for _, name := range ref.Pictures {
		pictures = append(pictures, must(vision.ReadFile("testdata/pictures/"+name)))
	}
	for _, want := range ref.Models {
		t.Run(filepath.Base(want.Model), func(t *testing.T) {
			if slices.Contains(largeImageModels, want.Model) {
				requireLargeModels(t)
			}
			ctx := t.Context()
			if want.Objects != nil {
				d := must(pipeline.OpenDetector(ctx, want.Model, pipeline.Device(dev)))
				defer d.Close()
				for i, found := range must(d.Detect(ctx, pictures, pipeline.Threshold(0))) {
					requireObjects(t, found, want.Objects[i], pictures[i].Bounds().Size(), tolerance)
				}
				return
			}
			e := must(pipeline.OpenEmbedder(ctx, want.Model, pipeline.Device(dev)))
			defer e.Close()
			requireVectors(t, "pictures", must(e.EmbedImages(ctx, pictures)), want.Vectors, tolerance)
			requireVectors(t, "a picture alone", must(e.EmbedImages(ctx, pictures[1:])), want.Vectors[1:], tolerance)
			if want.TextVectors != nil {
				requireVectors(t, "texts", must(e.Embed(ctx, ref.Texts)), want.TextVectors, tolerance)
				c := must(e.ZeroShot(ctx, pipeline.Candidates{Labels: ref.Labels}))
				requireLabels(t, must(c.Classify(ctx, pictures)), want.ZeroShot, tolerance)
			}
			if want.Labels != nil {
				c := must(pipeline.Open(ctx, want.Model, pipeline.Device(dev))).(*pipeline.ImageClassifier)
				defer c.Close()
				requireLabels(t, must(c.Classify(ctx, pictures)), want.Labels, tolerance)
			}
		})
	}
}

func requireVectors(t *testing.T, what string, got []pipeline.Embedding, want [][]float32, tolerance float64) {
	t.Helper()
	var values []float32
	for _, embedding := range got {
		values = append(values, embedding.Vector...)
	}
	requireWithin(t, what, values, slices.Concat(want...), tolerance)
}

// requireLabels compares scores by their ratio, since most are too small to differ by much.
func requireLabels(t *testing.T, got []pipeline.Classification, want [][]pipeline.Label, tolerance float64) {
	t.Helper()
	var ratios []float32
	for i, labels := range want {
		for j, label := range labels {
			if got[i].Labels[j].Name != label.Name || got[i].Label != got[i].Labels[0] {
				t.Fatalf("picture %d: got %v, want %v", i, got[i].Labels[:len(labels)], labels)
			}
			ratios = append(ratios, got[i].Labels[j].Score/label.Score)
		}
	}
	requireWithin(t, "ratios of scores", ratios, slices.Repeat([]float32{1}, len(ratios)), tolerance)
}

func requireObjects(t *testing.T, got, want []pipeline.Detection, size image.Point, tolerance float64) {
	t.Helper()
	numbers := func(objects []pipeline.Detection) (values []float32) {
		for _, o := range objects[:len(want)] {
			width, height := float32(size.X), float32(size.Y)
			values = append(values, o.Score, o.Box.Left/width, o.Box.Top/height, o.Box.Right/width, o.Box.Bottom/height)
		}
		return values
	}
	requireWithin(t, "scores and boxes", numbers(got), numbers(want), tolerance)
	for i := range want {
		if got[i].Name != want[i].Name {
			t.Errorf("object %d is %q, want %q", i, got[i].Name, want[i].Name)
		}
	}
}

func TestRealPhotographHasOneLabelInEveryFormatAndOrientation(t *testing.T) {
	requireRealModels(t)
	c := must(pipeline.OpenImageClassifier(t.Context(), "microsoft/resnet-50"))
	defer c.Close()
	paths := must(filepath.Glob("../vision/testdata/photo/*"))
	var pictures []image.Image
	for _, path := range paths {
		pictures = append(pictures, must(vision.ReadFile(path)))
	}
	for i, got := range must(c.Classify(t.Context(), pictures)) {
		if got.Name != "Egyptian cat" {
			t.Errorf("%s: %v", paths[i], got.Label)
		}
	}
	if len(paths) < 17 {
		t.Errorf("there are only %d files", len(paths))
	}
}
