package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// A tile is a few rows of A and a few panels of B, whose part of C fits in registers.
type tile struct {
	element
	rows, panels int
}

// vectors is the number of registers in a row of the tile.
func (t tile) vectors() int { return t.panels * 16 / lanes }

// emit writes C = A·B + Plus for a run of tiles side by side.
func (t tile) emit() {
	TEXT(fmt.Sprintf("tile%s_%dx%d%s", t.name, t.rows, 16*t.panels, suffix), NOSPLIT,
		"func(c *float32, cStride int, a *float32, aStride int, b *byte, panelStride, k int, plus *float32, plusStride, ahead, count int)")
	Pragma("noescape")
	sums := registers[:t.rows*t.vectors()]
	b, column, left := param("b"), GP64(), param("count")
	XORQ(column, column)
	// eachSum calls f with each sum and its place in a matrix of C's shape.
	eachSum := func(matrix string, f func(at Mem, sum VecPhysical)) {
		first := param(matrix)
		ADDQ(column, first)
		rows, _ := rowsAt(first, param(matrix+"Stride"), t.rows)
		for i, sum := range sums {
			f(rows[i/t.vectors()].Offset(i%t.vectors()*4*lanes), sum)
		}
	}
	next := param("ahead")
	if t.waitsForB() {
		ADDQ(b, next)
	} else {
		Load(Param("aStride"), next)
		IMUL3Q(U8(t.rows), next, next)
		ADDQ(param("a"), next)
	}

	Label("tile")
	eachSum("c", func(at Mem, sum VecPhysical) {
		PREFETCHT0(at.Offset(at.Disp % 64 / 32 * 28)) // The row's first and last bytes, since it may straddle lines.
		VXORPS(sum, sum, sum)
	})
	if lanes == 16 { // A row of biases is in cache, and so is c.
		CMPQ(paramAddress("plusStride"), U8(0))
		JEQ(LabelRef("multiply"))
		plus := param("plus")
		CMPQ(paramAddress("c"), plus)
		JEQ(LabelRef("multiply"))
		eachSum("plus", func(at Mem, _ VecPhysical) { PREFETCHT1(at) })
		Label("multiply")
	}
	t.multiply(b, next)
	CMPQ(paramAddress("plus"), U8(0))
	JEQ(LabelRef("store"))
	eachSum("plus", func(at Mem, sum VecPhysical) { VADDPS(at, sum, sum) })
	Label("store")
	eachSum("c", func(at Mem, sum VecPhysical) { VMOVUPS(sum, at) })

	ADDQ(U32(64*t.panels), column)
	for range t.panels {
		ADDQ(paramAddress("panelStride"), b)
	}
	if t.rowsFetched() == 1 {
		ADDQ(paramAddress("aStride"), next)
	}
	DECQ(left)
	JNZ(LabelRef("tile"))
	VZEROUPPER()
	RET()
}

// waitsForB reports whether the tile has too little arithmetic to hide the reading of B behind. Such a tile prefetches
// the next B, as one stream: memory serves that faster than panels that lie close together.
func (t tile) waitsForB() bool { return t.rows <= 4 }

// rowsFetched is how many rows a tile prefetches of the A below its own. Narrow tiles take one each, since a block has
// as many of them as they have rows.
func (t tile) rowsFetched() int {
	switch {
	case t.waitsForB():
		return 0
	case lanes == 16 && t.panels > 1:
		return t.rows
	}
	return 1
}

// multiply adds up the products of one tile.
func (t tile) multiply(b, next Register) {
	first := GP64()
	MOVQ(b, first)
	aRows, aPointers := rowsAt(param("a"), param("aStride"), t.rows)
	bPanels, bPointers := rowsAt(first, param("panelStride"), t.panels)
	fetched, fetchPointers, stepBytes := []Mem{{Base: next}}, []Register{next}, 16*t.panels*t.size
	if !t.waitsForB() {
		below := GP64()
		MOVQ(next, below)
		fetched, fetchPointers = rowsAt(below, aRows[1].Index, t.rowsFetched())
		stepBytes = 4
	}
	prefetch := PREFETCHT0
	if t.waitsForB() && lanes == 16 { // The second-level cache can wait for more lines at once.
		prefetch = PREFETCHT1
	}
	steps := func(count int) func() {
		return func() {
			for i := range count {
				for line := (i*stepBytes + 63) &^ 63; line < (i+1)*stepBytes; line += 64 {
					for _, row := range fetched {
						prefetch(row.Offset(line))
					}
				}
				t.step(aRows, bPanels, i)
			}
			advance(aPointers, 4*count)
			advance(bPointers, 16*t.size*count)
			advance(fetchPointers, stepBytes*count)
		}
	}
	k := param("k")
	repeat("unrolled", k, 4, steps(4))
	repeat("single", k, 1, steps(1))
}

// step adds the products of column i of A and row i of B. The shorter side stays in registers while the longer one
// streams past.
func (t tile) step(aRows, bPanels []Mem, i int) {
	vectors, perPanel := t.vectors(), 16/lanes
	sums, spare := registers[:t.rows*vectors], registers[t.rows*vectors:]
	loadA := func(row int, to VecPhysical) { VBROADCASTSS(aRows[row].Offset(4*i), to) }
	loadB := func(v int, to VecPhysical) { t.widen(bPanels[v/perPanel].Offset((16*i+v%perPanel*lanes)*t.size), to) }
	if t.panels == 1 || vectors <= t.rows {
		for v := range vectors {
			loadB(v, spare[v])
		}
		for row := range t.rows {
			a := spare[vectors+row%2]
			loadA(row, a)
			for v := range vectors {
				t.multiplyAdd(spare[v], a, sums[row*vectors+v])
			}
		}
		return
	}
	for row := range t.rows {
		loadA(row, spare[1+row])
	}
	for v := range vectors {
		loadB(v, spare[0])
		for row := range t.rows {
			t.multiplyAdd(spare[0], spare[1+row], sums[row*vectors+v])
		}
	}
}
