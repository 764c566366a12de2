package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// dot emits the dot products of four rows of weights with a few rows of x, over a multiple of eight elements.
// While it works it prefetches from ahead onwards, by aheadStep bytes for each eight elements.
func dot(e element, tokens int) {
	TEXT(fmt.Sprintf("dot%s_%d", e.name, tokens), NOSPLIT,
		"func(out *[4]float32, x *float32, xStride int, w *byte, wStride, k int, ahead uintptr, aheadStep int)")
	Pragma("noescape")
	sums, xs, weights := y[:4*tokens], y[12:], y[15]
	xRows, xPointers := rowsAt(param("x"), param("xStride"), tokens)
	wRows, wPointers := rowsAt(param("w"), param("wStride"), 4)
	ahead, aheadStep := param("ahead"), param("aheadStep")

	zero(sums)
	repeat("loop", param("k"), 8, func() {
		for t, row := range xRows {
			VMOVUPS(row, xs[t])
		}
		for r, row := range wRows {
			e.widen(row, weights)
			for t := range tokens {
				VFMADD231PS(weights, xs[t], sums[4*t+r])
			}
		}
		if tokens > 1 {
			PREFETCHT0(Mem{Base: ahead})
			ADDQ(aheadStep, ahead)
		}
		advance(xPointers, 32)
		advance(wPointers, 8*e.size)
	})

	out := param("out")
	for t := range tokens {
		s := sums[4*t:]
		VHADDPS(s[1], s[0], s[0])
		VHADDPS(s[3], s[2], s[2])
		VHADDPS(s[2], s[0], s[0])
		VEXTRACTF128(U8(1), s[0], s[1].AsX())
		VADDPS(s[1].AsX(), s[0].AsX(), s[0].AsX())
		VMOVUPS(s[0].AsX(), Mem{Base: out, Disp: 16 * t})
	}
	VZEROUPPER()
	RET()
}
