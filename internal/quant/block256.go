package quant

import "slices"

// The K formats hold 256 elements a block, in groups whose scales are themselves quantised.

// Q2_K: factors [16]byte, pairs of bits [64]byte, d f16, dmin f16. Group g of 16 has x = d·scale[g]·q - dmin·min[g],
// where the scale is the low nibble of a factor and the minimum the high one.
func decodeQ2K(dst []float32, block []byte) {
	d, dmin := half(block[80:]), half(block[82:])
	for g, factor := range block[:16] {
		step, offset := d*float32(factor&15), dmin*float32(factor>>4)
		pairs, shift := placePairs(block[16:], g)
		for i, b := range pairs {
			dst[16*g+i] = step*float32(b>>shift&3) - offset
		}
	}
}

// placePairs locates two bits of each element of group g. Each half of a block is four runs of 32 elements, which
// share 32 bytes from the low bits up.
func placePairs(all []byte, g int) (pairs []byte, shift uint8) {
	return all[g/8*32+g%2*16:][:16], uint8(g % 8 / 2 * 2)
}

func encodeQ2K(block []byte, src []float32) {
	clear(block)
	var sides [2]batch
	var steps, offsets [2]lanes
	for side := range sides {
		sides[side].load(src[128*side:][:128], 3)
		steps[side], offsets[side] = sides[side].fit()
	}
	putHalf(block[80:], max(slices.Max(steps[0][:]), slices.Max(steps[1][:]))/15)
	putHalf(block[82:], max(slices.Max(offsets[0][:]), slices.Max(offsets[1][:]))/15)
	d, dmin := half(block[80:]), half(block[82:])
	for side := range sides {
		best, scales, mins := sides[side].chooseAffine(&steps[side], &offsets[side], d, dmin, 15)
		for g := range 8 {
			block[8*side+g] = scales[g] | mins[g]<<4
			pairs, shift := placePairs(block[16:], 8*side+g)
			for i := range pairs {
				pairs[i] |= uint8(best.level(g, sides[side].x[i][g], 3)) << shift
			}
		}
	}
}

// Q3_K: top bits [32]byte, pairs of bits [64]byte, factors [12]byte, d f16. Group g of 16 has x = d·factor[g]·(q-4).
// Bit r of byte i is the top bit of element i of the r-th run of 32.
func decodeQ3K(dst []float32, block []byte) {
	d := half(block[108:])
	for g, factor := range FactorsQ3K(block) {
		step, top := d*float32(factor), block[g%2*16:][:16]
		pairs, shift := placePairs(block[32:], g)
		for i, b := range pairs {
			dst[16*g+i] = step * float32(int32(b>>shift&3|top[i]>>(g/2)&1<<2)-4)
		}
	}
}

// FactorsQ3K unpacks a block's factors, which are stored with 32 added: eight bytes of nibbles, then the top two bits.
func FactorsQ3K(block []byte) (factors [16]int8) {
	for g := range factors {
		factors[g] = int8(block[96+g%8]>>(g/8*4)&15|block[104+g%4]>>(g/4*2)&3<<4) - 32
	}
	return factors
}

func encodeQ3K(block []byte, src []float32) {
	clear(block)
	putHalf(block[108:], extreme(src)/(4*30))
	d := half(block[108:])
	var groups batch
	for side := range 2 {
		groups.load(src[128*side:][:128], 7)
		best, factors := groups.chooseCentered(d, 4, 32)
		for lane, factor := range factors {
			g, stored := 8*side+lane, uint8(factor+32)
			block[96+lane] |= stored & 15 << (4 * side)
			block[104+g%4] |= stored >> 4 << (g / 4 * 2)
			pairs, shift := placePairs(block[32:], g)
			for i := range pairs {
				q := uint8(best.level(lane, groups.x[i][lane], 7))
				pairs[i] |= q & 3 << shift
				block[g%2*16+i] |= q >> 2 << (g / 2)
			}
		}
	}
}

// Q4_K: d f16, dmin f16, scales [12]byte, nibbles [128]byte. Group g of 32 has x = d·scale[g]·q - dmin·min[g].
// Each run of 32 bytes carries an even group in its low nibbles and the next group in its high ones.
func decodeQ4K(dst []float32, block []byte) { decodeAffine(dst, block, noTopBits[:], block[16:]) }

func encodeQ4K(block []byte, src []float32) {
	var topBits [32]byte
	encodeAffine(block, topBits[:], block[16:], src, 15)
}

