package vision

import "image"

// A colourRange holds the factors of BT.601, in 16 fractional bits.
type colourRange struct{ black, luma, redOfCr, greenOfCb, greenOfCr, blueOfCb int32 }

var (
	fullRange  = colourRange{0, 65536, 91881, 22554, 46802, 116130}   // JPEG's
	videoRange = colourRange{16, 76309, 104597, 25675, 53279, 132201} // WebP's, in which white is 235
)

// fromYCbCr converts a picture to RGB. Where two pixels share their colour, package image repeats it; this interpolates
// between the neighbours, as libjpeg and libwebp do.
func fromYCbCr(src *image.YCbCr, c colourRange) *image.RGBA {
	dst := image.NewRGBA(image.Rectangle{Max: src.Rect.Size()})
	if dst.Rect.Empty() {
		return dst
	}
	blues, reds := newChroma(src, src.Cb), newChroma(src, src.Cr)
	for y := range src.Rect.Dy() {
		lumas := src.Y[y*src.YStride:][:src.Rect.Dx()]
		blue, red, to := blues.row(y)[:len(lumas)], reds.row(y)[:len(lumas)], row(dst, y)
		for x, luma := range lumas {
			grey, cb, cr := (int32(luma)-c.black)*c.luma+1<<15, int32(blue[x])-128, int32(red[x])-128
			pixel := to[4*x : 4*x+4]
			pixel[0] = clip((grey + c.redOfCr*cr) >> 16)
			pixel[1] = clip((grey - c.greenOfCb*cb - c.greenOfCr*cr) >> 16)
			pixel[2] = clip((grey + c.blueOfCb*cb) >> 16)
			pixel[3] = 0xff
		}
	}
	return dst
}

func clip(v int32) uint8 { return uint8(min(max(v, 0), 255)) }

// subsampling is how many pixels share a sample of colour, across and down.
var subsampling = map[image.YCbCrSubsampleRatio]image.Point{
	image.YCbCrSubsampleRatio444: {1, 1}, image.YCbCrSubsampleRatio440: {1, 2},
	image.YCbCrSubsampleRatio422: {2, 1}, image.YCbCrSubsampleRatio420: {2, 2},
	image.YCbCrSubsampleRatio411: {4, 1}, image.YCbCrSubsampleRatio410: {4, 2},
}

// A chroma is a plane of colour, which it gives a row at a time at the picture's full size.
type chroma struct {
	src    *image.YCbCr
	plane  []uint8
	shared image.Point
	pixels []uint8
}

func newChroma(src *image.YCbCr, plane []uint8) *chroma {
	shared := subsampling[src.SubsampleRatio]
	count := src.COffset(src.Rect.Max.X-1, src.Rect.Min.Y) + 1
	return &chroma{src, plane, shared, make([]uint8, count*shared.X)}
}

func (c *chroma) row(y int) []uint8 {
	bounds := c.src.Rect
	y += bounds.Min.Y
	near := c.plane[c.src.COffset(bounds.Min.X, y):][:len(c.pixels)/c.shared.X]
	far := near
	if c.shared.Y == 2 && c.shared.X <= 2 { // The next sample up for an even row, and down for an odd one.
		far = c.plane[c.src.COffset(bounds.Min.X, min(max(y-1+y&1*2, bounds.Min.Y), bounds.Max.Y-1)):][:len(near)]
	}
	switch {
	case c.shared == image.Pt(1, 1):
		return near
	case c.shared.X == 2:
		double(c.pixels, near, far)
	default:
		repeat(c.pixels, near, far, c.shared.X)
	}
	// A crop may start in the middle of a sample.
	return c.pixels[min(bounds.Min.X&(c.shared.X-1), len(c.pixels)-bounds.Dx()):]
}

// between returns a sample that lies a quarter of the way from one row to the next, times 4.
func between(near, far uint8) uint32 { return 3*uint32(near) + uint32(far) }

// double interpolates two pixels from each sample.
func double(pixels, near, far []uint8) {
	left := between(near[0], far[0])
	pixels[0] = uint8((4*left + 8) >> 4)
	for i := 1; i < len(near); i++ {
		right, pair := between(near[i], far[i]), pixels[2*i-1:2*i+1]
		pair[0], pair[1] = uint8((3*left+right+7)>>4), uint8((3*right+left+8)>>4)
		left = right
	}
	pixels[len(pixels)-1] = uint8((4*left + 7) >> 4)
}

func repeat(pixels, near, far []uint8, times int) {
	for i := range near {
		for j := range times {
			pixels[times*i+j] = uint8((between(near[i], far[i]) + 2) >> 2)
		}
	}
}
