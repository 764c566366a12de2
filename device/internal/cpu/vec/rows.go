package vec

import (
	"math"

	"github.com/wick/wick/internal/backend"
)

// expFloor is where ExpSum's results become 0. Denormal numbers would slow down whatever multiplies by them.
const expFloor = -87

// ExpSum stores exp(src-shift) in dst and returns the sum. No element may exceed shift by more than 87.
// Results too small to be normal numbers are 0.
func ExpSum(dst, src []float32, shift float32) float32 {
	src = src[:len(dst)]
	if kernel := active().expSum; kernel != nil {
		return kernel(dst, src, shift)
	}
	var total float64
	for i, x := range src {
		dst[i] = 0
		if x -= shift; !(x < expFloor) { // NaN goes on.
			dst[i] = float32(math.Exp(float64(x)))
		}
		total += float64(dst[i])
	}
	return float32(total)
}

// Softmax stores the softmax of a row, or its logarithm, in dst, which must not be src.
func Softmax(dst, src []float32, log bool) {
	top := Max(src)
	total := inPieces(len(dst), func(lo, hi int) float32 { return ExpSum(dst[lo:hi], src[lo:hi], top) })
	if !log {
		Scale(dst, dst, float32(1/total))
		return
	}
	// Adding the two shifts first would lose the logarithm beside a large maximum.
	standardize(dst, src, top, 1)
	standardize(dst, dst, float32(math.Log(total)), 1)
}

// Norm normalises a row, multiplies it by weight and adds bias, either of which may be empty.
func Norm(kind backend.NormKind, dst, src, weight, bias []float32, eps float32) {
	center, scale := statistics(kind, src[:len(dst)], eps)
	standardize(dst, src, center, scale)
	if len(weight) > 0 {
		Mul(dst, dst, weight)
	}
	if len(bias) > 0 {
		Add(dst, dst, bias)
	}
}

// SetLength multiplies x by length / √(Σx² + eps).
func SetLength(x []float32, length, eps float32) {
	standardize(x, x, 0, length/float32(math.Sqrt(float64(sumSquares(x, 0)+eps))))
}

// GroupNorm is a layer norm in which each element of weight and bias serves a run of positions.
func GroupNorm(dst, src, weight, bias []float32, positions int, eps float32) {
	if positions == 1 {
		Norm(backend.LayerNorm, dst, src, weight, bias, eps)
		return
	}
	center, scale := statistics(backend.LayerNorm, src[:len(dst)], eps)
	for channel := range len(dst) / positions {
		out, factor := dst[channel*positions:][:positions], scale
		if len(weight) > 0 {
			factor *= weight[channel]
		}
		standardize(out, src[channel*positions:], center, factor)
		if len(bias) > 0 {
			standardize(out, out, -bias[channel], 1)
		}
	}
}

// statistics returns what a norm subtracts from a row, and what it then multiplies it by.
func statistics(kind backend.NormKind, src []float32, eps float32) (center, scale float32) {
	n := len(src)
	if kind != backend.RMSNorm {
		center = float32(inPieces(n, func(lo, hi int) float32 { return Fold(backend.Sum, src[lo:hi]) }) / float64(n))
	}
	variance := inPieces(n, func(lo, hi int) float32 { return sumSquares(src[lo:hi], center) }) / float64(n)
	if kind == backend.LayerNormKeepMean {
		center = 0
	}
	return center, float32(1 / math.Sqrt(variance+float64(eps)))
}

// inPieces adds up the sums of short runs of [0, n) in double precision, which keeps a long row accurate.
func inPieces(n int, sum func(lo, hi int) float32) (total float64) {
	const piece = 2048
	for lo := 0; lo < n; lo += piece {
		total += float64(sum(lo, min(n, lo+piece)))
	}
	return total
}

// sumSquares returns the sum of (src-center)².
func sumSquares(src []float32, center float32) float32 {
	if kernel := active().sumSquares; kernel != nil {
		return kernel(src, center)
	}
	var total float64
	for _, x := range src {
		total += float64(x-center) * float64(x-center)
	}
	return float32(total)
}

// standardize stores (src-center)*scale in dst.
func standardize(dst, src []float32, center, scale float32) {
	src = src[:len(dst)]
	if kernel := active().standardize; kernel != nil {
		kernel(dst, src, center, scale)
		return
	}
	for i, x := range src {
		dst[i] = (x - center) * scale
	}
}
