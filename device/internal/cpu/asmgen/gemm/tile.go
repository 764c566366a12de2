package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// tile emits C (+)= A·B for a few rows of A and a few panels of B, with all of C in registers.
func tile(e element, rows, panels int) {
	TEXT(fmt.Sprintf("tile%s_%dx%d", e.name, rows, 16*panels), NOSPLIT,
		"func(c *float32, cStride int, a *float32, aStride int, b *byte, panelStride, k int, accumulate bool, ahead int)")
	Pragma("noescape")
	vectors := 2 * panels
	sums, spare := y[:rows*vectors], y[rows*vectors:]
	aRows, aPointers := rowsAt(param("a"), param("aStride"), rows)
	panelStride := param("panelStride")
	bPanels, bPointers := rowsAt(param("b"), panelStride, panels)
	cRows, _ := rowsAt(param("c"), param("cStride"), rows)
	eachSum := func(f func(at Mem, sum VecPhysical)) {
		for i, sum := range sums {
			f(cRows[i/vectors].Offset(i%vectors*32), sum)
		}
	}

	// With few rows there is little arithmetic to hide the reading of B behind, so those tiles fetch the next B.
	var nextPanels []Mem
	if rows <= 4 {
		next := param("ahead")
		ADDQ(bPointers[0], next)
		var pointers []Register
		nextPanels, pointers = rowsAt(next, panelStride, panels)
		bPointers = append(bPointers, pointers...)
	}

	step := func(i int) {
		if offset := 16 * i * e.size; offset%64 == 0 {
			for _, panel := range nextPanels {
				PREFETCHT0(panel.Offset(offset))
			}
		}
		loadA := func(row int, to VecPhysical) { VBROADCASTSS(aRows[row].Offset(4*i), to) }
		loadB := func(v int, to VecPhysical) { e.widen(bPanels[v/2].Offset((16*i+8*(v%2))*e.size), to) }
		// The shorter side stays in registers while the longer one streams past.
		if panels == 1 {
			loadB(0, spare[0])
			loadB(1, spare[1])
			for row := range rows {
				loadA(row, spare[2+row%2])
				VFMADD231PS(spare[0], spare[2+row%2], sums[2*row])
				VFMADD231PS(spare[1], spare[2+row%2], sums[2*row+1])
			}
			return
		}
		for row := range rows {
			loadA(row, spare[1+row])
		}
		for v := range vectors {
			loadB(v, spare[0])
			for row := range rows {
				VFMADD231PS(spare[0], spare[1+row], sums[row*vectors+v])
			}
		}
	}
	steps := func(count int) func() {
		return func() {
			for i := range count {
				step(i)
			}
			advance(aPointers, 4*count)
			advance(bPointers, 16*e.size*count)
		}
	}

	for _, row := range cRows {
		PREFETCHT0(row)
		PREFETCHT0(row.Offset(60))
	}
	zero(sums)
	k := param("k")
	repeat("unrolled", k, 4, steps(4))
	repeat("single", k, 1, steps(1))

	accumulate := Load(Param("accumulate"), GP8())
	TESTB(accumulate, accumulate)
	JZ(LabelRef("store"))
	eachSum(func(at Mem, sum VecPhysical) { VADDPS(at, sum, sum) })
	Label("store")
	eachSum(func(at Mem, sum VecPhysical) { VMOVUPS(sum, at) })
	VZEROUPPER()
	RET()
}
