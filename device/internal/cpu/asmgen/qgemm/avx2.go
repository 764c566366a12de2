package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// avx2 takes a group of eight rows as one vector.
type avx2 struct{}

var (
	words      = []VecPhysical{Y0, Y1, Y2, Y3, Y4, Y5, Y6, Y7}
	scale      = Y8
	second     = Y9 // the minimum, Q6_K's second scale, or 16-bit ones
	term, temp = Y10, Y11
	totals     = []VecPhysical{Y12, Y13, Y14, Y15}
)

func (avx2) groupRows() int { return 8 }

func (avx2) several(f format) int { return len(totals) / f.halves() }

func (avx2) begin(f format) {
	if !f.minimum && f.halves() == 1 {
		VMOVDQU(ones(), second)
	}
}

func (avx2) prefetch(from Mem, size int) {
	const distance = 288 // Prefetches from further ahead tie up the slots that the nearer ones need.
	// A busy processor drops prefetches, so each line is asked for twice.
	for at := 0; at < size; at += 32 {
		PREFETCHNTA(from.Offset(distance + at))
	}
}

func (set avx2) decode(f format, unit, block Mem) {
	set.decodeScales(f, unit, block)
	set.decodeValues(f, block.Offset(f.factorsSize(8)))
}

// decodeScales fills scale and, if the format has a use for it, second. The K types subtract their minimum.
func (avx2) decodeScales(f format, unit, block Mem) {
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
func (avx2) decodeValues(f format, planes Mem) {
	for i, word := range words[:f.bits] {
		VMOVDQU(planes.Offset(32*i), word)
	}
	if f.bits == 8 {
		return
	}
	low := temp
	VMOVDQU(eachByte(1<<f.bits-1), low)
	for _, p := range f.pieces() {
		var mask Op = low
		if p.mask != 1<<f.bits-1 {
			mask = eachByte(p.mask)
		}
		VPSRLW(U8(p.shift), words[p.plane], term)
		if p.mask&1 != 0 {
			VPAND(mask, term, words[p.word])
		} else {
			VPAND(mask, term, term)
			VPOR(term, words[p.word], words[p.word])
		}
	}
	for _, word := range words[:f.bits] {
		VPAND(low, word, word)
	}
	if f.table {
		VMOVDQU(iq4Table(), term)
		for _, word := range words {
			VPSHUFB(word, term, word)
		}
	}
}

func ones() Mem { return constant(0x00010001) }

func (avx2) accumulate(f format, sums, x Mem, tokens int) {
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
