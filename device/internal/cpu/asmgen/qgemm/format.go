package main

type format struct {
	name     string
	bits     int
	blocks   int // of 32 weights in a unit
	minimum  bool
	exponent bool   // the scale is a power of two, in one byte
	split    bool   // each half of a block has its own factor
	lift     int    // values are decoded so many bits up, so that a Block has the bias for them
	table    *table // what the stored values index, if anything
}

// A table is sixteen levels, a byte each, with zero added to make them unsigned.
type table struct {
	words []uint32
	zero  int
}

var (
	iq4Table = &table{[]uint32{0x3f2d1801, 0x766a5d4f, 0xa6998d81, 0xf1d9c5b5}, 128} // quant.IQ4NLValues
	fp4Table = &table{[]uint32{0x13121110, 0x1c181614, 0x0d0e0f10, 0x04080a0c}, 16}  // quant.FP4Values
)

// header is the number of bytes in a row's scale and minimum.
func (f format) header() int {
	switch {
	case f.exponent:
		return 1
	case f.minimum:
		return 4
	}
	return 2
}

// factors is the number of a row's bytes before a block's planes.
func (f format) factors() int {
	switch {
	case f.blocks == 1:
		return 0
	case f.split || f.minimum:
		return 2
	}
	return 1
}

// halves is the number of scales in a block.
func (f format) halves() int {
	if f.split {
		return 2
	}
	return 1
}

// twoMinima reports whether each half of a block has its own minimum.
func (f format) twoMinima() bool { return f.split && f.minimum }

// zero is the constant in the decoded values of a format without a minimum.
func (f format) zero() int {
	if f.table != nil {
		return f.table.zero
	}
	return 1 << (f.bits + f.lift - 1)
}

// fillsBytes reports whether the decoded values take all eight bits. Smaller ones leave room to add their products
// with activations in 16.
func (f format) fillsBytes() bool { return f.zero() == 128 }

// bias returns the field of a Block that cancels zero.
func (f format) bias(half int) int {
	return blockBiases + 4*(map[int]int{128: 0, 8: 1, 16: 2, 32: 3}[f.zero()]+half)
}

// mask selects a decoded value's bits.
func (f format) mask() uint32 { return (1<<f.bits - 1) << f.lift }

// A piece is a run of bits of a word: word |= plane >> shift & mask, in each byte. The shift may be negative.
type piece struct {
	word, plane, shift int
	mask               uint32
	first              bool // of its word
}

// pieces lists those of the words that have no plane of their own, word by word from the low bits up, for values that
// are lifted by so many bits.
func (f format) pieces(lift int) (list []piece) {
	spare := 8 - f.bits
	for bit := 0; bit < f.bits*spare; {
		to, from := bit%f.bits, f.bits+bit%spare
		width := min(f.bits-to, 8-from)
		list = append(list, piece{f.bits + bit/f.bits, bit / spare, from - to - lift, (1<<width - 1) << (to + lift), to == 0})
		bit += width
	}
	return list
}
