package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// dot emits the dot products of four rows of weights with a few rows of x, over a multiple of eight elements.
// Meanwhile it prefetches four rows from ahead bytes further on, by aheadStep bytes for each cache line of weights.
func dot(e element, tokens int) {
	TEXT(fmt.Sprintf("dot%s_%d%s", e.name, tokens, suffix), NOSPLIT,
		"func(out *[4]float32, x *float32, xStride int, w *byte, wStride, k, ahead, aheadStep int)")
	Pragma("noescape")
	sums, xs, weights := registers[:4*tokens], registers[len(registers)*3/4:], registers[len(registers)-1]
	xRows, xPointers := rowsAt(param("x"), param("xStride"), tokens)
	wRows, wPointers := rowsAt(param("w"), param("wStride"), 4)
	ahead, aheadStep := param("ahead"), param("aheadStep")
	ADDQ(wPointers[0], ahead)
	aheadRows, aheadPointers := rowsAt(ahead, wRows[1].Index, 4)

	steps := func(count int) {
		for i := range count {
			for t, row := range xRows {
				VMOVUPS(row.Offset(4*lanes*i), xs[t])
			}
			for r, row := range wRows {
				e.widen(row.Offset(lanes*e.size*i), weights)
				for t := range tokens {
					e.multiplyAdd(weights, xs[t], sums[4*t+r])
				}
			}
		}
		advance(xPointers, 4*lanes*count)
		advance(wPointers, lanes*e.size*count)
	}
	zero(sums)
	k := param("k")
	lines := func(name string, prefetch func(row Mem, half int)) {
		repeat(name, k, 64/e.size, func() {
			for half := range 16 / lanes {
				for _, row := range aheadRows {
					prefetch(row, half)
				}
				steps(4 / e.size)
			}
			for _, p := range aheadPointers {
				ADDQ(aheadStep, p)
			}
		})
	}
	if lanes == 8 && tokens == 1 {
		CMPB(NewDataAddr(Symbol{Name: "·fewPrefetches"}, 0), U8(0))
		JEQ(LabelRef("bypass_done"))
		// Weights that are read once should not push the rest of the program out of cache. A busy processor drops
		// prefetches, so each line is asked for twice.
		lines("bypass", func(row Mem, half int) { PREFETCHNTA(row.Offset(32 * half)) })
	}
	lines("line", func(row Mem, half int) {
		if half == 0 {
			PREFETCHT0(row)
		}
	})
	repeat("rest", k, lanes, func() { steps(1) })
	if lanes == 16 {
		repeat("half", k, 8, func() { // Loading half a register clears the other half.
			for r, row := range wRows {
				e.widen(row, low(weights))
				for t, row := range xRows {
					VMOVUPS(row, low(xs[t]))
					e.multiplyAdd(weights, xs[t], sums[4*t+r])
				}
			}
		})
	}

	out := param("out")
	for t := range tokens {
		s := sums[4*t:]
		if lanes == 16 { // Only the first sixteen registers add horizontally. The first token's are free in time.
			for r, to := range []VecPhysical{Y0, Y1, Y2, Y3} {
				VEXTRACTF32X8(U8(1), s[r], low(weights))
				VADDPS(low(weights), low(s[r]), to)
			}
			s = []VecPhysical{Y0, Y1, Y2, Y3}
		}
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

func low(v VecPhysical) VecPhysical { return v.AsY().(VecPhysical) }
