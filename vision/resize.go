package vision

import (
	"encoding/binary"
	"fmt"
	"image"
)

// Resize returns a picture at another size, in the form that [RGB] gives. Every pixel is that of Pillow 13's resize.
// It panics if the picture is empty, the filter is unknown, or the size is empty or over [MaxPixels].
func Resize(img image.Image, width, height int, filter Filter) *image.RGBA {
	size := image.Pt(width, height)
	if checkSize(size) != nil || img.Bounds().Empty() || filter < Nearest || filter > Hamming {
		panic(fmt.Sprintf("vision: cannot resize %v to %v with filter %d", img.Bounds().Size(), size, filter))
	}
	return resizePart(RGB(img), size, image.Rectangle{Max: size}, filter)
}

// resizePart computes only a part of the resized picture, and reads only what that needs.
func resizePart(src *image.RGBA, size image.Point, part image.Rectangle, filter Filter) *image.RGBA {
	from := src.Rect.Size()
	columns := filter.blends(from.X, size.X, part.Min.X, part.Max.X)
	rows := filter.blends(from.Y, size.Y, part.Min.Y, part.Max.Y)
	left, right := trim(columns)
	top, bottom := trim(rows)
	src = src.SubImage(image.Rect(left, top, right, bottom).Add(src.Rect.Min)).(*image.RGBA)

	// Each pass rounds to 8 bits, so their order shows in the result.
	if lost := from.Sub(size); lost.Y > max(2*lost.X, 0) {
		return blendColumns(blendRows(src, rows), columns)
	}
	return blendRows(blendColumns(src, columns), rows)
}

// trim returns the range of pixels that blends read, and has them count from its start.
func trim(blends []blend) (start, end int) {
	start = blends[0].first
	for i, b := range blends {
		end = max(end, b.first+len(b.weights))
		blends[i].first -= start
	}
	return start, end
}

// Both passes work on a pair of pixels in one word, so that one multiplication weighs a channel of both. Each sum has
// 32 bits, and starts from an offset that keeps it positive, or it would borrow from its neighbour.
const (
	lowBytes = 0xff<<32 | 0xff
	offset   = 1 << 31
	noSum    = (offset + 1<<(fractionBits-1)) * (1<<32 + 1) // with the half that rounds
)

// pixelOf returns the pixel whose sums are the low halves of r, g and b.
func pixelOf(r, g, b uint64) uint32 { return level(r) | level(g)<<8 | level(b)<<16 | 0xff<<24 }

func level(sum uint64) uint32 { return uint32(clip(int32(sum^offset) >> fractionBits)) }

// blendColumns changes a picture's width. A pair is a pixel and the one below it.
func blendColumns(src *image.RGBA, columns []blend) *image.RGBA {
	height := src.Rect.Dy()
	dst := image.NewRGBA(image.Rect(0, 0, len(columns), height))
	pairs := make([][3]uint64, src.Rect.Dx())
	for y := 0; y < height; y += 2 {
		below := min(y+1, height-1)
		upper, lower := row(src, y), row(src, below)
		for x := range pairs {
			pair := uint64(binary.LittleEndian.Uint32(upper[4*x:])) | uint64(binary.LittleEndian.Uint32(lower[4*x:]))<<32
			p := &pairs[x]
			p[0], p[1], p[2] = pair&lowBytes, pair>>8&lowBytes, pair>>16&lowBytes
		}
		upper, lower = row(dst, y), row(dst, below)
		for x, column := range columns {
			r, g, b := sumAcross(pairs[column.first:], column.weights)
			binary.LittleEndian.PutUint32(upper[4*x:], pixelOf(r, g, b))
			binary.LittleEndian.PutUint32(lower[4*x:], pixelOf(r>>32, g>>32, b>>32))
		}
	}
	return dst
}

//go:noinline
func sumAcross(pairs [][3]uint64, weights []int32) (r, g, b uint64) { // Inlined, its sums would not stay in registers.
	r, g, b = noSum, noSum, noSum
	pairs = pairs[:len(weights)]
	for i, weight := range weights {
		w, p := uint64(weight), &pairs[i]
		r, g, b = r+p[0]*w, g+p[1]*w, b+p[2]*w
	}
	return r, g, b
}

// blendRows changes a picture's height. A pair is a pixel and the next.
func blendRows(src *image.RGBA, rows []blend) *image.RGBA {
	width := src.Rect.Dx()
	if width == 1 {
		dst := blendRows(blendColumns(src, nearest(1, 2, 0, 2)), rows)
		return blendColumns(dst, nearest(2, 1, 0, 1))
	}
	dst := image.NewRGBA(image.Rect(0, 0, width, len(rows)))
	for y, from := range rows {
		to := row(dst, y)
		for x := 0; x < width; x += 2 {
			at := 4 * min(x, width-2) // The last pair of an odd width overlaps the one before.
			r, g, b := sumDown(src.Pix[from.first*src.Stride+at:], src.Stride, from.weights)
			binary.LittleEndian.PutUint64(to[at:], uint64(pixelOf(r, g, b))|uint64(pixelOf(r>>32, g>>32, b>>32))<<32)
		}
	}
	return dst
}

//go:noinline
func sumDown(pixels []uint8, stride int, weights []int32) (r, g, b uint64) {
	r, g, b = noSum, noSum, noSum
	at := 0
	for _, weight := range weights {
		w, pair := uint64(weight), binary.LittleEndian.Uint64(pixels[at:at+8])
		r, g, b = r+pair&lowBytes*w, g+pair>>8&lowBytes*w, b+pair>>16&lowBytes*w
		at += stride
	}
	return r, g, b
}
