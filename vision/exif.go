package vision

import (
	"bytes"
	"encoding/binary"
	"image"
)

// Only one entry of EXIF is read, so nothing else that a camera or an editor got wrong there can matter.

const exifPrefix = "Exif\x00\x00"

func noExif([]byte) []byte          { return nil }
func exifOfTIFF(file []byte) []byte { return file }
func exifOfWebP(file []byte) []byte { return webpChunk(file, "EXIF") }

func exifOfJPEG(file []byte) []byte {
	const padding, startOfScan, app1 = 0xff, 0xda, 0xe1
	for rest := after(file, 2); len(rest) >= 4; {
		switch {
		case rest[0] != 0xff || rest[1] == padding:
			rest = rest[1:]
		case rest[1] == startOfScan:
			return nil
		case rest[1] == app1 && bytes.HasPrefix(rest[4:], []byte(exifPrefix)):
			return rest[4:]
		default:
			rest = after(rest, 2+int(binary.BigEndian.Uint16(rest[2:])))
		}
	}
	return nil
}

func exifOfPNG(file []byte) []byte {
	for rest := after(file, 8); len(rest) >= 8; rest = after(rest, 12+int(binary.BigEndian.Uint32(rest))) {
		if string(rest[4:8]) == "eXIf" {
			return rest[8:]
		}
	}
	return nil
}

// after returns what follows the first n bytes, if anything does.
func after(data []byte, n int) []byte { return data[min(n, len(data)):] }

// orientation returns the number from 1 to 8 that EXIF data gives, or 0.
func orientation(exif []byte) int {
	return readDirectory(bytes.TrimPrefix(exif, []byte(exifPrefix))).number(tagOrientation)
}

// turns says, for each orientation but the upright one, which of the stored axes run backwards, and whether the two
// have changed places.
var turns = map[int]struct{ mirrorX, mirrorY, transpose bool }{
	2: {true, false, false}, 3: {true, true, false}, 4: {false, true, false},
	5: {false, false, true}, 6: {false, true, true}, 7: {true, true, true}, 8: {true, false, true},
}

// upright turns a picture that was stored with the given orientation.
func upright(src *image.RGBA, orientation int) *image.RGBA {
	turn, ok := turns[orientation]
	if !ok {
		return src
	}
	// The source is read from start, with a step for each pixel and for each row of the result.
	width, height, start, across, down := src.Rect.Dx(), src.Rect.Dy(), 0, 4, src.Stride
	if turn.mirrorX {
		start, across = start+(width-1)*across, -across
	}
	if turn.mirrorY {
		start, down = start+(height-1)*down, -down
	}
	if turn.transpose {
		width, height, across, down = height, width, down, across
	}
	const strip = 64 // columns whose source stays in the cache
	dst := image.NewRGBA(image.Rect(0, 0, width, height))
	for left := 0; left < width; left += strip {
		for y := range height {
			to := row(dst, y)
			for x := left; x < min(left+strip, width); x++ {
				*(*[4]uint8)(to[4*x:]) = [4]uint8(src.Pix[start+y*down+x*across:])
			}
		}
	}
	return dst
}
