package vision

import (
	"encoding/json"
	"fmt"
	"image"
	"image/draw"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/device"
)

// noise is the picture that picture_files.py makes, as a part of a larger one.
func noise(width, height int) *image.RGBA {
	larger := image.NewRGBA(image.Rect(-3, 0, width+5, height+9))
	picture := larger.SubImage(image.Rect(2, 7, width+2, height+7)).(*image.RGBA)
	var index uint32
	for y := range height {
		for pixel := range slices.Chunk(row(picture, y), 4) {
			for c := range 3 {
				pixel[c] = uint8(index * index * 2654435761 >> 24)
				index++
			}
			pixel[3] = 0xff
		}
	}
	return picture
}

func TestResizeGivesPillowsPixels(t *testing.T) {
	for _, c := range recorded[struct {
		From, To [2]int
		Filter   Filter
		Digest   string
	}](t, "resized.json") {
		if digest(levels(t, Resize(noise(c.From[0], c.From[1]), c.To[0], c.To[1], c.Filter))) != c.Digest {
			t.Errorf("%v to %v with filter %d differs", c.From, c.To, c.Filter)
		}
	}
}

func TestProcessorsGiveTransformersValues(t *testing.T) {
	dev := device.CPU()
	for _, c := range recorded[struct {
		Config json.RawMessage
		From   [2]int
		Shape  []int
		Digest string
	}](t, "processed.json") {
		p, err := ParseProcessor(c.Config, "")
		if err != nil {
			t.Fatal(err)
		}
		fitted, err := p.Fit(noise(c.From[0], c.From[1]))
		if err != nil {
			t.Fatal(err)
		}
		pixels := p.Tensor(dev, fitted)
		if !slices.Equal(pixels.Shape(), c.Shape) || digest(pixels.Bytes()) != c.Digest {
			t.Errorf("%s of %v differs; the shape is %v, want %v", c.Config, c.From, pixels.Shape(), c.Shape)
		}
	}
}

func TestWrongSettingsAreNamed(t *testing.T) {
	for config, want := range map[string]string{
		`{"image_processor_type": "BeitImageProcessor"}`: "BeitImageProcessor",
		`{"size": {"longest_edge": 5}}`:                  "size must have",
		`{"size": 100000}`:                               "from 1 to 8192",
		`{"size": "big"}`:                                "size must have",
		`{"resample": 9}`:                                "resample 9",
		`{"do_resize": "yes"}`:                           "do_resize cannot be a JSON string",
		`{"image_mean": [0.5]}`:                          "image_mean",
		`{"image_mean": [null, 0, 0]}`:                   "image_mean",
		`{"image_mean": 1e308}`:                          "image_mean",
		`{"image_std": 0}`:                               "image_std",
		`{"do_center_crop": true}`:                       "crop_size",
		`{"pad_size": {"height": 5, "width": 5}}`:        "pad_size",
		`{"crop_pct": 0}`:                                "crop_pct",
	} {
		if _, err := ParseProcessor([]byte(config), "resnet"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", config, err, want)
		}
	}
}

func TestOddPicturesFitOrAreRefused(t *testing.T) {
	strip := image.NewGray(image.Rect(0, 0, 1, 200_000))
	for modelType, want := range map[string]image.Point{"clip": {224, 224}, "vit": {224, 224}, "detr": {1, 1333}} {
		p, _ := ParseProcessor([]byte("{}"), modelType)
		if fitted, err := p.Fit(strip); err != nil || fitted.Rect.Size() != want {
			t.Errorf("%s: %v", modelType, err)
		}
	}
	uncropped, _ := ParseProcessor([]byte(`{"do_center_crop": false}`), "clip")
	for _, picture := range []image.Image{strip, nil, image.Black, &image.RGBA{}} {
		if _, err := uncropped.Fit(picture); err == nil {
			t.Errorf("a %T was accepted", picture)
		}
	}
}

func BenchmarkResize(b *testing.B) {
	for _, c := range [][5]int{{640, 427, 383, 256, 3}, {4000, 3000, 224, 224, 2}, {640, 427, 2048, 1366, 1}} {
		picture := image.NewRGBA(image.Rect(0, 0, c[0], c[1]))
		draw.Draw(picture, picture.Rect, noise(c[0], c[1]), image.Pt(2, 7), draw.Src)
		b.Run(fmt.Sprintf("%dx%d-to-%dx%d", c[0], c[1], c[2], c[3]), func(b *testing.B) {
			for b.Loop() {
				Resize(picture, c[2], c[3], Filter(c[4]))
			}
		})
	}
}
