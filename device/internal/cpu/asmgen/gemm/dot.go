package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// dot emits the dot products of four rows of weights with a few rows of x, over a multiple of eight elements.
// Meanwhile it prefetches four rows from ahead bytes further on, by aheadStep bytes for each cache line of weights.
func dot(e element, tokens int) {
	TEXT(fmt.Sprintf("dot%s_%d", e.name, tokens), NOSPLIT,
		"func(out *[4]float32, x *float32, xStride int, w *byte, wStride, k, ahead, aheadStep int)")
	Pragma("noescape")
	sums, xs, weights := y[:4*tokens], y[12:], y[15]
	xRows, xPointers := rowsAt(param("x"), param("xStride"), tokens)
	wRows, wPointers := rowsAt(param("w"), param("wStride"), 4)
	ahead, aheadStep := param("ahead"), param("aheadStep")
	ADDQ(wPointers[0], ahead)
	aheadRows, aheadPointers := rowsAt(ahead, wRows[1].Index, 4)

	steps := func(count int) {
		for i := range count {
			for t, row := range xRows {
				VMOVUPS(row.Offset(32*i), xs[t])
			}
			for r, row := range wRows {
				e.widen(row.Offset(8*e.size*i), weights)
				for t := range tokens {
					VFMADD231PS(weights, xs[t], sums[4*t+r])
				}
			}
		}
		advance(xPointers, 32*count)
		advance(wPointers, 8*e.size*count)
	}
	zero(sums)
	k := param("k")
	repeat("line", k, 64/e.size, func() {
		for half := range 2 {
			for _, row := range aheadRows {
				if tokens == 1 {
					// Weights that are read once should not push the rest of the program out of cache. A busy
					// processor drops prefetches, so each line is asked for twice.
					PREFETCHNTA(row.Offset(32 * half))
				} else if half == 0 {
					PREFETCHT0(row)
				}
			}
			steps(4 / e.size)
		}
		for _, p := range aheadPointers {
			ADDQ(aheadStep, p)
		}
	})
	repeat("rest", k, 8, func() { steps(1) })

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
