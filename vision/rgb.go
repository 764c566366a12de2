package vision

import (
	"image"
	"image/color"
)

// RGB returns a picture in opaque 8-bit RGB. What is transparent is laid on white, 16 bits lose their lower half, and
// grey, CMYK and YCbCr are converted as Pillow does, without colour profiles. An opaque *image.RGBA is returned
// as it is.
func RGB(img image.Image) *image.RGBA {
	switch img := img.(type) {
	case *image.RGBA:
		if img.Opaque() {
			return img
		}
	case *image.YCbCr:
		if min(img.Rect.Min.X, img.Rect.Min.Y) >= 0 { // Around zero, package image shares colours unevenly.
			return fromYCbCr(img, fullRange)
		}
	case *image.NRGBA:
		return convert(img, func(x, y int) color.RGBA { return onWhite(img.NRGBAAt(x, y)) })
	case *image.NRGBA64:
		return convert(img, func(x, y int) color.RGBA { return fromStraight16(img.NRGBA64At(x, y)) })
	case *image.CMYK:
		return convert(img, func(x, y int) color.RGBA { return fromCMYK(img.CMYKAt(x, y)) })
	case *image.Paletted:
		var palette [256]color.RGBA
		for i, c := range img.Palette[:min(len(img.Palette), len(palette))] {
			palette[i] = onWhite(color.NRGBAModel.Convert(c).(color.NRGBA))
		}
		return convert(img, func(x, y int) color.RGBA { return palette[img.ColorIndexAt(x, y)] })
	}
	if direct, ok := img.(image.RGBA64Image); ok { // which spares an allocation for each pixel
		return convert(img, func(x, y int) color.RGBA { return fromPremultiplied(direct.RGBA64At(x, y).RGBA()) })
	}
	return convert(img, func(x, y int) color.RGBA { return fromPremultiplied(img.At(x, y).RGBA()) })
}

func convert(img image.Image, at func(x, y int) color.RGBA) *image.RGBA {
	bounds := img.Bounds()
	dst := image.NewRGBA(image.Rectangle{Max: bounds.Size()})
	for y := range bounds.Dy() {
		to := row(dst, y)
		for x := range bounds.Dx() {
			c := at(bounds.Min.X+x, bounds.Min.Y+y)
			*(*[4]uint8)(to[4*x:]) = [4]uint8{c.R, c.G, c.B, 0xff}
		}
	}
	return dst
}

// row returns the pixels of a row, counted from the picture's top.
func row(img *image.RGBA, y int) []uint8 { return img.Pix[y*img.Stride:][:4*img.Rect.Dx()] }

// times multiplies two fractions of 255.
func times(a, b uint8) uint8 { return uint8((uint32(a)*uint32(b) + 127) / 255) }

func onWhite(c color.NRGBA) color.RGBA {
	return color.RGBA{R: ^times(^c.R, c.A), G: ^times(^c.G, c.A), B: ^times(^c.B, c.A)}
}

func fromStraight16(c color.NRGBA64) color.RGBA {
	return onWhite(color.NRGBA{R: uint8(c.R >> 8), G: uint8(c.G >> 8), B: uint8(c.B >> 8), A: uint8(c.A >> 8)})
}

func fromCMYK(c color.CMYK) color.RGBA {
	return color.RGBA{R: times(^c.C, ^c.K), G: times(^c.M, ^c.K), B: times(^c.Y, ^c.K)}
}

func fromPremultiplied(r, g, b, a uint32) color.RGBA {
	lit := func(v uint32) uint8 { return uint8(min(v+0xffff-a, 0xffff) >> 8) }
	return color.RGBA{R: lit(r), G: lit(g), B: lit(b)}
}
