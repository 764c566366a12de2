package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// A repacker moves a unit of eight rows from GGUF's layout to their lanes of a group. It transposes the rows four bytes
// at a time, after which every shift and mask serves all eight.
type repacker struct {
	format
	rows            [8]Mem
	out, lane, size Register // size is the number of rows in the group
}

// repack emits the twin of qgemm's writeRow. It needs only AVX2, and serves groups of any size.
func (f format) repack() {
	TEXT("repack"+f.name, NOSPLIT, "func(group *byte, lane, groupRows int, src *byte, stride, units int)")
	Pragma("noescape")
	r := repacker{format: f, out: param("group"), lane: param("lane"), size: param("groupRows")}
	stride, triple, bases, ahead := param("stride"), GP64(), []Register{param("src"), GP64()}, GP64()
	LEAQ(Mem{Base: stride, Index: stride, Scale: 2}, triple)
	LEAQ(Mem{Base: bases[0], Index: stride, Scale: 4}, bases[1])
	LEAQ(Mem{Base: bases[0], Index: stride, Scale: 8}, ahead)
	for i, base := range bases {
		copy(r.rows[4*i:], []Mem{{Base: base}, {Base: base, Index: stride, Scale: 1}, {Base: base, Index: stride, Scale: 2}, {Base: base, Index: triple, Scale: 1}})
	}
	factors := AllocLocal(128)
	times("unit", param("units"), func() {
		for at := 0; at < 8*f.sourceSize(); at += 64 { // the next eight rows
			PREFETCHT1(Mem{Base: ahead, Disp: at})
		}
		if f.blocks == 1 {
			r.plainBlock()
		} else {
			r.superBlock(factors)
		}
		ADDQ(U32(f.sourceSize()), bases[0])
		ADDQ(U32(f.sourceSize()), bases[1])
		ADDQ(U32(8*f.sourceSize()), ahead)
	})
	VZEROUPPER()
	RET()
}

// sourceSize is the number of bytes in a GGUF block.
func (f format) sourceSize() int {
	size := 2 + 4*f.bits*f.blocks
	if f.minimum {
		size += 2
	}
	if f.bits == 6 {
		return size + 16
	}
	return size + f.blocks/8*12
}

func (r repacker) plainBlock() {
	header, at := r.columns(0), 2
	r.storeScales(header[0], false)
	if r.minimum {
		at += 2
	}
	if r.bits == 8 {
		words := append(r.columns(at), r.columns(at+16)...)
		for _, word := range words {
			VPXOR(eachByte(0x80), word, word)
		}
		r.storePlanes(words)
		return
	}
	nibbles := r.columns(at + r.bits%4*4)
	words := append(bitsOf(nibbles, 0, 0x0f), bitsOf(nibbles, 4, 0x0f)...)
	if r.bits == 5 {
		fifth := r.columns(at)[0]
		for i, word := range words {
			spread := shifted(fifth, 4*i, constant(0x0f))
			VPMULLD(constant(0x02040810), spread, spread) // Bit j lands on bit 4 of byte j.
			VPAND(eachByte(0x10), spread, spread)
			VPOR(spread, word, word)
		}
	}
	r.storePlanes(words)
}

func (r repacker) superBlock(factors Mem) {
	place := r.stashFactors(factors)
	for i := range 8 {
		for second := range 2 {
			bytes := GP64()
			MOVQ(factors.Offset(8*place(i, second)), bytes)
			MOVQ(bytes, r.next(1))
			r.advance(1)
		}
		var words []VecVirtual
		for half := 0; half < 32; half += 16 {
			switch r.bits {
			case 4:
				words = append(words, bitsOf(r.columns(16+i/2*32+half), i%2*4, 0x0f)...)
			case 5:
				words = append(words, join(bitsOf(r.columns(48+i/2*32+half), i%2*4, 0x0f), bitsOf(r.columns(16+half), i-4, 0x10))...)
			case 6:
				low := bitsOf(r.columns(i/4*64+i%2*32+half), i/2%2*4, 0x0f)
				words = append(words, join(low, bitsOf(r.columns(128+i/4*32+half), i%4*2-4, 0x30))...)
			}
		}
		r.storePlanes(words)
	}
}

