// Package vision turns image files into the pixels that a model takes, as Pillow and transformers do.
//
// [ReadFile] and [Decode] give a picture as it is meant to be seen: upright, opaque and in 8-bit RGB. A [Processor]
// then takes the steps of a model's preprocessor_config.json. A model that cuts pictures up in its own way takes those
// steps itself, with [Resize] and [Settings].
package vision

import (
	"bufio"
	"errors"
	"fmt"
	"image"
	"io"
	"io/fs"
	"os"
)

// MaxPixels is the most pixels that a picture may have, which then takes 480 MB. A file is checked by its header,
// before it is decoded.
const MaxPixels = 120_000_000

// maxFileBytes leaves room for MaxPixels uncompressed, in four channels of 16 bits.
const maxFileBytes = 1 << 30

// ReadFile is [Decode] for a file. Its errors name the file.
func ReadFile(path string) (*image.RGBA, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	picture, err := decode(file, path)
	if _, named := errors.AsType[*fs.PathError](err); err != nil && !named {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return picture, err
}

// Decode reads a JPEG, PNG, WebP, GIF, BMP or TIFF file, which it tells by its content. It turns the picture as its
// EXIF orientation says, and converts it as [RGB] does. Of several frames or pages, it reads the first.
//
// The error for a file of any other format matches [image.ErrFormat].
func Decode(r io.Reader) (*image.RGBA, error) { return decode(r, "") }

func decode(r io.Reader, path string) (*image.RGBA, error) {
	in := bufio.NewReader(io.LimitReader(r, maxFileBytes+1))
	head, err := in.Peek(headBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	f, err := identify(head, path)
	if err != nil {
		return nil, err
	}

	file, err := io.ReadAll(in)
	if err != nil {
		return nil, err
	}
	if len(file) > maxFileBytes {
		return nil, fmt.Errorf("the file is larger than the limit of %d GiB", maxFileBytes>>30)
	}

	header, err := f.header(file)
	if err != nil {
		return nil, f.explain(err, path)
	}
	size := image.Pt(header.Width, header.Height)
	if err := checkSize(size); err != nil {
		return nil, err
	}
	picture, err := f.decode(file, size)
	if err != nil {
		return nil, f.explain(err, path)
	}
	return upright(RGB(picture), orientation(f.exif(file))), nil
}

func checkSize(size image.Point) error {
	switch {
	case size.X < 1 || size.Y < 1:
		return fmt.Errorf("a picture of %d×%d pixels is empty", size.X, size.Y)
	case size.X > MaxPixels/size.Y:
		return fmt.Errorf("a picture of %d×%d pixels is over the limit of %d million", size.X, size.Y, MaxPixels/1_000_000)
	}
	return nil
}
