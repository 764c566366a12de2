//go:build !neon && !avx512

package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// transposeKernel emits a function that turns 8 columns of 8*tiles rows of src into 8 rows of dst.
func transposeKernel() {
	function("transpose", "(dst, src *float32, dstStride, srcStride, tiles int)", func() {
		parameter := func(name string) reg.Register { return build.Load(build.Param(name), build.GP64()) }
		dst, src, tiles := parameter("dst"), parameter("src"), parameter("tiles")
		dstStride, srcStride := parameter("dstStride"), parameter("srcStride")
		next := func(row, stride reg.Register) { build.LEAQ(operand.Mem{Base: row, Index: stride, Scale: 4}, row) }

		build.Label("tile")
		v := compute(8, func(_ int, to operand.Op) {
			build.VMOVUPS(operand.Mem{Base: src}, to)
			next(src, srcStride)
		})
		// Exchange single elements, then pairs, then halves.
		v = butterfly(v, 1, binary(build.VUNPCKLPS), binary(build.VUNPCKHPS))
		v = butterfly(v, 2, binary(build.VUNPCKLPD), binary(build.VUNPCKHPD))
		halves := func(ops ...operand.Op) { build.VPERM2F128(ops[0], ops[1], ops[2], ops[3]) }
		v = butterfly(v, 4, binary(halves, operand.U8(0x20)), binary(halves, operand.U8(0x31)))
		row := build.GP64()
		build.MOVQ(dst, row)
		for _, column := range []int{0, 2, 1, 3, 4, 6, 5, 7} {
			build.VMOVUPS(v[column], operand.Mem{Base: row})
			next(row, dstStride)
		}
		build.ADDQ(operand.U8(32), dst)
		build.DECQ(tiles)
		build.JNZ(operand.LabelRef("tile"))
	})
}

// butterfly replaces each two vectors that are distance apart with their low and their high mixture.
func butterfly(v value, distance int, low, high func(a, b value) value) value {
	for i := range v {
		if j := i + distance; i&distance == 0 {
			v[i], v[j] = low(v[i:i+1], v[j:j+1])[0], high(v[i:i+1], v[j:j+1])[0]
		}
	}
	return v
}