// stashFactors stores a unit's scales, and leaves its sixteen factors in memory, each as eight bytes for the eight
// rows. It returns where each block's two are among them.
func (r repacker) stashFactors(memory Mem) (place func(block, second int) int) {
	var words []VecVirtual
	if r.bits == 6 {
		r.storeScales(r.columns(194)[3], true)
		words, place = r.columns(192), func(block, second int) int { return 2*block + second }
	} else {
		header := r.columns(0)
		r.storeScales(header[0], false)
		low := bitsOf(header[1:3], 0, 0x3f)
		high := join(append(bitsOf(header[3:], 0, 0x0f), bitsOf(header[3:], 4, 0x0f)...), bitsOf(header[1:3], 2, 0x30))
		words, place = []VecVirtual{low[0], high[0], low[1], high[1]}, func(block, second int) int { return block + 8*second }
	}
	order := YMM()
	VMOVDQU(constant(0, 4, 1, 5, 2, 6, 3, 7), order)
	for i, word := range words {
		VPSHUFB(constant(0x0c080400, 0x0d090501, 0x0e0a0602, 0x0f0b0703), word, word)
		VPERMD(word, order, word)
		VMOVDQU(word, memory.Offset(32*i))
	}
	return place
}

// columns returns the four words that start at an offset of each row, each as a vector over the rows.
func (r repacker) columns(offset int) []VecVirtual {
	rows := make([]VecVirtual, 4)
	for i := range rows {
		rows[i] = YMM()
		VBROADCASTI128(r.rows[i].Offset(offset), rows[i])
		VINSERTI128(U8(1), r.rows[i+4].Offset(offset), rows[i], rows[i])
	}
	interleave := func(low, high func(...Op), a, b VecVirtual) (VecVirtual, VecVirtual) {
		first := YMM()
		low(b, a, first)
		high(b, a, a)
		return first, a
	}
	a, b := interleave(VPUNPCKLDQ, VPUNPCKHDQ, rows[0], rows[1])
	c, d := interleave(VPUNPCKLDQ, VPUNPCKHDQ, rows[2], rows[3])
	rows[0], rows[1] = interleave(VPUNPCKLQDQ, VPUNPCKHQDQ, a, c)
	rows[2], rows[3] = interleave(VPUNPCKLQDQ, VPUNPCKHQDQ, b, d)
	return rows
}

// shifted returns word >> shift & mask. The shift may be negative.
func shifted(word VecVirtual, shift int, mask Mem) VecVirtual {
	result := YMM()
	switch {
	case shift == 0:
		VPAND(mask, word, result)
		return result
	case shift > 0:
		VPSRLD(U8(shift), word, result)
	default:
		VPSLLD(U8(-shift), word, result)
	}
	VPAND(mask, result, result)
	return result
}

func bitsOf(words []VecVirtual, shift int, mask uint32) (results []VecVirtual) {
	for _, word := range words {
		results = append(results, shifted(word, shift, eachByte(mask)))
	}
	return results
}

func join(low, high []VecVirtual) []VecVirtual {
	for i := range low {
		VPOR(high[i], low[i], low[i])
	}
	return low
}

// next returns the rows' part of the group's next field, which has so many bytes for each row.
func (r repacker) next(bytes uint8) Mem { return Mem{Base: r.out, Index: r.lane, Scale: bytes} }

func (r repacker) advance(bytes uint8) { LEAQ(Mem{Base: r.out, Index: r.size, Scale: bytes}, r.out) }

// storeScales takes the scale from one half of each word, and any minimum from the high half.
func (r repacker) storeScales(word VecVirtual, high bool) {
	VPSHUFB(constant(0x05040100, 0x0d0c0908, 0x07060302, 0x0f0e0b0a), word, word)
	VPERMQ(U8(0b11_01_10_00), word, word)
	if !high {
		VMOVDQU(word.AsX(), r.next(2))
		r.advance(2)
	}
	if high || r.minimum {
		VEXTRACTI128(U8(1), word, r.next(2))
		r.advance(2)
	}
}

func (r repacker) storePlanes(words []VecVirtual) {
	for _, p := range r.pieces() {
		VPOR(shifted(words[p.word], -p.shift, eachByte(p.mask<<p.shift)), words[p.plane], words[p.plane])
	}
	for _, word := range words[:r.bits] {
		VMOVDQU(word, r.next(4))
		r.advance(4)
	}
}
