package quant

import (
	_ "embed"
	"math/bits"
)

// The IQ1, IQ2 and IQ3 types store an index into a table of points for each 8 or 4 elements, and an odd factor for each
// 16 or 32. The tables are part of the formats, which are llama.cpp's. tests/reference/quant.py records them, as
// the rank of each coordinate among its type's levels.
//
//go:embed lattices.bin
var lattices []byte

// A lattice is a table of points.
type lattice struct {
	start, dimensions int
	levels            [8]int8
}

// IQ2's levels are 8, 25 and 43, which do not fit in six bits. These, times iq2Unit, are each within 1.3%.
var iq2Levels = [8]int8{5, 16, 27}

const iq2Unit = 1.58 / 8

var (
	iq1Lattice    = lattice{0, 8, [8]int8{-8, 0, 8}}
	iq2XXSLattice = lattice{2048 * 8, 8, iq2Levels}
	iq2XSLattice  = lattice{iq2XXSLattice.start + 256*8, 8, iq2Levels}
	iq2SLattice   = lattice{iq2XSLattice.start + 512*8, 8, iq2Levels}
	iq3XXSLattice = lattice{iq2SLattice.start + 1024*8, 4, [8]int8{2, 6, 10, 14, 18, 22, 26, 31}}
	iq3SLattice   = lattice{iq3XXSLattice.start + 256*4, 4, [8]int8{1, 3, 5, 7, 9, 11, 13, 15}}
)

// put stores a point, with a coordinate negated for each bit of signs.
func (l *lattice) put(dst []int8, index int, signs uint8) {
	for i, rank := range lattices[l.start+index*l.dimensions:][:l.dimensions] {
		negative := -int8(signs >> i & 1)
		dst[i] = l.levels[rank&7] ^ negative - negative
	}
}

// evenSigns completes the low seven bits with an eighth that makes their number even.
func evenSigns(seven uint32) uint8 {
	signs := uint8(seven & 127)
	return signs | uint8(bits.OnesCount8(signs))<<7
}

func odd[T uint8 | uint16 | uint32](n T) int8 { return int8(2*n + 1) }

// setNibbleFactors reads a nibble for each 16 elements.
func (b *integers) setNibbleFactors(nibbles []byte) {
	for g := range b.factors {
		b.factors[g] = odd(nibbles[g/2] >> (g % 2 * 4) & 15)
	}
}

// putShifted stores the IQ1 point of run r, moved by an eighth of its spacing: down if the bit is set, or else up.
func (b *integers) putShifted(r, index int, down uint16) {
	levels := b.levels[8*r:][:8]
	iq1Lattice.put(levels, index, 0)
	for i := range levels {
		levels[i] += 1 - 2*int8(down&1)
	}
}

// IQ1_S: d f16, 32 low bytes of indices, and a word for each 32 elements: four times 3 high bits, a factor of 3, and
// the direction of the shift.
func readIQ1S(block []byte) (b integers) {
	b.scale = half(block) / 8
	for r, low := range block[2:34] {
		word := le.Uint16(block[34+r/4*2:])
		b.factors[r/2] = odd(word >> 12 & 7)
		b.putShifted(r, int(low)|int(word>>(r%4*3)&7)<<8, word>>15)
	}
	return b
}

// IQ1_M: 32 low bytes of indices; for each, a nibble of 3 high bits and the direction; and four words, each with four
// factors of 3 bits and a nibble of d.
func readIQ1M(block []byte) (b integers) {
	var d uint16
	for g := range b.factors {
		word := le.Uint16(block[48+g/4*2:])
		b.factors[g] = odd(word >> (g % 4 * 3) & 7)
		d |= word >> 12 << (g / 4 * 4)
	}
	b.scale = half([]byte{byte(d), byte(d >> 8)}) / 8
	for r, low := range block[:32] {
		nibble := uint16(block[32+r/2] >> (r % 2 * 4))
		b.putShifted(r, int(low)|int(nibble&7)<<8, nibble>>3)
	}
	return b
}

// IQ2_XXS: d f16, and for each 32 elements four indices and a word of four times 7 signs and a factor.
func readIQ2XXS(block []byte) (b integers) {
	b.scale = half(block) * iq2Unit
	for r := range 32 {
		group := block[2+r/4*8:]
		word := le.Uint32(group[4:])
		b.factors[r/2] = odd(word >> 28)
		iq2XXSLattice.put(b.levels[8*r:], int(group[r%4]), evenSigns(word>>(r%4*7)))
	}
	return b
}

// IQ2_XS: d f16, 32 words of a 9-bit index and 7 signs, 16 factors.
func readIQ2XS(block []byte) (b integers) {
	b.scale = half(block) * iq2Unit
	b.setNibbleFactors(block[66:])
	for r := range 32 {
		word := uint32(le.Uint16(block[2+2*r:]))
		iq2XSLattice.put(b.levels[8*r:], int(word&511), evenSigns(word>>9))
	}
	return b
}

// IQ2_S: d f16, 32 low bytes of indices, 32 bytes of signs, 2 high bits of each index, 16 factors.
func readIQ2S(block []byte) (b integers) {
	b.scale = half(block) * iq2Unit
	b.setNibbleFactors(block[74:])
	for r, low := range block[2:34] {
		iq2SLattice.put(b.levels[8*r:], int(low)|int(block[66+r/4]>>(r%4*2)&3)<<8, block[34+r])
	}
	return b
}

// IQ3_XXS: d f16, 64 indices, and for each 32 elements a word of four times 7 signs and a factor.
func readIQ3XXS(block []byte) (b integers) {
	b.scale = half(block) / 2
	for r, index := range block[2:66] {
		word := le.Uint32(block[66+r/8*4:])
		b.factors[r/4] = odd(word >> 28)
		iq3XXSLattice.put(b.levels[4*r:], int(index), evenSigns(word>>(r%8/2*7))>>(r%2*4))
	}
	return b
}

// IQ3_S: d f16, 64 low bytes of indices, a high bit of each, 32 bytes of signs, 8 factors.
func readIQ3S(block []byte) (b integers) {
	b.scale = half(block)
	for r, low := range block[2:66] {
		b.factors[r/4] = odd(block[106+r/16] >> (r / 8 % 2 * 4) & 15)
		iq3SLattice.put(b.levels[4*r:], int(low)|int(block[66+r/8]>>(r%8)&1)<<8, block[74+r/2]>>(r%2*4))
	}
	return b
}
