package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// avx2 takes a group of eight rows as one vector.
type avx2 struct {
	vnni bool // AVX-VNNI
}

var (
	words      = []VecPhysical{Y0, Y1, Y2, Y3, Y4, Y5, Y6, Y7}
	scale      = Y8
	second     = Y9 // the minimum, the second half's scale, or 16-bit ones
	term, temp = Y10, Y11
	totals     = []VecPhysical{Y12, Y13, Y14, Y15}

	// Two minima do not fit in registers. They are kept as what multiplies the first half's sum, and the whole's.
	spilledMinima Mem
)

func (avx2) groupRows() int { return 8 }

func (avx2) several(f format) int { return len(totals) / f.halves() }

func (set avx2) begin(f format) {
	if f.twoMinima() {
		spilledMinima = AllocLocal(64)
	}
	if !set.vnni && !f.minimum && f.halves() == 1 {
		VMOVDQU(ones(), second)
	}
}

func (set avx2) prefetch(from Mem, size int) {
	if set.vnni { // AMD's processors that have it have AVX-512 too.
		prefetchIntoCaches(from, size)
		return
	}
	prefetchByMaker(from, size, func() {
		const distance = 288 // Prefetches from further ahead tie up the slots that the nearer ones need.
		// A busy processor drops prefetches, so each line is asked for twice.
		for at := 0; at < size; at += 32 {
			PREFETCHNTA(from.Offset(distance + at))
		}
	})
}

func (set avx2) decode(f format, unit, block Mem) {
	set.decodeScales(f, unit, block)
	set.decodeValues(f, block.Offset(8*f.factors()))
}

// decodeScales fills scale and, if the format has a use for it, second. The K types subtract their minimum.
func (avx2) decodeScales(f format, unit, block Mem) {
	if f.exponent {
		VPMOVZXBD(unit, scale)
		VPSUBUSW(constant(1), scale, scale) // The two smallest scales, which are subnormal, become zero.
		VPSLLD(U8(23), scale, scale)
		return
	}
	VCVTPH2PS(unit, scale)
	if f.minimum {
		VCVTPH2PS(unit.Offset(16), second)
	}
	if f.lift > 0 {
		VMULPS(constant(math.Float32bits(1/float32(int(1)<<f.lift))), scale, scale)
	}
	switch {
	case f.twoMinima():
		factors, minima := totals[:2], totals[2:]
		for half := range 2 {
			VPMOVZXBD(block.Offset(8*half), factors[half])
			VPSRLD(U8(4), factors[half], minima[half])
			VPAND(constant(15), factors[half], factors[half])
		}
		VPSUBD(minima[1], minima[0], minima[0])
		for _, v := range totals {
			VCVTDQ2PS(v, v)
		}
		for half, minimum := range minima {
			VMULPS(second, minimum, minimum)
			VMOVUPS(minimum, spilledMinima.Offset(32*half))
		}
		VMULPS(factors[1], scale, second)
		VMULPS(factors[0], scale, scale)
	default:
		scales := []VecPhysical{scale, second}
		f.applyFactors(block, block.Offset(8), scales, scales, term)
	}
}

// decodeValues fills words with unsigned bytes.
func (avx2) decodeValues(f format, planes Mem) {
	for i, word := range words[:f.bits] {
		VMOVDQU(planes.Offset(32*i), word)
	}
	if f.bits == 8 {
		return
	}
	low := temp
	VMOVDQU(eachByte(f.mask()), low)
	for _, p := range f.pieces(f.lift) {
		var mask Op = low
		if p.mask != f.mask() {
			mask = eachByte(p.mask)
		}
		bits := shiftInto(term, words[p.plane], p.shift)
		if p.first {
			VPAND(mask, bits, words[p.word])
		} else {
			VPAND(mask, bits, term)
			VPOR(term, words[p.word], words[p.word])
		}
	}
	for _, word := range words[:f.bits] {
		VPAND(low, shiftInto(word, word, -f.lift), word)
	}
	if f.table != nil {
		VMOVDQU(constant(f.table.words...), term)
		for _, word := range words {
			VPSHUFB(word, term, word)
		}
	}
}

// dotBytes emits VPDPBUSD in its VEX form. Go's assembler knows only the EVEX one, which needs AVX-512.
func dotBytes(signed, unsigned, total VecPhysical) {
	rm, v, reg := uint32(signed.PhysicalIndex()), uint32(unsigned.PhysicalIndex()), uint32(total.PhysicalIndex())
	extension := ^reg&8<<4 | 1<<6 | ^rm&8<<2 | 2 // the inverted high bits of the registers, and the map 0F38
	operand := ^v&15<<3 | 1<<2 | 1               // 256 bits, and the prefix 66
	Comment(fmt.Sprintf("VPDPBUSD %s, %s, %s", signed.Asm(), unsigned.Asm(), total.Asm()))
	Instruction(&ir.Instruction{Opcode: "LONG", Operands: []Op{U32(0xc4 | extension<<8 | operand<<16 | 0x50<<24)}})
	Instruction(&ir.Instruction{Opcode: "BYTE", Operands: []Op{U8(0xc0 | reg&7<<3 | rm&7)}})
}

func ones() Mem { return constant(0x00010001) }

func (set avx2) accumulate(f format, sums, x Mem, tokens int) {
	halves := f.halves()
	each := func(body func(x Mem, token, half int, total VecPhysical)) {
		for i, total := range totals[:tokens*halves] {
			body(x.Offset(i/halves*blockSize), i/halves, i%halves, total)
		}
	}
	wide := set.vnni || f.fillsBytes() // whether the totals take 32 bits from the start
	if wide && f.minimum {
		each(func(_ Mem, _, _ int, total VecPhysical) { VPXOR(total, total, total) })
	} else if wide {
		each(func(x Mem, _, half int, total VecPhysical) { VPBROADCASTD(x.Offset(f.bias(half)), total) })
	}
	for step := range len(words) / halves {
		each(func(x Mem, _, half int, total VecPhysical) {
			i, product := half*len(words)/2+step, term
			if step == 0 && !wide {
				product = total
			}
			VPBROADCASTD(x.Offset(4*i), product)
			if set.vnni {
				dotBytes(product, words[i], total)
				return
			}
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
			switch {
			case f.twoMinima():
				firstSum, updated := totals[token*halves+1], temp
				VMOVUPS(sum, firstSum)
				VFNMADD132PS(spilledMinima.Offset(32), firstSum, updated)
				VBROADCASTSS(x.Offset(blockFirstSum), firstSum)
				VFNMADD231PS(spilledMinima, firstSum, updated)
			case f.blocks > 1:
				VFNMADD213PS(sum, second, temp)
			default:
				VFMADD213PS(sum, second, temp)
			}
			VFMADD213PS(temp, term, total)
		} else {
			VFMADD213PS(sum, term, total)
		}
		VMOVUPS(total, sum)
	}
}
