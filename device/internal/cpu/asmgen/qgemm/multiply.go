package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

type format struct {
	name    string
	bits    int
	blocks  int // of 32 weights in a unit
	minimum bool
	signed  bool // the values use the whole range of an int8
}

// The registers hold one decoded block of a group while the tokens go by.
var (
	words  = []VecPhysical{Y0, Y1, Y2, Y3, Y4, Y5, Y6, Y7} // the values, or their magnitudes if signed
	scale  = Y8
	second = Y9 // the offset, or Q6_K's second scale
	ones   = Y10
	nibble = Y11

	totals        = []VecPhysical{Y12, Y13}
	partial, term = Y14, Y15
)

func (f format) multiply() {
	TEXT("multiply"+f.name, NOSPLIT, "func(sums *[8]float32, x *int8, tokens int, w *byte, stride, groups, units int)")
	Pragma("noescape")
	x, tokens, w, stride := param("x"), param("tokens"), param("w"), param("stride")
	header, factors := 16, 0
	if f.minimum {
		header = 32
	}
	if f.blocks > 1 {
		factors = 16
	}
	size := factors + 32*f.bits
	var signs Mem // where the signed values are
	if f.name == "IQ4NL" {
		signs = AllocLocal(256)
	}
	VMOVDQU(constant(0x00010001), ones)
	VMOVDQU(eachByte(0x0f), nibble)

	cursor, unit, block, tokenSums := GP64(), GP64(), GP64(), GP64()
	oneBlock := func() {
		planes := Mem{Base: block, Disp: factors}
		if f.bits == 8 {
			signs = planes
		}
		for line := 0; line < size; line += 64 {
			PREFETCHT0(Mem{Base: block, Disp: prefetchDistance + line})
		}
		f.decodeScales(Mem{Base: unit}, Mem{Base: block})
		f.decodeValues(planes, signs)
		sum := GP64()
		MOVQ(tokenSums, sum)
		times("token", tokens, func() {
			f.accumulate(Mem{Base: sum}, Mem{Base: cursor}, signs)
			ADDQ(U8(32), sum)
			ADDQ(U8(blockSize), cursor)
		})
		ADDQ(U32(size), block)
	}

	groupSums := GP64()
	MOVQ(tokens, groupSums)
	SHLQ(U8(5), groupSums)
	times("unit", param("units"), func() {
		Load(Param("sums"), tokenSums)
		MOVQ(w, unit)
		times("group", param("groups"), func() {
			MOVQ(x, cursor)
			LEAQ(Mem{Base: unit, Disp: header}, block)
			if f.blocks == 1 {
				oneBlock()
			} else {
				times("block", U32(f.blocks), oneBlock)
			}
			ADDQ(groupSums, tokenSums)
			ADDQ(stride, unit)
		})
		MOVQ(cursor, x)
		ADDQ(U32(header+f.blocks*size), w)
	})
	VZEROUPPER()
	RET()
}

const prefetchDistance = 1024

// decodeScales fills scale and second. The offset that second holds is to be subtracted in the K types.
func (f format) decodeScales(unit, block Mem) {
	VCVTPH2PS(unit, scale)
	if f.minimum {
		VCVTPH2PS(unit.Offset(16), second)
	}
	byFactor := func(widen func(...Op), at int, from, to VecPhysical) {
		widen(block.Offset(at), term)
		VCVTDQ2PS(term, term)
		VMULPS(term, from, to)
	}
	switch {
	case f.bits == 6:
		byFactor(VPMOVSXBD, 8, scale, second)
		byFactor(VPMOVSXBD, 0, scale, scale)
	case f.blocks > 1:
		byFactor(VPMOVZXBD, 0, scale, scale)
		byFactor(VPMOVZXBD, 8, second, second)
	case !f.minimum && !f.signed:
		VMULPS(constant(math.Float32bits(-float32(int(1)<<(f.bits-1)))), scale, second)
	}
}

// decodeValues fills words. For a signed type it also leaves the values at signs.
func (f format) decodeValues(planes, signs Mem) {
	if f.bits == 8 {
		for i, word := range words {
			VPABSB(planes.Offset(32*i), word)
		}
		return
	}
	for i, word := range words[:4] {
		VMOVDQU(planes.Offset(32*i), word)
		VPSRLW(U8(4), word, words[i+4])
		VPAND(nibble, word, word)
		VPAND(nibble, words[i+4], words[i+4])
	}
	if extra := f.bits - 4; extra > 0 {
		high, mask := totals[0], totals[1]
		VMOVDQU(eachByte((1<<extra-1)<<4), mask)
		for i, word := range words {
			at := i * extra % 8
			if at == 0 {
				VMOVDQU(planes.Offset(32*(4+i*extra/8)), high)
			}
			shifted := term
			switch {
			case at < 4:
				VPSLLW(U8(4-at), high, term)
			case at > 4:
				VPSRLW(U8(at-4), high, term)
			default:
				shifted = high
			}
			VPAND(mask, shifted, term)
			VPOR(term, word, word)
		}
	}
	if f.signed {
		VMOVDQU(constant(0xbfad9881, 0xf6eaddcf, 0x26190d01, 0x71594535), term) // quant.IQ4NLValues
		for i, word := range words {
			VPSHUFB(word, term, word)
			VMOVDQU(word, signs.Offset(32*i))
			VPABSB(word, word)
		}
	}
}

// accumulate adds the product of the decoded block and one token's Block to that token's sums.
func (f format) accumulate(sums, x, signs Mem) {
	// VPMADDUBSW multiplies unsigned by signed bytes into 16 bits. Small values leave room to add several such
	// products before widening them, and large signed ones hand their signs to the activations.
	run := 1
	if !f.signed {
		run = 1 << (7 - f.bits)
	}
	halves := 1
	if f.bits == 6 {
		halves = 2
	}
	perHalf := len(words) / halves
	for i, word := range words {
		total, product := totals[i/perHalf], term
		if i%run == 0 {
			product = partial
		}
		VPBROADCASTD(x.Offset(4*i), product)
		if f.signed {
			VPSIGNB(signs.Offset(32*i), product, product)
		}
		VPMADDUBSW(product, word, product)
		if product != partial {
			VPADDW(product, partial, partial)
		}
		switch {
		case (i+1)%run != 0:
		case i%perHalf < run:
			VPMADDWD(ones, partial, total)
		default:
			VPMADDWD(ones, partial, partial)
			VPADDD(partial, total, total)
		}
	}

	total := totals[0]
	for i, total := range totals[:halves] {
		if f.bits == 6 {
			VPBROADCASTD(x.Offset(blockHalves+4*i), term)
			VPSUBD(term, total, total)
		}
		VCVTDQ2PS(total, total)
	}
	VMULPS(scale, total, total)
	if f.bits == 6 {
		VFMADD231PS(second, totals[1], total)
	}
	VBROADCASTSS(x.Offset(blockScale), term)
	VFMADD213PS(sums, term, total)
	if !f.signed && f.bits != 6 {
		VBROADCASTSS(x.Offset(blockSum), term)
		if f.blocks > 1 {
			VFNMADD231PS(second, term, total)
		} else {
			VFMADD231PS(second, term, total)
		}
	}
	VMOVUPS(total, sums)
}
