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
	src     *image.YCbCr
	plane   []uint8
	shared  image.Point
	samples []uint16 // a row, between the two nearest and times 4
	pixels  []uint8
}

func newChroma(src *image.YCbCr, plane []uint8) *chroma {
	shared := subsampling[src.SubsampleRatio]
	count := src.COffset(src.Rect.Max.X-1, src.Rect.Min.Y) + 1
	return &chroma{src, plane, shared, make([]uint16, count), make([]uint8, count*shared.X)}
}

func (c *chroma) row(y int) []uint8 {
	bounds := c.src.Rect
	y += bounds.Min.Y
	near := c.plane[c.src.COffset(bounds.Min.X, y):][:len(c.samples)]
	far := near
	if c.shared.Y == 2 && c.shared.X <= 2 { // The next sample up for an even row, and down for an odd one.
		far = c.plane[c.src.COffset(bounds.Min.X, min(max(y-1+y&1*2, bounds.Min.Y), bounds.Max.Y-1)):][:len(near)]
	}
	for i := range near {
		c.samples[i] = 3*uint16(near[i]) + uint16(far[i])
	}
	for i, sample := range c.samples {
		if c.shared.X == 2 {
			c.pixels[2*i] = uint8((3*sample + c.samples[max(i-1, 0)] + 8) >> 4)
			c.pixels[2*i+1] = uint8((3*sample + c.samples[min(i+1, len(near)-1)] + 7) >> 4)
			continue
		}
		for j := range c.shared.X {
			c.pixels[c.shared.X*i+j] = uint8((sample + 2) >> 2)
		}
	}
	// A crop may start in the middle of a sample.
	return c.pixels[min(bounds.Min.X&(c.shared.X-1), len(c.pixels)-bounds.Dx()):]
}
