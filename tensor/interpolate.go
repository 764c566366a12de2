package tensor

import "math"

// Interpolation says how a value between pixels is found.
type Interpolation uint8

// The modes, as in PyTorch.
const (
	Nearest      Interpolation = iota // in Interpolate, the pixel at or before the position
	NearestExact                      // the pixel whose centre is nearest, as in Pillow
	Bilinear
	Bicubic
)

// InterpolateOptions configures [Interpolate].
type InterpolateOptions struct {
	Mode Interpolation
	// AlignCorners maps the centres of the corner pixels to each other, rather than the images' edges. Antialias widens
	// the filter when shrinking, as Pillow does. Both are only for Bilinear and Bicubic.
	AlignCorners, Antialias bool
	// Scale, where it is not zero, is PyTorch's scale_factor. It places the pixels, in place of the ratio of the sizes.
	Scale [2]float64
}

// Interpolate resizes x, [batch, channels, any, any] or one image, in F32.
func Interpolate(x *Tensor, height, width int, opts InterpolateOptions) *Tensor {
	op := begin("Interpolate", x)
	defer op.end()
	op.checkImage(x)
	size := [2]int{height, width}
	if min(height, width) < 1 || max(height, width) > 1<<24 {
		op.fail("cannot resize to %v", size)
	}
	if opts.Mode > Bicubic || opts.Mode < Bilinear && (opts.AlignCorners || opts.Antialias) {
		op.fail("the mode is unknown, or does not take the options in %+v", opts)
	}
	return op.filterPlanes(x, func(axis, n int) filter {
		r := resizing{opts, n, float32(n) / float32(size[axis])}
		switch scale := opts.Scale[axis]; {
		case scale != 0 && !(math.Abs(scale*float64(n)-float64(size[axis])) <= 1 && scale*float64(n) >= 1):
			op.fail("scale %v does not take %v to %v", opts.Scale, x.view.Shape, size)
		case opts.AlignCorners && size[axis] == 1:
			r.step = 0
		case opts.AlignCorners:
			r.step = float32(n-1) / float32(size[axis]-1)
		case scale != 0:
			r.step = float32(1 / scale)
		}
		return filter{size: size[axis], taps: r.taps}
	})
}

// A resizing is that of one axis. Its positions are float32 because PyTorch's are, and a nearest pixel depends on that.
type resizing struct {
	InterpolateOptions
	length int     // of the input
	step   float32 // input pixels for each of the output
}

func (r resizing) taps(position int) []tap {
	edge, center := r.step*float32(position), r.step*(float32(position)+0.5)
	switch {
	case r.Mode == Nearest:
		return []tap{{min(int(edge), r.length-1), 1}}
	case r.Mode == NearestExact:
		return []tap{{min(int(center), r.length-1), 1}}
	case r.Antialias:
		return r.widened(center)
	case r.AlignCorners:
		return r.around(float64(edge))
	}
	return r.around(float64(float32(center) - 0.5))
}

// around returns the taps for a position. Past the ends, the outer pixels repeat.
func (r resizing) around(at float64) (list []tap) {
	reach, before := r.Mode.reach(), int(math.Floor(at))
	for i := before + 1 - reach; i <= before+reach; i++ {
		list = append(list, tap{min(max(i, 0), r.length-1), float32(r.Mode.weight(float64(i)-at, cubicSharp))})
	}
	return list
}

// widened returns the taps of a filter that is stretched over a step, and cut off at the ends.
func (r resizing) widened(center float32) (list []tap) {
	stretch, total := max(r.step, 1), float32(0)
	reach := float32(stretch * float32(r.Mode.reach()))
	for i := max(int(center-reach+0.5), 0); i < min(int(center+reach+0.5), r.length); i++ {
		weight := float32(r.Mode.weight(float64((float32(i)-center+0.5)/stretch), cubicSmooth))
		list, total = append(list, tap{i, weight}), total+weight
	}
	for i := range list {
		if total != 0 {
			list[i].weight /= total
		}
	}
	return list
}

// The slopes of the cubic filter at a distance of one pixel: OpenCV's, and Pillow's.
const cubicSharp, cubicSmooth = -0.75, -0.5

// reach returns the distance at which the filter ends.
func (m Interpolation) reach() int { return 1 + int(m-Bilinear) }

func (m Interpolation) weight(distance, slope float64) float64 {
	switch d := math.Abs(distance); {
	case d >= float64(m.reach()):
		return 0
	case m == Bilinear:
		return 1 - d
	case d < 1:
		return ((slope+2)*d-(slope+3))*d*d + 1
	default:
		return slope * (d - 1) * (d - 2) * (d - 2)
	}
}