var noTopBits [32]byte

// Q5_K is Q4_K with 32 bytes before the nibbles: bit g of byte i is the top bit of element i of group g.
func decodeQ5K(dst []float32, block []byte) { decodeAffine(dst, block, block[16:48], block[48:]) }

func encodeQ5K(block []byte, src []float32) { encodeAffine(block, block[16:48], block[48:], src, 31) }

// ScalesK unpacks the 6-bit scales and minima from the twelve bytes that Q4_K and Q5_K keep them in.
func ScalesK(packed []byte) (scales, mins [8]uint8) {
	for g := range 4 {
		scales[g], mins[g] = packed[g]&63, packed[4+g]&63
		scales[4+g] = packed[8+g]&15 | packed[g]>>6<<4
		mins[4+g] = packed[8+g]>>4 | packed[4+g]>>6<<4
	}
	return scales, mins
}

func putScalesK(packed []byte, scales, mins [8]uint8) {
	for g := range 4 {
		packed[g] = scales[g] | scales[4+g]>>4<<6
		packed[4+g] = mins[g] | mins[4+g]>>4<<6
		packed[8+g] = scales[4+g]&15 | mins[4+g]<<4
	}
}

func decodeAffine(dst []float32, block, topBits, nibbles []byte) {
	d, dmin := half(block), half(block[2:])
	scales, mins := ScalesK(block[4:16])
	for g := range 8 {
		step, offset := d*float32(scales[g]), dmin*float32(mins[g])
		for i, b := range nibbles[g/2*32:][:32] {
			q := b>>(g%2*4)&15 | topBits[i]>>g&1<<4
			dst[32*g+i] = step*float32(q) - offset
		}
	}
}

func encodeAffine(block, topBits, nibbles []byte, src []float32, top int32) {
	var groups batch
	groups.load(src, top)
	steps, offsets := groups.fit()
	putHalf(block, slices.Max(steps[:])/63)
	putHalf(block[2:], slices.Max(offsets[:])/63)
	d, dmin := half(block), half(block[2:])

	best, scales, mins := groups.chooseAffine(&steps, &offsets, d, dmin, 63)
	putScalesK(block[4:16], scales, mins)

	for i := range 32 {
		var tops uint8
		for g := 0; g < 8; g += 2 {
			even, odd := uint8(best.level(g, src[32*g+i], top)), uint8(best.level(g+1, src[32*g+32+i], top))
			nibbles[16*g+i] = even&15 | odd<<4
			tops |= (even>>4 | odd>>4<<1) << g
		}
		topBits[i] = tops
	}
}

// Q6_K: nibbles [128]byte, top bits [64]byte, scales [16]int8, d f16. Group g of 16 has x = d·scale[g]·(q-32).
func decodeQ6K(dst []float32, block []byte) {
	d := half(block[208:])
	for g, scale := range block[192:208] {
		step := d * float32(int8(scale))
		low, lowShift, high, highShift := placeQ6K(block, g)
		for i := range 16 {
			q := low[i]>>lowShift&15 | high[i]>>highShift&3<<4
			dst[16*g+i] = step * float32(int32(q)-32)
		}
	}
}

// placeQ6K locates group g's low four and top two bits. Each half of a block is four runs of 32 elements: runs 0
// and 1 take the low nibbles of 64 bytes and runs 2 and 3 the high ones, and each run two bits of 32 more bytes.
func placeQ6K(block []byte, g int) (low []byte, lowShift uint8, high []byte, highShift uint8) {
	side, run := g/8, g%8/2
	return block[64*side+g%4*16:][:16], uint8(run / 2 * 4), block[128+32*side+g%2*16:][:16], uint8(2 * run)
}

func encodeQ6K(block []byte, src []float32) {
	clear(block)
	// The block's largest element sits on level -32 at a scale of -122, which leaves room to try larger scales.
	putHalf(block[208:], extreme(src)/(32*122))
	d := half(block[208:])
	var groups batch
	for side := range 2 {
		groups.load(src[128*side:][:128], 63)
		best, factors := groups.chooseCentered(d, 1, 128)
		for g, factor := range factors {
			block[192+8*side+g] = byte(factor)
			low, lowShift, high, highShift := placeQ6K(block, 8*side+g)
			for i := range 16 {
				q := uint8(best.level(g, groups.x[i][g], 63))
				low[i] |= q & 15 << lowShift
				high[i] |= q >> 4 << highShift
			}
		}
	}
}
