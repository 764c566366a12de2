package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// avx512 takes a group of 32 rows as two vectors, which share each broadcast of four activations.
//
// It converts no sum to a float. A total starts from the bits of the float rounder, whose last bit counts one, so it
// ends as the float rounder + sum. One FMA takes the rounder off as it applies the scale, and is exact but for its
// own rounding: a scale has at most 19 bits, and the rounder two.
//
// A format with two minima does convert its sums. It needs the offsets' registers for the minima, which it keeps as what
// multiplies the first half's sum, and the whole's.
type avx512 struct {
	vnni bool
}

const rounder = 3 << 22

// A lane16 is the registers for sixteen rows of a group.
type lane16 struct {
	words   []VecPhysical
	scales  []VecPhysical // for each half. With one half, the second is the minimum
	offsets []VecPhysical // the scales times -rounder
	totals  []VecPhysical // for two tokens, or two halves
}

var (
	vectors = []lane16{
		{[]VecPhysical{Z0, Z1, Z2, Z3, Z4, Z5, Z6, Z7}, []VecPhysical{Z8, Z9}, []VecPhysical{Z10, Z11}, []VecPhysical{Z12, Z13}},
		{[]VecPhysical{Z16, Z17, Z18, Z19, Z20, Z21, Z22, Z23}, []VecPhysical{Z24, Z25}, []VecPhysical{Z26, Z27}, []VecPhysical{Z28, Z29}},
	}
	spare, sumOfX, lowBits, start = Z14, Z15, Z30, Z31
	product                       = sumOfX // which is loaded only after the last product
)

func (avx512) groupRows() int { return 32 }

func (avx512) several(format) int { return 4 }

func (set avx512) begin(f format) {
	if !set.vnni {
		VPBROADCASTD(ones(), wideOnes(f))
	}
	if f.minimum && !f.twoMinima() {
		VPBROADCASTD(constant(math.Float32bits(rounder)), start)
	}
	if f.bits < 8 {
		VPBROADCASTD(eachByte(f.mask()), lowBits)
	}
}

func (avx512) prefetch(from Mem, size int) {
	prefetchByMaker(from, size, func() {
		for at := 0; at < size; at += 64 {
			PREFETCHT1(from.Offset(2*prefetchDistance + at))
		}
	})
}

func (set avx512) decode(f format, unit, block Mem) {
	for i, v := range vectors {
		f.loadHeader(unit, i, v.scales)
		v.decodeFactors(f, block.Offset(16*i))
	}
	f.decodeValues(block.Offset(f.factors() * set.groupRows()))
}

// loadHeader widens the scales of a unit's vector i, and its minima if it has any.
func (f format) loadHeader(unit Mem, i int, to []VecPhysical) {
	unit = unit.Offset(min(f.header(), 2) * 16 * i)
	scale, second := to[0], to[1]
	if f.exponent {
		VMOVDQU(unit, spare.AsX())
		VPSUBUSB(eachByte(1), spare.AsX(), spare.AsX()) // The two smallest scales, which are subnormal, become zero.
		VPMOVZXBD(spare.AsX(), scale)
		VPSLLD(U8(23), scale, scale)
	} else {
		VCVTPH2PS(unit, scale)
	}
	if f.minimum {
		VCVTPH2PS(unit.Offset(64), second)
	}
	if f.lift > 0 {
		VMULPS_BCST(constant(math.Float32bits(1/float32(int(1)<<f.lift))), scale, scale)
	}
}

func (v lane16) decodeFactors(f format, block Mem) {
	if f.twoMinima() {
		v.decodeNibbles(block)
		return
	}
	f.applyFactors(block, block.Offset(32), v.scales, v.scales, spare)
	for half := range f.halves() {
		VMULPS_BCST(constant(math.Float32bits(-rounder)), v.scales[half], v.offsets[half])
	}
}

