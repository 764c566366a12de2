package quant

import (
	"math"

	"github.com/wick/wick/internal/dtype"
)

// A Rare type has no kernels. Its blocks are rewritten in the smallest type that has, and that holds their values.
type Rare struct {
	Name                string
	BlockLen, BlockSize int
	Becomes             dtype.DType

	rewrite func(dst, block []byte)
}

// The rare types. NVFP4 and F8E4M3 hold values that a scale outside the tensor has yet to multiply.
var (
	IQ1S   = Rare{"IQ1_S", 256, 50, dtype.Q6_K, via(readIQ1S, (*integers).putQ6K)}
	IQ1M   = Rare{"IQ1_M", 256, 56, dtype.Q6_K, via(readIQ1M, (*integers).putQ6K)}
	IQ2XXS = Rare{"IQ2_XXS", 256, 66, dtype.Q6_K, via(readIQ2XXS, (*integers).putQ6K)}
	IQ2XS  = Rare{"IQ2_XS", 256, 74, dtype.Q6_K, via(readIQ2XS, (*integers).putQ6K)}
	IQ2S   = Rare{"IQ2_S", 256, 82, dtype.Q6_K, via(readIQ2S, (*integers).putQ6K)}
	IQ3XXS = Rare{"IQ3_XXS", 256, 98, dtype.Q6_K, via(readIQ3XXS, (*integers).putQ6K)}
	IQ3S   = Rare{"IQ3_S", 256, 110, dtype.Q4_K, via(readIQ3S, (*integers).putOddAsQ4K)}
	TQ10   = Rare{"TQ1_0", 256, 54, dtype.Q2_K, via(readTQ10, (*integers).putTernaryAsQ2K)}
	TQ20   = Rare{"TQ2_0", 256, 66, dtype.Q2_K, via(readTQ20, (*integers).putTernaryAsQ2K)}
	Q10    = Rare{"Q1_0", 128, 18, dtype.Q4_0, rewriteQ10}
	Q20    = Rare{"Q2_0", 64, 18, dtype.Q4_0, rewriteQ20}
	NVFP4  = Rare{"NVFP4", 64, 36, dtype.BF16, rewriteNVFP4}
	F8E4M3 = Rare{"F8_E4M3", 1, 1, dtype.BF16, E4M3.Widen}
)

// Rewrite fills dst, of the type r.Becomes, from whole blocks.
func (r Rare) Rewrite(dst, blocks []byte) {
	for size := r.Becomes.Bytes(r.BlockLen); len(blocks) > 0; dst, blocks = dst[size:], blocks[r.BlockSize:] {
		r.rewrite(dst[:size], blocks[:r.BlockSize])
	}
}

// integers is a block in which element i is scale · factors[i/16] · levels[i].
type integers struct {
	scale   float32
	factors [16]int8
	levels  [256]int8
}

func via(read func(block []byte) integers, put func(b *integers, dst []byte)) func(dst, block []byte) {
	return func(dst, block []byte) {
		b := read(block)
		clear(dst)
		put(&b, dst)
	}
}

func (b *integers) putQ6K(dst []byte) {
	putHalf(dst[208:], b.scale)
	for g, factor := range b.factors {
		dst[192+g] = byte(factor)
		low, lowShift, high, highShift := placeQ6K(dst, g)
		for i, level := range b.levels[16*g:][:16] {
			q := uint8(level + 32)
			low[i] |= q & 15 << lowShift
			high[i] |= q >> 4 << highShift
		}
	}
}

// putOddAsQ4K takes odd levels from -15 to 15, with a factor for each 32.
func (b *integers) putOddAsQ4K(dst []byte) {
	putHalf(dst, 2*b.scale)
	putHalf(dst[2:], 15*b.scale)
	var factors [8]uint8
	for g := range factors {
		factors[g] = uint8(b.factors[2*g])
		for i, level := range b.levels[32*g:][:32] {
			dst[16+g/2*32+i] |= uint8(level+15) / 2 << (g % 2 * 4)
		}
	}
	putScalesK(dst[4:16], factors, factors)
}

// putTernaryAsQ2K takes levels from -1 to 2, without factors.
func (b *integers) putTernaryAsQ2K(dst []byte) {
	putHalf(dst[80:], b.scale)
	putHalf(dst[82:], b.scale)
	for g := range 16 {
		dst[g] = 0x11
		pairs, shift := placePairs(dst[16:], g)
		for i, level := range b.levels[16*g:][:16] {
			pairs[i] |= uint8(level+1) << shift
		}
	}
}

// TQ1_0: runs of 32 and 16 bytes with five digits in base 3 each, 4 bytes with four, d f16. A byte is a fraction whose
// first digit comes first. x = d·(digit-1).
func readTQ10(block []byte) (b integers) {
	b.scale = half(block[52:])
	levels := b.levels[:0]
	for _, run := range [...]struct{ from, to, digits int }{{0, 32, 5}, {32, 48, 5}, {48, 52, 4}} {
		for digit, power := 0, uint8(1); digit < run.digits; digit, power = digit+1, power*3 {
			for _, fraction := range block[run.from:run.to] {
				levels = append(levels, int8(uint16(fraction*power)*3>>8)-1)
			}
		}
	}
	return b
}

// TQ2_0: pairs of bits as in Q2_K, d f16. x = d·(q-1).
func readTQ20(block []byte) (b integers) {
	b.scale = half(block[64:])
	for g := range 16 {
		pairs, shift := placePairs(block, g)
		for i, pair := range pairs {
			b.levels[16*g+i] = int8(pair>>shift&3) - 1
		}
	}
	return b
}

// Q1_0: d f16, a bit for each element. x = ±d.
func rewriteQ10(dst, block []byte) {
	putQ40s(dst, block[:2], func(i int) uint8 { return 7 + 2*(block[2+i/8]>>(i%8)&1) })
}

// Q2_0: d f16, two bits for each element. x = d·(q-1).
func rewriteQ20(dst, block []byte) {
	putQ40s(dst, block[:2], func(i int) uint8 { return 7 + block[2+i/4]>>(i%4*2)&3 })
}

func putQ40s(dst, scale []byte, nibble func(i int) uint8) {
	for first := 0; len(dst) > 0; first, dst = first+32, dst[18:] {
		copy(dst, scale)
		for i := range 16 {
			dst[2+i] = nibble(first+i) | nibble(first+16+i)<<4
		}
	}
}

// NVFP4: four E4M3 scales, then 8 bytes for each 16 elements, of which the low nibbles come first.
func rewriteNVFP4(dst, block []byte) {
	for g, code := range block[:4] {
		scale := math.Float32frombits(uint32(E4M3[code&127])<<16) / 2 // FP4Values are doubled.
		if code&127 == 127 {
			scale = 0
		}
		for i, nibbles := range block[4+8*g:][:8] {
			putBF16(dst[2*(16*g+i):], scale*float32(FP4Values[nibbles&15]))
			putBF16(dst[2*(16*g+i+8):], scale*float32(FP4Values[nibbles>>4]))
		}
	}
}

// putBF16 stores a number that has at most 8 significant bits.
func putBF16(dst []byte, x float32) { le.PutUint16(dst, uint16(math.Float32bits(x)>>16)) }
