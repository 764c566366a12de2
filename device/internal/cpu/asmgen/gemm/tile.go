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
		"func(c *float32, cStride int, a *float32, aStride int, b *byte, panelStride, k int, accumulate bool)")
	Pragma("noescape")
	vectors := 2 * panels
	sums, spare := y[:rows*vectors], y[rows*vectors:]
	aRows, aPointers := rowsAt(param("a"), param("aStride"), rows)
	bPanels, bPointers := rowsAt(param("b"), param("panelStride"), panels)
	cRows, _ := rowsAt(param("c"), param("cStride"), rows)
	eachSum := func(f func(at Mem, sum VecPhysical)) {
		for i, sum := range sums {
			f(cRows[i/vectors].Offset(i%vectors*32), sum)
		}
	}

	step := func(i int) {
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
