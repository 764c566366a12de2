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
	factors := map[string]int{"Q2K": 16, "Q3K": 12, "Q4K": 12, "Q5K": 12, "Q6K": 16, "IQ4XS": 6}[f.name]
	return f.header() + factors + 4*f.bits*f.blocks
}

func (r repacker) plainBlock() {
	header, at := r.columns(0)[0], r.header()
	if r.exponent {
		VMOVQ(byBytes(header).AsX(), r.next(1))
		r.advance(1)
	} else {
		r.storeScales(header, false)
	}
	if r.bits == 8 {
		words := append(r.columns(at), r.columns(at+16)...)
		for _, word := range words {
			VPXOR(eachByte(0x80), word, word)
		}
		r.storePlanes(words)
		return
	}
	words := r.nibbles(at + r.bits%4*4)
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

// nibbles returns the words of 32 values whose first half is the low nibbles of 16 bytes.
func (r repacker) nibbles(offset int) []VecVirtual {
	both := r.columns(offset)
	return append(bitsOf(both, 0, 0x0f), bitsOf(both, 4, 0x0f)...)
}

func (r repacker) superBlock(memory Mem) {
	factors, place := r.readHeader()
	for i, word := range factors {
		VMOVDQU(byBytes(word), memory.Offset(32*i))
	}
	for i := range 8 {
		for second := range r.factors() {
			bytes := GP64()
			MOVQ(memory.Offset(8*place(i, second)), bytes)
			MOVQ(bytes, r.next(1))
			r.advance(1)
		}
		if r.table != nil {
			r.storePlanes(r.nibbles(8 + 16*i))
		} else {
			r.storePlanes(append(r.sixteenValues(i, 0), r.sixteenValues(i, 16)...))
		}
	}
}

// sixteenValues returns the words of a K type's i-th block, from its value 0 or 16 on.
func (r repacker) sixteenValues(i, from int) []VecVirtual {
	field := func(offset, shift int, mask uint32) []VecVirtual { return bitsOf(r.columns(offset+from), shift, mask) }
	switch r.bits {
	case 2:
		return field(16+i/4*32, i%4*2, 3)
	case 3:
		return join(field(32+i/4*32, i%4*2, 3), field(0, i-2, 4))
	case 4:
		return field(16+i/2*32, i%2*4, 0x0f)
	case 5:
		return join(field(48+i/2*32, i%2*4, 0x0f), field(16, i-4, 0x10))
	}
	return join(field(i/4*64+i%2*32, i/2%2*4, 0x0f), field(128+i/4*32, i%4*2-4, 0x30))
}

// readHeader stores a unit's scales. It returns the factors, four to a word, and where each block's are among them.
func (r repacker) readHeader() (factors []VecVirtual, place func(block, second int) int) {
	inOrder := func(block, second int) int { return 2*block + second }
	switch r.name {
	case "Q2K":
		r.storeScales(r.columns(68)[3], false)
		return r.columns(0), inOrder
	case "Q3K":
		r.storeScales(r.columns(94)[3], true)
		packed := r.columns(92)[1:]
		for i := range 4 {
			factors = append(factors, signedFactors(packed[i%2], i/2*4, packed[2], 2*i))
		}
		return factors, inOrder
	case "Q6K":
		r.storeScales(r.columns(194)[3], true)
		return r.columns(192), inOrder
	case "IQ4XS":
		header, twice := r.columns(0), YMM()
		VPSHUFB(constant(0x03030202, 0x07070606, 0x0b0b0a0a, 0x0f0f0e0e), header[0], twice)
		top := shifted(twice, 0, constant(0x000f000f)) // Each byte gets the top bits of the two factors in header[1]'s.
		VPOR(shifted(twice, 4, constant(0x0f000f00)), top, top)
		r.storeScales(header[0], false)
		even, odd := signedFactors(header[1], 0, top, 0), signedFactors(header[1], 4, top, 2)
		return []VecVirtual{even, odd}, func(block, _ int) int { return block%2*4 + block/2 }
	}
	header := r.columns(0)
	r.storeScales(header[0], false)
	low := bitsOf(header[1:3], 0, 0x3f)
	high := join(append(bitsOf(header[3:], 0, 0x0f), bitsOf(header[3:], 4, 0x0f)...), bitsOf(header[1:3], 2, 0x30))
	return []VecVirtual{low[0], high[0], low[1], high[1]}, func(block, second int) int { return block + 8*second }
}

// signedFactors joins four bits and two from the given places of each byte, and takes away 32.
func signedFactors(low VecVirtual, lowShift int, high VecVirtual, highShift int) VecVirtual {
	factors := shifted(low, lowShift, eachByte(0x0f))
	VPOR(shifted(high, highShift-4, eachByte(0x30)), factors, factors)
	VPSUBB(eachByte(32), factors, factors)
	return factors
}

// byBytes rearranges the words of eight rows as the first byte of each, then the second, and so on.
func byBytes(word VecVirtual) VecVirtual {
	order := YMM()
	VMOVDQU(constant(0, 4, 1, 5, 2, 6, 3, 7), order)
	VPSHUFB(constant(0x0c080400, 0x0d090501, 0x0e0a0602, 0x0f0b0703), word, word)
	VPERMD(word, order, word)
	return word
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
	for _, p := range r.pieces(0) {
		VPOR(shifted(words[p.word], -p.shift, eachByte(p.mask<<p.shift)), words[p.plane], words[p.plane])
	}
	for _, word := range words[:r.bits] {
		VMOVDQU(word, r.next(4))
		r.advance(4)
	}
}
