package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// transpose emits the widening of eight rows of weights into eight columns of a panel, over a multiple of eight
// elements. It transposes 32-bit words, which for 16-bit types are pairs, and splits those afterwards.
func transpose(e element) {
	TEXT("transpose"+e.name, NOSPLIT, "func(panel *float32, w *byte, wStride, k int)")
	Pragma("noescape")
	panel := param("panel")
	rows, pointers := rowsAt(param("w"), param("wStride"), 8)
	next := GP64() // the following eight rows, which are packed next
	LEAQ(Mem{Base: pointers[0], Index: rows[1].Index, Scale: 8}, next)
	nextRows, nextPointers := rowsAt(next, rows[1].Index, 8)
	pointers = append(pointers, nextPointers...)
	constant, spare := Y15, Y14
	switch e.name {
	case "BF16": // keeps the upper half of each word
		VPCMPEQD(constant, constant, constant)
		VPSLLD(U8(16), constant, constant)
	case "F16": // gathers the lower halves of four words, then their upper halves
		order := GLOBL("halves", RODATA|NOPTR)
		DATA(0, U64(0x0d0c090805040100))
		DATA(8, U64(0x0f0e0b0a07060302))
		VBROADCASTI128(order, constant)
	}

	stored := 0
	store := func(v VecPhysical) {
		VMOVUPS(v, Mem{Base: panel, Disp: 64 * stored})
		stored++
	}
	repeat("loop", param("k"), 8, func() {
		for _, row := range nextRows {
			PREFETCHT0(row)
		}
		for offset := 0; offset < 8*e.size; offset += 16 {
			for _, words := range transposeWords(rows, offset) {
				switch e.name {
				case "F32":
					store(words)
				case "BF16":
					VPSLLD(U8(16), words, spare)
					store(spare)
					VPAND(constant, words, spare)
					store(spare)
				case "F16":
					VPSHUFB(constant, words, words)
					VPERMQ(U8(0b11_01_10_00), words, words)
					VCVTPH2PS(words.AsX(), spare)
					store(spare)
					VEXTRACTI128(U8(1), words, words.AsX())
					VCVTPH2PS(words.AsX(), spare)
					store(spare)
				}
			}
		}
		advance(pointers, 8*e.size)
		ADDQ(U32(8*64), panel)
	})
	VZEROUPPER()
	RET()
}

// transposeWords loads four words from each of eight rows, and returns four registers of one word a row.
func transposeWords(rows []Mem, offset int) []VecPhysical {
	a, b := registers[:4], registers[4:8]
	for i := range a {
		VMOVUPS(rows[i].Offset(offset), a[i].AsX())
		VINSERTF128(U8(1), rows[i+4].Offset(offset), a[i], a[i])
	}
	VUNPCKLPS(a[1], a[0], b[0])
	VUNPCKHPS(a[1], a[0], b[1])
	VUNPCKLPS(a[3], a[2], b[2])
	VUNPCKHPS(a[3], a[2], b[3])
	VUNPCKLPD(b[2], b[0], a[0])
	VUNPCKHPD(b[2], b[0], a[1])
	VUNPCKLPD(b[3], b[1], a[2])
	VUNPCKHPD(b[3], b[1], a[3])
	return a
}
