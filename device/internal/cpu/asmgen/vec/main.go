// Command vec generates the kernels of package vec: for AVX2, or for what the build tag avx512 or neon names. The list of
// kernels and their formulas are shared. The files named after an instruction set give them their operations and loops.
package main

import (
	"fmt"
	"math"
	"slices"
)

func main() {
	unaryKernels()
	binaryKernels()
	foldKernels()
	rowKernels()
	tapsKernels()
	productsKernels()
	bandKernels()
	halfKernels()
	transposeKernel()
	generate()
}

// Each kernel takes as many vectors at a time as AVX2's sixteen registers allow, or as pays.
func unaryKernels() {
	withParameters := func(name string, unroll int, f func(x, alpha, beta value) value) {
		function(name, "(dst, src []float32, alpha, beta float32)", func() {
			dst, src, alpha, beta := slice("dst"), slice("src"), scalar("alpha"), scalar("beta")
			allElements("dst", unroll, func(at cursor) { at.store(dst, f(at.load(src), alpha, beta)) })
		})
	}
	withParameters("scaleAdd", 4, func(x, alpha, beta value) value { return add(mul(x, alpha), beta) })
	withParameters("clamp", 4, clamp)
	withParameters("leakyReLU", 4, func(x, slope, _ value) value { return leakyReLU(x, slope) })
	withParameters("elu", 2, func(x, alpha, _ value) value { return elu(x, alpha) })

	kernel := func(name string, unroll int, f func(x value) value) {
		function(name, "(dst, src []float32, alpha, beta float32)", func() {
			dst, src := slice("dst"), slice("src")
			allElements("dst", unroll, func(at cursor) { at.store(dst, f(at.load(src))) })
		})
	}
	kernel("abs", 4, abs)
	kernel("sign", 2, sign)
	kernel("recip", 1, func(x value) value { return div(k(1), x) })
	kernel("sqrt", 1, sqrt)
	kernel("rsqrt", 1, func(x value) value { return div(k(1), sqrt(x)) })
	kernel("exp", 3, exp)
	kernel("expm1", 2, expm1)
	kernel("log", 2, log)
	kernel("log1p", 2, log1p)
	kernel("sin", 2, func(x value) value { return wave(x, 0) })
	kernel("cos", 2, func(x value) value { return wave(x, 0.5) })
	kernel("asin", 2, asin)
	kernel("acos", 2, acos)
	kernel("atan", 2, atan)
	kernel("tanh", 3, tanh)
	kernel("erf", 3, erf)
	kernel("floor", 4, floor)
	kernel("ceil", 4, ceil)
	kernel("round", 4, round)
	kernel("sigmoid", 4, sigmoid)
	kernel("softplus", 3, softplus)
	kernel("relu", 4, func(x value) value { return greater(k(0), x) })
	kernel("silu", 3, silu)
	kernel("gelu", 3, gelu)
	kernel("geluTanh", 3, geluTanh)
}

func binaryKernels() {
	kernel := func(name string, unroll int, f func(a, b value) value) {
		function(name, "(dst, a, b []float32)", func() {
			dst, a, b := slice("dst"), slice("a"), slice("b")
			allElements("dst", unroll, func(at cursor) { at.store(dst, f(at.load(a), at.load(b))) })
		})
	}
	kernel("add", 4, add)
	kernel("sub", 4, sub)
	kernel("mul", 4, mul)
	kernel("div", 1, div)
	kernel("floorDiv", 2, floorDiv)
	kernel("remainder", 2, remainder)
	kernel("pow", 1, pow)
	kernel("minimum", 2, minimum)
	kernel("maximum", 2, maximum)
	kernel("atan2", 1, atan2)

	compare := func(name string, f func(a, b value) value) {
		function(name, "(dst []bool, a, b []float32)", func() {
			dst, a, b := slice("dst"), slice("a"), slice("b")
			wholeVectors("dst", 2, func(at cursor) { at.storeBools(dst, shiftRight(f(at.load(a), at.load(b)), 31)) })
		})
	}
	compare("equal", equal)
	compare("notEqual", notEqual)
	compare("less", less)
	compare("lessEqual", lessEqual)
	compare("greater", more)
	compare("greaterEqual", moreEqual)
}

func foldKernels() {
	kernel := func(name string, identity float64, f func(a, b value) value) {
		function(name, "(src []float32) float32", func() {
			src, total := slice("src"), newAccumulator(identity, f)
			allElements("src", 8, func(at cursor) { total.fold(at, at.load(src)) })
			total.finish()
		})
	}
	kernel("sum", 0, add)
	kernel("prod", 1, mul)
	kernel("min", math.Inf(1), minimum)
	kernel("max", math.Inf(-1), maximum)
}

