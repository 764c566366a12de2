package main

import (
	"fmt"

	. "github.com/wick/wick/device/internal/cpu/asmgen/neon"
)

// tile emits C = A·B + Plus for a run of tiles, each a few rows of A and a few panels of B. The largest fills the
// registers: 24 sums, four elements of each of six rows of A, and eight of B. It ignores the hint to prefetch ahead.
func tile(e element, rows, panels int) {
	const signature = "(c *float32, cStride int, a *float32, aStride int, b *byte, panelStride, k int, plus *float32, plusStride, ahead, count int)"
	Function(fmt.Sprintf("tile%s_%dx%d", e.name, rows, 16*panels), signature, func() {
		cRows, b, panelStride := Rows(Param("c"), Param("cStride"), rows), Param("b"), Param("panelStride")
		column := Copy("$0")
		Times("tile", Arg("count"), func() {
			for _, row := range cRows {
				Prefetch(row.At(0))
			}
			aRows, bPanels := Rows(Param("a"), Param("aStride"), rows), Rows(Copy(b), panelStride, panels)
			sums, k := zeros(rows, 2*panels), Param("k")
			Repeat("unrolled", k, 4, func() { tileSteps(e, sums, aRows, bPanels, 4) })
			Repeat("single", k, 1, func() { tileSteps(e, sums, aRows, bPanels, 1) })
			addPlus(sums, column)
			for row := range sums {
				for i, sum := range sums[row] {
					StorePair(cRows[row].At(32*i), sum)
				}
			}
			Advance(64*panels, append(cRows, column)...)
			for range panels {
				Emit("ADD %v, %v", panelStride, b)
			}
		})
	})
}

// addPlus adds the elements of Plus, from a column on, unless it is nil.
func addPlus(sums [][]Pair, column R) {
	plus, stride := Param("plus"), Param("plusStride")
	Emit("CBZ %v, added", plus)
	Emit("ADD %v, %v", column, plus)
	for _, row := range sums {
		for i, sum := range row {
			for side, term := range LoadPair(plus.At(32 * i)) {
				FADD.Into(sum[side], sum[side], term)
			}
		}
		Emit("ADD %v, %v", stride, plus)
	}
	Label("added")
}

// tileSteps adds the products of count columns of A, which are the lanes of a register, and as many rows of B.
func tileSteps(e element, sums [][]Pair, aRows, bPanels []R, count int) {
	var as []V
	for _, row := range aRows {
		as = append(as, Load(row.At(0), 4*count))
	}
	for step := range count {
		for i := range sums[0] {
			for side, b := range e.load(bPanels[i/2].At((16*step + 8*(i%2)) * e.size)) {
				for row, a := range as {
					FMLALane(step).Into(sums[row][i][side], b, a)
				}
			}
		}
	}
	Advance(4*count, aRows...)
	Advance(16*e.size*count, bPanels...)
}
