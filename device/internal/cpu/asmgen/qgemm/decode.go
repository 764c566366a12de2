package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// decodeScales fills scale and, if the format has a use for it, second. The K types subtract their minimum.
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
	if f.bits == 6 {
		byFactor(VPMOVSXBD, 8, scale, second)
		byFactor(VPMOVSXBD, 0, scale, scale)
	} else if f.blocks > 1 {
		byFactor(VPMOVZXBD, 0, scale, scale)
		byFactor(VPMOVZXBD, 8, second, second)
	}
}

// decodeValues fills words with unsigned bytes.
func (f format) decodeValues(planes Mem) {
	for i, word := range words[:f.bits] {
		VMOVDQU(planes.Offset(32*i), word)
	}
	if f.bits == 8 {
		return
	}
	low, spare := temp, 8-f.bits
	VMOVDQU(eachByte(1<<f.bits-1), low)
	for bit := 0; bit < f.bits*spare; {
		word, to := words[f.bits+bit/f.bits], bit%f.bits
		plane, from := words[bit/spare], f.bits+bit%spare
		width := min(f.bits-to, 8-from)
		var mask Op = low
		if width < f.bits {
			mask = eachByte((1<<width - 1) << to)
		}
		VPSRLW(U8(from-to), plane, term)
		if to == 0 {
			VPAND(mask, term, word)
		} else {
			VPAND(mask, term, term)
			VPOR(term, word, word)
		}
		bit += width
	}
	for _, word := range words[:f.bits] {
		VPAND(low, word, word)
	}
	if f.table {
		VMOVDQU(constant(0x3f2d1801, 0x766a5d4f, 0xa6998d81, 0xf1d9c5b5), term) // quant.IQ4NLValues, plus 128
		for _, word := range words {
			VPSHUFB(word, term, word)
		}
	}
}
