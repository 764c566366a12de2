package main

import (
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"image/png"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/gomedium"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"

	"github.com/wick/wick/pipeline"
)

// imageEncoder returns the encoder that a file's name asks for.
func imageEncoder(path string) (func(io.Writer, image.Image) error, error) {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".png":
		return png.Encode, nil
	case ".jpg", ".jpeg":
		return func(w io.Writer, img image.Image) error { return jpeg.Encode(w, img, &jpeg.Options{Quality: 90}) }, nil
	}
	return nil, fmt.Errorf("cannot write %s: the name must end in .png or .jpg", path)
}

// boxColours are light enough for black writing. Labels take them in turn.
var boxColours = []color.RGBA{
	{0x56, 0xb4, 0xe9, 0xff}, {0xf0, 0xe4, 0x42, 0xff}, {0x4d, 0xd0, 0xa0, 0xff},
	{0xf5, 0x8f, 0xc7, 0xff}, {0xff, 0xa6, 0x30, 0xff}, {0xc0, 0xa8, 0xff, 0xff},
}

// drawObjects outlines and names objects, at a size that suits the picture. The first are drawn on top.
func drawObjects(picture *image.RGBA, objects []pipeline.Detection) error {
	line := max(2, max(picture.Rect.Dx(), picture.Rect.Dy())/400)
	typeface, err := opentype.Parse(gomedium.TTF)
	if err != nil {
		return err
	}
	face, err := opentype.NewFace(typeface, &opentype.FaceOptions{Size: float64(6 * line), DPI: 72})
	if err != nil {
		return err
	}
	colours := map[string]color.Color{}
	for _, o := range objects {
		if colours[o.Name] == nil {
			colours[o.Name] = boxColours[len(colours)%len(boxColours)]
		}
	}
	fill := func(r image.Rectangle, label string) {
		draw.Draw(picture, r, image.NewUniform(colours[label]), image.Point{}, draw.Src)
	}

	for _, o := range slices.Backward(objects) {
		box := o.Box.Rect().Intersect(picture.Rect)
		inner := box.Inset(line)
		fill(image.Rect(box.Min.X, box.Min.Y, box.Max.X, inner.Min.Y), o.Name)
		fill(image.Rect(box.Min.X, inner.Max.Y, box.Max.X, box.Max.Y), o.Name)
		fill(image.Rect(box.Min.X, box.Min.Y, inner.Min.X, box.Max.Y), o.Name)
		fill(image.Rect(inner.Max.X, box.Min.Y, box.Max.X, box.Max.Y), o.Name)
	}
	for _, o := range slices.Backward(objects) { // Captions stand above their boxes, but within the picture.
		caption, corner := fmt.Sprintf("%s %.2f", oneLine(o.Name), o.Score), o.Box.Rect().Min
		size := image.Pt(font.MeasureString(face, caption).Ceil()+2*line, face.Metrics().Height.Ceil()+line)
		at := image.Pt(max(min(corner.X, picture.Rect.Max.X-size.X), 0), max(corner.Y-size.Y, 0))
		fill(image.Rectangle{at, at.Add(size)}, o.Name)
		baseline := fixed.P(at.X+line, at.Y+line/2+face.Metrics().Ascent.Ceil())
		(&font.Drawer{Dst: picture, Src: image.Black, Face: face, Dot: baseline}).DrawString(caption)
	}
	return nil
}
