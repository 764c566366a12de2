package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// rotateHalves emits RoPE for one head, over a multiple of eight pairs.
func rotateHalves() {
	TEXT("rotateHalves", NOSPLIT, "func(dst, x, cos, sin *float32, pairs int)")
	Pragma("noescape")
	dst, x, cos, sin, pairs := param("dst"), param("x"), param("cos"), param("sin"), param("pairs")
	a, b, first, second := Y0, Y1, Y2, Y3
	repeat("loop", param("pairs"), 8, func() {
		VMOVUPS(Mem{Base: x}, a)
		VMOVUPS(Mem{Base: x, Index: pairs, Scale: 4}, b)
		VMULPS(Mem{Base: cos}, a, first)
		VMULPS(Mem{Base: cos}, b, second)
		VFNMADD231PS(Mem{Base: sin}, b, first)
		VFMADD231PS(Mem{Base: sin}, a, second)
		VMOVUPS(first, Mem{Base: dst})
		VMOVUPS(second, Mem{Base: dst, Index: pairs, Scale: 4})
		advance([]Register{dst, x, cos, sin}, 32)
	})
	VZEROUPPER()
	RET()
}
