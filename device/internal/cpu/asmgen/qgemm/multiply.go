package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// An instructionSet fills in the loops of a kernel.
type instructionSet interface {
	// groupRows is the number of rows of weights that are interleaved.
	groupRows() int
	// begin loads constants.
	begin(f format)
	// prefetch asks for the weights some way after the given size of them.
	prefetch(from Mem, size int)
	// decode takes a block of a group into registers, where it stays while the tokens go by.
	decode(f format, unit, block Mem)
	// several is the most tokens for accumulate.
	several(f format) int
	// accumulate adds the products of the decoded block and some tokens' Blocks to those tokens' sums.
	accumulate(f format, sums, x Mem, tokens int)
}

func (f format) multiply(set instructionSet, suffix string) {
	TEXT("multiply"+f.name+suffix, NOSPLIT, "func(sums *float32, x *int8, tokens int, w *byte, stride, groups, units int)")
	Pragma("noescape")
	x, w, stride := param("x"), param("w"), param("stride")
	rows := set.groupRows()
	header, size := f.header()*rows, (f.factors()+4*f.bits)*rows
	set.begin(f)

	within := GP64() // the block's offset in its unit
	oneBlock := func() {
		sums, unit, cursor := param("sums"), GP64(), GP64()
		MOVQ(w, unit)
		times("group", param("groups"), func() {
			block := Mem{Base: unit, Disp: header}
			if f.blocks > 1 {
				block.Index, block.Scale = within, 1
			}
			set.prefetch(block, size+header/f.blocks)
			set.decode(f, Mem{Base: unit}, block)
			MOVQ(x, cursor)
			f.eachToken(set, sums, cursor)
			ADDQ(stride, unit)
		})
		MOVQ(cursor, x)
	}
	times("unit", param("units"), func() {
		if f.blocks == 1 {
			oneBlock()
		} else {
			XORQ(within, within)
			times("block", U32(f.blocks), func() {
				oneBlock()
				ADDQ(U32(size), within)
			})
		}
		ADDQ(U32(header+f.blocks*size), w)
	})
	VZEROUPPER()
	RET()
}

// eachToken applies the decoded block to every token, several at a time while it can: one token's chain of
// dependent instructions is too long to keep the processor busy.
func (f format) eachToken(set instructionSet, sums, x Register) {
	left := param("tokens")
	take := func(tokens int) {
		set.accumulate(f, Mem{Base: sums}, Mem{Base: x}, tokens)
		ADDQ(U32(4*set.groupRows()*tokens), sums)
		ADDQ(U32(blockSize*tokens), x)
		SUBQ(U8(tokens), left)
	}
	Label("next")
	CMPQ(left, U8(set.several(f)))
	JL(LabelRef("single"))
	take(set.several(f))
	JNZ(LabelRef("next"))
	JMP(LabelRef("done"))
	Label("single")
	take(1)
	JNZ(LabelRef("single"))
	Label("done")
}

const prefetchDistance = 1024

func prefetchIntoCaches(from Mem, size int) {
	for at := 0; at < size; at += 64 {
		PREFETCHT0(from.Offset(prefetchDistance + at))
	}
}

// prefetchByMaker emits prefetchIntoCaches, and what replaces it where simd.FewPrefetches holds.
func prefetchByMaker(from Mem, size int, few func()) {
	CMPB(NewDataAddr(Symbol{Name: "·fewPrefetches"}, 0), U8(0))
	JNE(LabelRef("bypass"))
	prefetchIntoCaches(from, size)
	JMP(LabelRef("prefetched"))
	Label("bypass")
	few()
	Label("prefetched")
}

// shiftInto shifts words to the right, or by a negative count to the left, and returns the register with the result.
func shiftInto(to, from VecPhysical, count int) VecPhysical {
	switch {
	case count == 0:
		return from
	case count > 0:
		VPSRLW(U8(count), from, to)
	default:
		VPSLLW(U8(-count), from, to)
	}
	return to
}

// applyFactors applies a block's factors, if it has any, to its unit's scale and minimum. A split block has no minimum,
// and gets its second half's scale in that place. It overwrites spare.
func (f format) applyFactors(firstFactors, secondFactors Mem, from, to []VecPhysical, spare VecPhysical) {
	switch {
	case f.split:
		scaleByFactor(VPMOVSXBD, secondFactors, from[0], to[1], spare)
		scaleByFactor(VPMOVSXBD, firstFactors, from[0], to[0], spare)
	case f.factors() == 2:
		scaleByFactor(VPMOVZXBD, firstFactors, from[0], to[0], spare)
		scaleByFactor(VPMOVZXBD, secondFactors, from[1], to[1], spare)
	case f.factors() == 1:
		scaleByFactor(VPMOVSXBD, firstFactors, from[0], to[0], spare)
	}
}

// scaleByFactor sets to = from * the bytes at an address, which widen reads. It overwrites spare.
func scaleByFactor(widen func(...Op), factors Mem, from, to, spare VecPhysical) {
	widen(factors, spare)
	VCVTDQ2PS(spare, spare)
	VMULPS(spare, from, to)
}
