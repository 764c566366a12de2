package vision

import (
	"bytes"
	"encoding/binary"
	"image"
	"io"
	"slices"

	"golang.org/x/image/tiff"
)

// The tags that are read here, and the values that matter.
const (
	tagCompression, fax3, fax4                 = 259, 3, 4
	tagPhotometric, blackIsZero, inRGB, inInks = 262, 1, 2, 5
	tagOrientation                             = 274
	tagSamples                                 = 277
	tagPlanar, inPlanes                        = 284, 2
	tagExtraSamples, straightAlpha             = 338, 2
)

// A directory is the first list of tags in a TIFF file, or in EXIF data, which has the same form.
type directory struct {
	order interface {
		binary.ByteOrder
		binary.AppendByteOrder
	}
	entries [][]byte // each a tag, a type, a count and a value
}

// readDirectory returns as much of the directory as there is.
func readDirectory(file []byte) directory {
	const entryBytes = 12
	d := directory{order: binary.BigEndian}
	if len(file) < 8 {
		return d
	}
	if file[0] == 'I' {
		d.order = binary.LittleEndian
	}
	start := after(file, int(d.order.Uint32(file[4:])))
	for rest := after(start, 2); len(rest) >= entryBytes && len(d.entries) < int(d.order.Uint16(start)); {
		d.entries, rest = append(d.entries, rest[:entryBytes]), rest[entryBytes:]
	}
	return d
}

func (d directory) tag(entry []byte) int { return int(d.order.Uint16(entry)) }

// number returns the value of a tag that has one integer, or 0 if it is absent.
func (d directory) number(tag int) int {
	const long = 4
	for _, entry := range d.entries {
		switch {
		case d.tag(entry) != tag:
		case d.order.Uint16(entry[2:]) == long:
			return int(d.order.Uint32(entry[8:]))
		default:
			return int(d.order.Uint16(entry[8:]))
		}
	}
	return 0
}

func (d *directory) set(tag int, value uint16) {
	const short = 3
	entry := d.order.AppendUint32(d.order.AppendUint16(d.order.AppendUint16(nil, uint16(tag)), short), 1)
	d.entries = slices.DeleteFunc(d.entries, func(e []byte) bool { return d.tag(e) == tag })
	d.entries = append(d.entries, append(d.order.AppendUint16(entry, value), 0, 0))
	slices.SortFunc(d.entries, func(a, b []byte) int { return d.tag(a) - d.tag(b) })
}

func (d directory) isCMYK() bool {
	return d.number(tagPhotometric) == inInks && d.number(tagSamples) == 4
}

// forLibrary returns a file as the library can read it. That knows no CMYK, so a new directory calls the inks RGBA.
func forLibrary(file []byte) io.Reader {
	d := readDirectory(file)
	if !d.isCMYK() {
		return bytes.NewReader(file)
	}
	d.set(tagPhotometric, inRGB)
	d.set(tagExtraSamples, straightAlpha)
	mended := slices.Concat(file, d.order.AppendUint16(nil, uint16(len(d.entries))), slices.Concat(d.entries...))
	d.order.PutUint32(mended[4:], uint32(len(file)))
	return bytes.NewReader(mended)
}

func tiffHeader(file []byte) (image.Config, error) {
	if d := readDirectory(file); d.number(tagPlanar) == inPlanes && d.number(tagSamples) > 1 {
		return image.Config{}, tiff.UnsupportedError("colours in separate planes") // which the library would mix up
	}
	return tiff.DecodeConfig(forLibrary(file))
}

func decodeTIFF(file []byte, _ image.Point) (image.Image, error) {
	picture, err := tiff.Decode(forLibrary(file))
	d := readDirectory(file)
	switch p := picture.(type) {
	case *image.NRGBA:
		if d.isCMYK() {
			picture = (*image.CMYK)(p)
		}
	case *image.NRGBA64:
		if d.isCMYK() {
			err = tiff.UnsupportedError("CMYK in 16 bits")
		}
	case *image.Gray: // The library takes a fax's zero for white, whatever the file says.
		if c := d.number(tagCompression); (c == fax3 || c == fax4) && d.number(tagPhotometric) == blackIsZero {
			for i, level := range p.Pix {
				p.Pix[i] = ^level
			}
		}
	}
	return picture, err
}