// decodeNibbles applies factors that hold a scale and a minimum each.
func (v lane16) decodeNibbles(block Mem) {
	factors, minima := v.totals, v.offsets
	for half := range 2 {
		VPMOVZXBD(block.Offset(32*half), factors[half])
		VPSRLD(U8(4), factors[half], minima[half])
		VPANDD_BCST(constant(15), factors[half], factors[half])
	}
	VPSUBD(minima[1], minima[0], minima[0])
	for half := range 2 {
		VCVTDQ2PS(factors[half], factors[half])
		VCVTDQ2PS(minima[half], minima[half])
		VMULPS(v.scales[1], minima[half], minima[half])
	}
	VMULPS(factors[1], v.scales[0], v.scales[1])
	VMULPS(factors[0], v.scales[0], v.scales[0])
}

// decodeValues loads the planes in the order of their addresses, or the processor's own prefetcher would not follow.
func (f format) decodeValues(planes Mem) {
	for plane := range f.bits {
		for i, v := range vectors {
			VMOVDQU32(planes.Offset(128*plane+64*i), v.words[plane])
		}
	}
	if f.bits < 8 {
		vectors[0].unpack(f)
		vectors[1].unpack(f)
	}
}

// unpack turns the planes, which are in the first words, into the words.
func (v lane16) unpack(f format) {
	for _, p := range f.pieces(f.lift) {
		const orOfAnd = 0xf8
		bits := shiftInto(spare, v.words[p.plane], p.shift)
		switch {
		case p.mask == f.mask():
			VPANDD(lowBits, bits, v.words[p.word])
		case p.first:
			VPANDD_BCST(eachByte(p.mask), bits, v.words[p.word])
		default:
			VPTERNLOGD_BCST(U8(orOfAnd), eachByte(p.mask), bits, v.words[p.word])
		}
	}
	for _, word := range v.words[:f.bits] {
		VPANDD(lowBits, shiftInto(word, word, -f.lift), word)
	}
	if f.table != nil {
		VBROADCASTI32X4(constant(f.table.words...), spare)
		for _, word := range v.words {
			VPSHUFB(word, spare, word)
		}
	}
}

func (set avx512) accumulate(f format, sums, x Mem, tokens int) {
	for step := 2 / f.halves(); tokens > 0; tokens -= step {
		set.accumulateTwo(f, sums, x, min(step, tokens))
		sums, x = sums.Offset(128*step), x.Offset(blockSize*step)
	}
}

// accumulateTwo takes two tokens, or two halves of one. Loads limit it more than arithmetic does, so it loads nothing
// twice.
func (set avx512) accumulateTwo(f format, sums, x Mem, tokens int) {
	halves := f.halves()
	if set.vnni || f.fillsBytes() {
		set.sumIn32Bits(f, x, tokens)
	} else {
		set.sumIn16Bits(f, x, tokens)
	}
	if f.twoMinima() {
		addWithMinima(sums, x)
		return
	}
	for token := range tokens {
		VBROADCASTSS(x.Offset(token*blockSize+blockScale), spare)
		if f.minimum {
			VBROADCASTSS(x.Offset(token*blockSize+blockSum), sumOfX)
		}
		for i, v := range vectors {
			sum, totals := sums.Offset(128*token+64*i), v.totals[token*halves:][:halves]
			for half, total := range totals {
				VFMADD213PS(v.offsets[half], v.scales[half], total)
			}
			if halves > 1 {
				VADDPS(totals[1], totals[0], totals[0])
			}
			VFMADD213PS(sum, spare, totals[0])
			if f.minimum && f.blocks > 1 {
				VFNMADD231PS(sumOfX, v.scales[1], totals[0])
			} else if f.minimum {
				VFMADD231PS(sumOfX, v.scales[1], totals[0])
			}
			VMOVUPS(totals[0], sum)
		}
	}
}

