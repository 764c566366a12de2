package vision

import (
	"bytes"
	"encoding/binary"
	"errors"
	"image"
	"slices"

	"golang.org/x/image/webp"
)

// decodeWebP does two things that the library leaves out: animations, and the narrow range of lossy colours.
func decodeWebP(file []byte, size image.Point) (image.Image, error) {
	var at image.Point
	if frame := webpChunk(file, "ANMF"); len(frame) > frameHeaderBytes {
		at, file = image.Pt(2*uint24(frame), 2*uint24(frame[3:])), still(frame)
		if at.X+uint24(frame[6:]) >= size.X || at.Y+uint24(frame[9:]) >= size.Y {
			return nil, errors.New("a frame is larger than the picture")
		}
	}
	picture, err := webp.Decode(bytes.NewReader(file))
	switch lossy := picture.(type) {
	case nil:
		return nil, err
	case *image.YCbCr:
		picture = fromYCbCr(lossy, videoRange)
	case *image.NYCbCrA:
		rgb := fromYCbCr(&lossy.YCbCr, videoRange)
		for i, alpha := range lossy.A {
			rgb.Pix[4*i+3] = alpha
		}
		picture = (*image.NRGBA)(rgb)
	}
	return onCanvas(picture, at, size), nil
}

const frameHeaderBytes = 16 // its left, top, width, height and duration in three bytes each, and flags

// still makes a file of one frame of an animation.
func still(frame []byte) []byte {
	var flags [4]byte
	size, chunks := frame[6:12], frame[frameHeaderBytes:]
	if bytes.HasPrefix(chunks, []byte("ALPH")) {
		flags[0] = 0x10
	}
	body := slices.Concat([]byte("WEBPVP8X\x0a\x00\x00\x00"), flags[:], size, chunks)
	return append(binary.LittleEndian.AppendUint32([]byte("RIFF"), uint32(len(body))), body...)
}

// webpChunk returns the content of the first chunk of this name, or nil.
func webpChunk(file []byte, name string) []byte {
	for rest := after(file, 12); len(rest) >= 8; {
		length := int(binary.LittleEndian.Uint32(rest[4:]))
		if string(rest[:4]) == name {
			return rest[8:min(8+length, len(rest))]
		}
		rest = after(rest, 8+length+length%2)
	}
	return nil
}

func uint24(b []byte) int { return int(b[0]) | int(b[1])<<8 | int(b[2])<<16 }
