package vision

import (
	"crypto/sha256"
	"image"
	"image/color"
	"sync"
)

// A File is a picture that has yet to be decoded. It knows its size, and takes no more memory than its bytes, so that a
// conversation can hold many. A chat decodes it only when a model has to look at it.
type File struct {
	format format
	data   []byte
	size   image.Point // as stored
	turn   int         // its EXIF orientation

	pixels func() (*image.RGBA, error) // for At
}

// NewFile checks the header of a file as [Decode] does. It keeps data, which must not change.
func NewFile(data []byte) (*File, error) {
	kind, err := identify(data[:min(len(data), headBytes)], "")
	if err != nil {
		return nil, err
	}
	header, err := kind.header(data)
	if err != nil {
		return nil, kind.explain(err, "")
	}
	f := &File{format: kind, data: data, size: image.Pt(header.Width, header.Height), turn: orientation(kind.exif(data))}
	f.pixels = sync.OnceValues(f.Decode)
	return f, checkSize(f.size)
}

// Decode returns the picture as the function [Decode] does, and does not keep it.
func (f *File) Decode() (*image.RGBA, error) {
	picture, err := f.format.decode(f.data, f.size)
	if err != nil {
		return nil, f.format.explain(err, "")
	}
	return upright(RGB(picture), f.turn), nil
}

// Sum returns the SHA-256 of the file.
func (f *File) Sum() [sha256.Size]byte { return sha256.Sum256(f.data) }

// Bounds returns those of the upright picture.
func (f *File) Bounds() image.Rectangle {
	if f.turn >= 5 && f.turn <= 8 {
		return image.Rect(0, 0, f.size.Y, f.size.X)
	}
	return image.Rectangle{Max: f.size}
}

// ColorModel implements [image.Image].
func (f *File) ColorModel() color.Model { return color.RGBAModel }

// At implements [image.Image]. The first call decodes the picture and keeps it. A damaged one is black.
func (f *File) At(x, y int) color.Color {
	picture, err := f.pixels()
	if err != nil {
		return color.RGBA{A: 0xff}
	}
	return picture.At(x, y)
}
