// Package vec holds single-threaded kernels on slices of float32, which use the vector instructions that
// simd.Active allows. A destination gives the length, and may be the same slice as a source. An element's result
// never depends on its position.
package vec

import (
	"math"

	"github.com/wick/wick/device/internal/cpu/portable"
	"github.com/wick/wick/device/internal/cpu/simd"
	"github.com/wick/wick/internal/backend"
)

//go:generate go run -C ../asmgen ./vec -out ../vec/avx2_amd64.s -stubs ../vec/avx2_amd64.go -pkg vec
//go:generate go run -C ../asmgen -tags avx512 ./vec -out ../vec/avx512_amd64.s -stubs ../vec/avx512_amd64.go -pkg vec
//go:generate go run -C ../asmgen -tags neon ./vec ../vec

type (
	unaryKernel  func(dst, src []float32, alpha, beta float32)
	binaryKernel func(dst, a, b []float32)
)

// kernels is what one instruction set offers. Plain Go stands in for whatever is nil.
type kernels struct {
	lanes int // a multiple of the elements in a vector, and a power of two

	unary  [backend.UnaryOps]unaryKernel
	binary [backend.BinaryOps]binaryKernel
	fold   [backend.ArgMin]func(src []float32) float32

	expSum      func(dst, src []float32, shift float32) float32
	sumSquares  func(src []float32, center float32) float32
	standardize func(dst, src []float32, center, scale float32)
	rotate      func(first, second, a, b, cos, sin []float32)
	firstTaps   [4]tapsKernel     // for one to four taps, whose sum starts at bias
	moreTaps    tapsKernel        // for four, whose sum starts at dst
	products    [5]productsKernel // by their number
	bands       [10]bandKernel    // likewise, for 1, 7 and 9
	bandLen     int               // the elements in a vector

	// These are exact, so they take only a multiple of lanes, and leave the rest to plain Go.
	compare               [backend.BinaryOps]func(dst []bool, a, b []float32)
	widenF16, widenBF16   func(dst []float32, src []uint16)
	narrowF16, narrowBF16 func(dst []uint16, src []float32)
	fill                  func(dst []float32, x float32)
	transpose             func(dst, src *float32, dstStride, srcStride, tiles int) // transposeTile rows of dst
}

// sets gains the architecture's own in init.
var sets = simd.Sets[kernels]{simd.Portable: {bandLen: 8}}

func active() *kernels { return sets.Active() }

// whole returns how many of n elements are in whole vectors.
func whole(n int) int { return n &^ (active().lanes - 1) }

// Unary stores f(src) in dst.
func Unary(f backend.Unary, dst, src []float32) {
	if kernel := active().unary[f.Op]; kernel != nil {
		kernel(dst, src[:len(dst)], float32(f.Alpha), float32(f.Beta))
		return
	}
	portable.UnaryFloat(f, dst, src)
}

// Activate stores act(src) in dst.
func Activate(act backend.Activation, dst, src []float32) {
	if act != backend.Identity {
		Unary(backend.Unary{Op: act.Op()}, dst, src)
	} else if !same(dst, src) {
		copy(dst, src)
	}
}

func same(dst, src []float32) bool { return len(dst) > 0 && &dst[0] == &src[0] }

// Scale stores src*factor in dst.
func Scale(dst, src []float32, factor float32) {
	Unary(backend.Unary{Op: backend.ScaleAdd, Alpha: float64(factor), Beta: math.Copysign(0, -1)}, dst, src)
}

// Shift stores src+term in dst.
func Shift(dst, src []float32, term float32) {
	Unary(backend.Unary{Op: backend.ScaleAdd, Alpha: 1, Beta: float64(term)}, dst, src)
}

// Fill stores x in every element.
func Fill(dst []float32, x float32) {
	i := 0
	if kernel := active().fill; kernel != nil {
		i = whole(len(dst))
		kernel(dst[:i], x)
	}
	for ; i < len(dst); i++ {
		dst[i] = x
	}
}

// Binary stores op(a, b) in dst, where op is not a comparison.
func Binary(op backend.BinaryOp, dst, a, b []float32) {
	if kernel := active().binary[op]; kernel != nil {
		kernel(dst, a[:len(dst)], b[:len(dst)])
		return
	}
	portable.BinaryFloat(op, dst, a, b)
}

// Add stores a+b in dst.
func Add(dst, a, b []float32) { Binary(backend.Add, dst, a, b) }

// Sub stores a-b in dst.
func Sub(dst, a, b []float32) { Binary(backend.Sub, dst, a, b) }

// Mul stores a*b in dst.
func Mul(dst, a, b []float32) { Binary(backend.Mul, dst, a, b) }

// Compare stores op(a, b) in dst.
func Compare(op backend.BinaryOp, dst []bool, a, b []float32) {
	done := 0
	if kernel := active().compare[op]; kernel != nil {
		done = whole(len(dst))
		kernel(dst[:done], a[:done], b[:done])
	}
	portable.Compare(op, dst[done:], a[done:], b[done:])
}

// Fold returns the Sum, Prod, Min or Max of src, which is not empty.
func Fold(op backend.ReduceOp, src []float32) float32 {
	if kernel := active().fold[op]; kernel != nil {
		return kernel(src)
	}
	return portable.Fold(op, src)
}

// Max returns the greatest element: NaN if there is one, and -Inf if there is none.
func Max(src []float32) float32 {
	if len(src) == 0 {
		return float32(math.Inf(-1))
	}
	return Fold(backend.Max, src)
}