func rowKernels() {
	function("expSum", "(dst, src []float32, shift float32) float32", func() {
		dst, src, shift, total := slice("dst"), slice("src"), scalar("shift"), newAccumulator(0, add)
		allElements("dst", 4, func(at cursor) {
			e := quickPower(math.E, greater(k(leastExp), sub(at.load(src), shift)))
			at.store(dst, e)
			total.fold(at, e)
		})
		total.finish()
	})
	function("sumSquares", "(src []float32, center float32) float32", func() {
		src, center, total := slice("src"), scalar("center"), newAccumulator(0, add)
		allElements("src", 4, func(at cursor) {
			x := sub(at.load(src), center)
			total.fold(at, mul(x, x))
		})
		total.finish()
	})
	function("rotate", "(first, second, a, b, cos, sin []float32)", func() {
		first, second, a, b, cos, sin := slice("first"), slice("second"), slice("a"), slice("b"), slice("cos"), slice("sin")
		allElements("cos", 1, func(at cursor) {
			x, y, c, s := at.load(a), at.load(b), at.load(cos), at.load(sin)
			at.store(first, fma(neg(y), s, mul(x, c)))
			at.store(second, fma(x, s, mul(y, c)))
		})
	})
	function("fill", "(dst []float32, x float32)", func() {
		dst, x := slice("dst"), scalar("x")
		wholeVectors("dst", 4, func(at cursor) { at.store(dst, slices.Repeat(x, at.vectors)) })
	})
	function("standardize", "(dst, src []float32, center, scale float32)", func() {
		dst, src, center, scale := slice("dst"), slice("src"), scalar("center"), scalar("scale")
		allElements("dst", 4, func(at cursor) { at.store(dst, mul(sub(at.load(src), center), scale)) })
	})
}

// tapsKernels do not fuse their products, so that they round as a scalar loop does. Loads limit them either way.
func tapsKernels() {
	kernel := func(name string, taps int, resume bool) {
		function(name, "(dst, a, b, c, d []float32, wa, wb, wc, wd, bias float32)", func() {
			dst, bias := slice("dst"), scalar("bias")
			var products []func(at cursor) value
			for _, tap := range []string{"a", "b", "c", "d"}[:taps] {
				x, weight := slice(tap), scalar("w"+tap)
				products = append(products, func(at cursor) value { return mul(at.load(x), weight) })
			}
			allElements("dst", 2, func(at cursor) {
				sum := bias
				if resume {
					sum = at.load(dst)
				}
				for _, product := range products {
					sum = add(sum, product(at))
				}
				at.store(dst, sum)
			})
		})
	}
	for taps := 1; taps <= 4; taps++ {
		kernel(fmt.Sprint("taps", taps), taps, false)
	}
	kernel("moreTaps", 4, true)
}

// productsKernels are taps with a weight for each element.
func productsKernels() {
	for taps := 2; taps <= 4; taps++ {
		function(fmt.Sprint("products", taps), "(dst []float32, a, b, c, d, wa, wb, wc, wd *float32)", func() {
			dst, first, firstWeight := slice("dst"), pointer("a"), pointer("wa")
			var others []func(at cursor, sum value) value
			for _, tap := range []string{"b", "c", "d"}[:taps-1] {
				x, weight := pointer(tap), pointer("w"+tap)
				others = append(others, func(at cursor, sum value) value { return fma(at.load(x), at.load(weight), sum) })
			}
			allElements("dst", 2, func(at cursor) {
				sum := mul(at.load(first), at.load(firstWeight))
				for _, addTo := range others {
					sum = addTo(at, sum)
				}
				at.store(dst, sum)
			})
		})
	}
}

// bandKernels are taps with a weight for each lane, which stays in a register.
func bandKernels() {
	for _, taps := range []int{1, 7, 9} {
		function(fmt.Sprint("band", taps), "(dst []float32, w, x0, x1, x2, x3, x4, x5, x6, x7, x8 *float32)", func() {
			dst, w := slice("dst"), pointer("w")
			var products []func(at cursor, sum value) value
			for k := range taps {
				x, weight := pointer(fmt.Sprint("x", k)), vectorAt(w, k)
				products = append(products, func(at cursor, sum value) value { return fma(at.load(x), weight, sum) })
			}
			wholeVectors("dst", 2, func(at cursor) {
				sum := at.load(dst)
				for _, addTo := range products {
					sum = addTo(at, sum)
				}
				at.store(dst, sum)
			})
		})
	}
}
