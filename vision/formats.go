package vision

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/draw"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/image/bmp"
	"golang.org/x/image/webp"

	"github.com/wick/wick/internal/conversion"
)

// A format is a kind of file. One that has only a name and signatures is known, and not read.
type format struct {
	name       string
	signatures []string // how its files start; a ? stands for any byte
	header     func(file []byte) (image.Config, error)
	decode     func(file []byte, size image.Point) (image.Image, error)
	exif       func(file []byte) []byte
}

const (
	headBytes    = 32 // more than any signature
	firstFormats = "JPEG, PNG, WebP, GIF, BMP"
)

// formats are tried in order. Package image's own list is not used, since any package can add to it.
var formats = []format{
	{name: "Canon's raw format", signatures: []string{"II*\x00????CR\x02", "????ftypcrx "}},
	{"JPEG", []string{"\xff\xd8\xff"}, headerBy(jpeg.DecodeConfig), pixelsBy(jpeg.Decode), exifOfJPEG},
	{"PNG", []string{"\x89PNG"}, headerBy(png.DecodeConfig), pixelsBy(png.Decode), exifOfPNG},
	{"WebP", []string{"RIFF????WEBP"}, headerBy(webp.DecodeConfig), decodeWebP, exifOfWebP},
	{"GIF", []string{"GIF87a", "GIF89a"}, headerBy(gif.DecodeConfig), decodeGIF, noExif},
	{"BMP", []string{"BM????\x00\x00\x00\x00"}, headerBy(bmp.DecodeConfig), pixelsBy(bmp.Decode), noExif},
	{"TIFF", []string{"II*\x00", "MM\x00*"}, tiffHeader, decodeTIFF, exifOfTIFF},
	{name: "AVIF", signatures: []string{"????ftypavi", "????ftypmif1????avif", "????ftypmif1????mif1avif"}},
	{name: "HEIC", signatures: []string{"????ftyphei", "????ftyphev", "????ftypmif1", "????ftypmsf1"}},
	{name: "JPEG XL", signatures: []string{"\xff\x0a", "????JXL "}},
	{name: "JPEG 2000", signatures: []string{"????jP  ", "\xff\x4f\xff\x51"}},
	{name: "BigTIFF", signatures: []string{"II+\x00", "MM\x00+"}},
	{name: "Photoshop's format", signatures: []string{"8BPS"}},
	{name: "PDF", signatures: []string{"%PDF-"}},
	{name: "SVG", signatures: []string{"<svg"}},
}

// identify returns the format of a file that starts with head, if it is one that is read.
func identify(head []byte, path string) (format, error) {
	i := slices.IndexFunc(formats, func(f format) bool {
		return slices.ContainsFunc(f.signatures, func(signature string) bool { return startsWith(head, signature) })
	})
	switch {
	case len(head) == 0:
		return format{}, formatError("the file is empty")
	case i < 0:
		return format{}, formatError("not a " + firstFormats + " or TIFF file")
	case formats[i].decode == nil:
		return format{}, formatError(
			fmt.Sprintf("%s is not supported, only %s and TIFF; %s", formats[i].name, firstFormats, advice(path)))
	}
	return formats[i], nil
}

func startsWith(head []byte, signature string) bool {
	matches := len(head) >= len(signature)
	for i := 0; matches && i < len(signature); i++ {
		matches = signature[i] == '?' || signature[i] == head[i]
	}
	return matches
}

type formatError string

func (e formatError) Error() string { return string(e) }
func (formatError) Unwrap() error   { return image.ErrFormat }

func advice(path string) string {
	return "convert it with ImageMagick: magick " + conversion.Arguments(path, ".png", ".converted.png", runtime.GOOS)
}

// explain says what a decoder's error means for the user.
func (f format) explain(err error, path string) error {
	switch message := err.Error(); { // Each library has error types of its own, and some only have words.
	case errors.Is(err, io.EOF), strings.Contains(message, "EOF"), strings.Contains(message, ": short "),
		strings.Contains(message, "not enough"):
		return fmt.Errorf("the %s file is cut short: %w", f.name, io.ErrUnexpectedEOF)
	case strings.Contains(message, "unsupported"):
		return fmt.Errorf("this kind of %s is not supported (%w); %s", f.name, err, advice(path))
	}
	return fmt.Errorf("the %s file is damaged: %w", f.name, err)
}

func headerBy(decode func(io.Reader) (image.Config, error)) func([]byte) (image.Config, error) {
	return func(file []byte) (image.Config, error) { return decode(bytes.NewReader(file)) }
}

func pixelsBy(decode func(io.Reader) (image.Image, error)) func([]byte, image.Point) (image.Image, error) {
	return func(file []byte, _ image.Point) (image.Image, error) { return decode(bytes.NewReader(file)) }
}

func decodeGIF(file []byte, size image.Point) (image.Image, error) {
	frame, err := gif.Decode(bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	return onCanvas(frame, frame.Bounds().Min, size), nil
}

// onCanvas places an animation's frame, which need not fill the picture.
func onCanvas(frame image.Image, at, size image.Point) image.Image {
	if at == (image.Point{}) && frame.Bounds().Size() == size {
		return frame
	}
	canvas, rgb := image.NewRGBA(image.Rectangle{Max: size}), RGB(frame)
	draw.Draw(canvas, canvas.Rect.Add(at), rgb, rgb.Rect.Min, draw.Src)
	return canvas
}
