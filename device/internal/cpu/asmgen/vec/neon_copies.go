//go:build neon

package main

import "github.com/wick/wick/device/internal/cpu/asmgen/neon"

func halfKernels() {
	convert := func(name, signature string, to, from int, f func(x value) value) {
		function(name, signature, func() {
			dst, src := stream{slice("dst"), to}, stream{slice("src"), from}
			wholeVectors("dst", 2, func(at cursor) { at.write(dst, f(at.read(src))) })
		})
	}
	const widen, narrow = "(dst []float32, src []uint16)", "(dst []uint16, src []float32)"
	convert("widenF16", widen, 4, 2, unary(neon.FCVTL))
	convert("widenBF16", widen, 4, 2, unary(neon.SHLL))
	convert("narrowF16", narrow, 2, 4, unary(neon.FCVTN))
	convert("narrowBF16", narrow, 2, 4, func(x value) value { return unary(neon.XTN)(toBF16(x)) })
}

// transposeKernel emits a function that turns 8 columns of 8*tiles rows of src into 8 rows of dst.
func transposeKernel() {
	function("transpose", "(dst, src *float32, dstStride, srcStride, tiles int)", func() {
		dst, src, dstStride, srcStride := neon.Param("dst"), neon.Param("src"), neon.Param("dstStride"), neon.Param("srcStride")
		next := func(row, stride neon.R) { neon.Emit("ADD %v<<2, %v", stride, row) }
		neon.Times("tile", neon.Arg("tiles"), func() {
			var square [8]neon.Pair
			for i := range square {
				square[i] = neon.LoadPair(src.At(0))
				next(src, srcStride)
			}
			row := neon.Copy(dst)
			for _, column := range neon.Transpose(square) {
				neon.StorePair(row.At(0), column)
				next(row, dstStride)
			}
			neon.Advance(32, dst)
		})
	})
}