// addWithMinima adds one token's totals to its sums, in a format with two minima.
func addWithMinima(sums, x Mem) {
	VBROADCASTSS(x.Offset(blockScale), spare)
	for i, v := range vectors {
		for _, total := range v.totals {
			VCVTDQ2PS(total, total)
		}
		VMULPS(v.scales[0], v.totals[0], v.totals[0])
		VFMADD231PS(v.scales[1], v.totals[1], v.totals[0])
		VFMADD213PS(sums.Offset(64*i), spare, v.totals[0])
	}
	for half, field := range []int{blockFirstSum, blockSum} {
		VBROADCASTSS(x.Offset(field), sumOfX)
		for _, v := range vectors {
			VFNMADD231PS(sumOfX, v.offsets[half], v.totals[0])
		}
	}
	for i, v := range vectors {
		VMOVUPS(v.totals[0], sums.Offset(64*i))
	}
}

// eachWord calls body with four activations in spare, and the words and the total that they go with.
func eachWord(f format, x Mem, tokens int, body func(step int, word, total VecPhysical)) {
	halves := f.halves()
	for step := range 8 / halves {
		for i := range tokens * halves {
			word := i%halves*4 + step
			VPBROADCASTD(x.Offset(i/halves*blockSize+4*word), spare)
			for _, v := range vectors {
				body(step, v.words[word], v.totals[i])
			}
		}
	}
}

// startOf returns what total i starts from, which it may load into the given register.
func startOf(f format, x Mem, i int, into VecPhysical) VecPhysical {
	if f.twoMinima() {
		VPXORD(into, into, into)
		return into
	}
	if f.minimum {
		return start
	}
	VPBROADCASTD(x.Offset(i/f.halves()*blockSize+f.bias(i%f.halves())), into)
	return into
}

func (set avx512) sumIn32Bits(f format, x Mem, tokens int) {
	for i := range tokens * f.halves() {
		first := startOf(f, x, i, vectors[0].totals[i])
		for _, v := range vectors {
			if v.totals[i] != first {
				VMOVDQA32(first, v.totals[i])
			}
		}
	}
	eachWord(f, x, tokens, func(_ int, word, total VecPhysical) {
		if set.vnni {
			VPDPBUSD(spare, word, total)
			return
		}
		VPMADDUBSW(spare, word, product)
		VPMADDWD(wideOnes(f), product, product)
		VPADDD(product, total, total)
	})
}

func (avx512) sumIn16Bits(f format, x Mem, tokens int) {
	eachWord(f, x, tokens, func(step int, word, total VecPhysical) {
		if step == 0 {
			VPMADDUBSW(spare, word, total)
			return
		}
		VPMADDUBSW(spare, word, product)
		VPADDW(product, total, total)
	})
	for i := range tokens * f.halves() {
		for _, v := range vectors {
			VPMADDWD(wideOnes(f), v.totals[i], v.totals[i])
		}
		if f.twoMinima() {
			continue
		}
		first := startOf(f, x, i, spare)
		for _, v := range vectors {
			VPADDD(first, v.totals[i], v.totals[i])
		}
	}
}

// wideOnes returns the register that holds 16-bit ones without VNNI. It is one that the format has no other use for.
func wideOnes(f format) VecPhysical {
	if f.minimum && !f.twoMinima() {
		return vectors[0].offsets[1]
	}
	return start
}

// drain emits the moving of a group's sums to rows of c, which leaves zeros behind. Stores that miss the cache wait in
// turn, so it prefetches the rows of the next tile.
func (avx512) drain() {
	TEXT("drainAVX512", NOSPLIT, "func(c *float32, cStride int, sums *float32, tokens int)")
	Pragma("noescape")
	c, stride, sums := param("c"), param("cStride"), param("sums")
	tile := param("tokens")
	IMULQ(stride, tile)
	VPXORD(Z0, Z0, Z0)
	times("token", param("tokens"), func() {
		for at := 0; at < 128; at += 64 {
			VMOVUPS(Mem{Base: sums, Disp: at}, Z1)
			VMOVUPS(Z0, Mem{Base: sums, Disp: at})
			VMOVUPS(Z1, Mem{Base: c, Disp: at})
			PREFETCHT1(Mem{Base: c, Index: tile, Scale: 1, Disp: at})
		}
		ADDQ(U32(128), sums)
		ADDQ(stride, c)
	})
	VZEROUPPER()
	RET()
}
