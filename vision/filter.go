package vision

import "math"

// A Filter weighs the pixels that make up one of a resized picture. The values are Pillow's, which are also those of
// "resample" in preprocessor_config.json.
type Filter int

// The filters.
const (
	Nearest Filter = iota
	Lanczos
	Bilinear
	Bicubic
	Box
	Hamming
)

// kernels gives each filter but Nearest as a function of the distance, and the distance from which that is zero.
var kernels = map[Filter]struct {
	reach float64
	at    func(x float64) float64
}{
	Lanczos: {3, lanczos}, Bilinear: {1, triangle}, Bicubic: {2, cubic}, Box: {0.5, box}, Hamming: {1, hamming},
}

func lanczos(x float64) float64 {
	if x < -3 || x >= 3 {
		return 0
	}
	return sinc(x) * sinc(x/3)
}

func triangle(x float64) float64 { return max(1-math.Abs(x), 0) }

// cubic is Keys' convolution with a = -1/2.
func cubic(x float64) float64 {
	switch x = math.Abs(x); {
	case x < 1:
		return (1.5*x-2.5)*x*x + 1
	case x < 2:
		return (((x-5)*x+8)*x - 4) * -0.5
	}
	return 0
}

func box(x float64) float64 {
	if x <= -0.5 || x > 0.5 {
		return 0
	}
	return 1
}

func hamming(x float64) float64 {
	const level, swing = float64(float32(0.54)), float64(float32(0.46)) // as Pillow rounds them
	if math.Abs(x) >= 1 {
		return 0
	}
	return sinc(x) * (level + swing*math.Cos(x*math.Pi))
}

func sinc(x float64) float64 {
	if x == 0 {
		return 1
	}
	return math.Sin(x*math.Pi) / (x * math.Pi)
}

// A blend makes one pixel of consecutive ones along an axis.
type blend struct {
	first   int
	weights []int32 // in fixed point
}

const fractionBits = 22

// blends returns the blends for the pixels from start to end of an axis that is resized from one length to another.
func (f Filter) blends(from, to, start, end int) []blend {
	if f == Nearest || from == to {
		return nearest(from, to, start, end)
	}
	kernel, scale := kernels[f], float64(from)/float64(to)
	stretch := max(scale, 1) // A picture that shrinks is averaged over all its pixels.
	reach := float64(kernel.reach * stretch)
	blends, exact := make([]blend, 0, end-start), []float64(nil)
	for i := start; i < end; i++ {
		centre := float64((float64(i) + 0.5) * scale)
		first, last := max(int(centre-reach+0.5), 0), min(int(centre+reach+0.5), from)
		var total float64
		exact = exact[:0]
		for j := first; j < last; j++ {
			weight := kernel.at((float64(j) - centre + 0.5) * (1 / stretch))
			exact, total = append(exact, weight), total+weight
		}
		weights := make([]int32, len(exact))
		for j, weight := range exact {
			weights[j] = int32(math.Round(weight / total * (1 << fractionBits)))
		}
		blends = append(blends, blend{first, weights})
	}
	return blends
}

// nearest adds up its steps as Pillow does, whose rounding decides between two pixels that are equally near.
func nearest(from, to, start, end int) []blend {
	scale, whole := float64(from)/float64(to), []int32{1 << fractionBits}
	blends := make([]blend, 0, end-start)
	for i, at := 0, scale/2; i < end; i, at = i+1, at+scale {
		if i >= start {
			blends = append(blends, blend{min(int(at), from-1), whole})
		}
	}
	return blends
}
