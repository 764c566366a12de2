package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

type format struct {
	name    string
	bits    int
	blocks  int // of 32 weights in a unit
	minimum bool
	table   bool // the stored values index a table of 8-bit ones
}

// The registers hold one decoded block of a group while the tokens go by.
var (
	words      = []VecPhysical{Y0, Y1, Y2, Y3, Y4, Y5, Y6, Y7}
	scale      = Y8
	second     = Y9 // the minimum, Q6_K's second scale, or 16-bit ones
	term, temp = Y10, Y11
	totals     = []VecPhysical{Y12, Y13, Y14, Y15}
)

// Prefetches from further ahead tie up the slots that the nearer ones need.
const prefetchDistance = 288

func (f format) multiply() {
	TEXT("multiply"+f.name, NOSPLIT, "func(sums *[8]float32, x *int8, tokens int, w *byte, stride, groups, units int)")
	Pragma("noescape")
	x, w, stride := param("x"), param("w"), param("stride")
	header, factors := 16, 0
	if f.minimum {
		header = 32
	}
	if f.blocks > 1 {
		factors = 16
	}
	size := factors + 32*f.bits
	if !f.minimum && f.halves() == 1 {
		VMOVDQU(ones(), second)
	}

	within := GP64() // the block's offset in its unit
	oneBlock := func() {
		sums, unit, cursor := param("sums"), GP64(), GP64()
		MOVQ(w, unit)
		times("group", param("groups"), func() {
			block := Mem{Base: unit, Disp: header}
			if f.blocks > 1 {
				block.Index, block.Scale = within, 1
			}
			// A busy processor drops prefetches, so each line is asked for twice.
			for at := 0; at < size+header/f.blocks; at += 32 {
				PREFETCHNTA(block.Offset(prefetchDistance + at))
			}
			f.decodeScales(Mem{Base: unit}, block)
			f.decodeValues(block.Offset(factors))
			MOVQ(x, cursor)
			f.eachToken(sums, cursor)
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
func (f format) eachToken(sums, x Register) {
	left := param("tokens")
	take := func(tokens int) {
		f.accumulate(Mem{Base: sums}, Mem{Base: x}, tokens)
		ADDQ(U32(32*tokens), sums)
		ADDQ(U32(blockSize*tokens), x)
		SUBQ(U8(tokens), left)
	}
	several := len(totals) / f.halves()
	Label("next")
	CMPQ(left, U8(several))
	JL(LabelRef("single"))
	take(several)
	JNZ(LabelRef("next"))
	JMP(LabelRef("done"))
	Label("single")
	take(1)
	JNZ(LabelRef("single"))
	Label("done")
}

// halves is the number of scales in a block.
func (f format) halves() int {
	if f.bits == 6 {
		return 2
	}
	return 1
}

func ones() Mem { return constant(0x00010001) }

// accumulate adds the products of the decoded block and some tokens' Blocks to those tokens' sums.
func (f format) accumulate(sums, x Mem, tokens int) {
	halves := f.halves()
	each := func(body func(x Mem, token, half int, total VecPhysical)) {
		for i, total := range totals[:tokens*halves] {
			body(x.Offset(i/halves*blockSize), i/halves, i%halves, total)
		}
	}
	// VPMADDUBSW sums pairs of products in 16 bits. Values of up to 6 bits leave room to go on adding in 16.
	wide := f.bits == 8 || f.table
	if wide {
		each(func(x Mem, _, half int, total VecPhysical) { VPBROADCASTD(x.Offset(f.bias(half)), total) })
	}
	for step := range len(words) / halves {
		each(func(x Mem, _, half int, total VecPhysical) {
			i, product := half*len(words)/2+step, term
			if step == 0 && !wide {
				product = total
			}
			VPBROADCASTD(x.Offset(4*i), product)
			VPMADDUBSW(product, words[i], product)
			if wide {
				VPMADDWD(second, product, product)
				VPADDD(product, total, total)
			} else if step > 0 {
				VPADDW(product, total, total)
			}
		})
	}
	each(func(x Mem, _, half int, total VecPhysical) {
		switch {
		case wide:
		case f.minimum || halves > 1:
			VPMADDWD(ones(), total, total)
		default:
			VPMADDWD(second, total, total)
		}
		if !wide && !f.minimum {
			VPBROADCASTD(x.Offset(f.bias(half)), term)
			VPADDD(term, total, total)
		}
	})
	each(func(_ Mem, _, _ int, total VecPhysical) { VCVTDQ2PS(total, total) })

	for token := range tokens {
		x, sum, total := x.Offset(token*blockSize), sums.Offset(32*token), totals[token*halves]
		VBROADCASTSS(x.Offset(blockScale), term)
		if halves > 1 {
			VMULPS(scale, total, total)
			VFMADD231PS(second, totals[token*halves+1], total)
		} else {
			VMULPS(scale, term, term)
		}
		if f.minimum {
			VBROADCASTSS(x.Offset(blockSum), temp)
			if f.blocks > 1 {
				VFNMADD213PS(sum, second, temp)
			} else {
				VFMADD213PS(sum, second, temp)
			}
			VFMADD213PS(temp, term, total)
		} else {
			VFMADD213PS(sum, term, total)
		}
		VMOVUPS(total, sum)
	}
}

// bias returns the field of a Block that cancels the constant in this format's unsigned values.
func (f format) bias(half int) int {
	switch {
	case f.bits == 8 || f.table:
		return blockBiases
	case f.bits == 6:
		return blockBiases + 12 + 4*half
	}
	return blockBiases + 4*(f.bits-3)
}
