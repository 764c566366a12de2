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
	header, size := 2*rows, f.factorsSize(rows)+4*rows*f.bits
	if f.minimum {
		header = 4 * rows
	}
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

// factorsSize is the number of bytes before a block's planes.
func (f format) factorsSize(rows int) int {
	if f.blocks > 1 {
		return 2 * rows
	}
	return 0
}

// halves is the number of scales in a block.
func (f format) halves() int {
	if f.bits == 6 {
		return 2
	}
	return 1
}

// fillsBytes reports whether the decoded values take all eight bits. Smaller ones leave room to add their products
// with activations in 16.
func (f format) fillsBytes() bool { return f.bits == 8 || f.table }

// A piece is a run of bits of a word that has no plane of its own: word |= plane >> shift & mask, in each byte.
type piece struct {
	word, plane, shift int
	mask               uint32
}

// pieces lists them word by word, from the low bits up.
func (f format) pieces() (list []piece) {
	spare := 8 - f.bits
	for bit := 0; bit < f.bits*spare; {
		to, from := bit%f.bits, f.bits+bit%spare
		width := min(f.bits-to, 8-from)
		list = append(list, piece{f.bits + bit/f.bits, bit / spare, from - to, (1<<width - 1) << to})
		bit += width
	}
	return list
}

// iq4Table is quant.IQ4NLValues, plus 128.
func iq4Table() Mem { return constant(0x3f2d1801, 0x766a5d4f, 0xa6998d81, 0xf1d9c5b5) }

// bias returns the field of a Block that cancels the constant in this format's unsigned values.
func (f format) bias(half int) int {
	switch {
	case f.fillsBytes():
		return blockBiases
	case f.bits == 6:
		return blockBiases + 12 + 4*half
	}
	return blockBiases + 4*(f.bits-3)
}

func prefetchIntoCaches(from Mem, size int) {
	const distance = 1024
	for at := 0; at < size; at += 64 {
		PREFETCHT0(from.Offset(distance + at))
	}
}
