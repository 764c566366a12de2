package main

import (
	"fmt"

	. "github.com/wick/wick/device/internal/cpu/asmgen/neon"
)

// dot emits the dot products of four rows of weights with a few rows of x, over a multiple of eight elements.
// Meanwhile it prefetches four rows from ahead bytes further on, by aheadStep bytes for each 64 of weights.
func dot(e element, tokens int) {
	const signature = "(out *[4]float32, x *float32, xStride int, w *byte, wStride, k, ahead, aheadStep int)"
	Function(fmt.Sprintf("dot%s_%d", e.name, tokens), signature, func() {
		wStride, ahead, aheadStep := Param("wStride"), Param("ahead"), Param("aheadStep")
		xRows, wRows := Rows(Param("x"), Param("xStride"), tokens), Rows(Param("w"), wStride, 4)
		Emit("ADD %v, %v", wRows[0], ahead)
		aheadRows := Rows(ahead, wStride, 4)

		sums, k := zeros(tokens, 4), Param("k")
		Repeat("line", k, 64/e.size, func() {
			for _, row := range aheadRows {
				Prefetch(row.At(0))
				Emit("ADD %v, %v", aheadStep, row)
			}
			dotSteps(e, sums, xRows, wRows, 8/e.size)
		})
		Repeat("rest", k, 8, func() { dotSteps(e, sums, xRows, wRows, 1) })

		out := Param("out")
		for token, rows := range sums {
			var s [4]V
			for r, sum := range rows {
				s[r] = FADD.Of(sum[0], sum[1])
			}
			Store(out.At(16*token), 16, FADDP.Of(FADDP.Of(s[0], s[1]), FADDP.Of(s[2], s[3])))
		}
	})
}

// dotSteps adds the products of count times eight elements.
func dotSteps(e element, sums [][]Pair, xRows, wRows []R, count int) {
	for step := range count {
		var xs []Pair
		for _, row := range xRows {
			xs = append(xs, LoadPair(row.At(32*step)))
		}
		for r, row := range wRows {
			for side, weights := range e.load(row.At(8 * e.size * step)) {
				for token, x := range xs {
					FMLA.Into(sums[token][r][side], weights, x[side])
				}
			}
		}
	}
	Advance(32*count, xRows...)
	Advance(8*e.size*count, wRows...)
}
