package quant

import "slices"

// The K formats hold 256 elements a block, in groups whose scales are themselves quantised.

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

	// Try each group's scale and minimum rounded down and up.
	var scales, mins [8]uint8
	for g := range 8 {
		scales[g] = uint8(floorWithin(steps[g]*reciprocal(d), 62))
		mins[g] = uint8(floorWithin(offsets[g]*reciprocal(dmin), 62))
	}
	best, chosen := groups.choose(4, func(g, trial int) (step, offset float32) {
		return d * float32(int(scales[g])+trial&1), dmin * float32(int(mins[g])+trial>>1)
	})
	for g, trial := range chosen {
		scales[g] += uint8(trial & 1)
		mins[g] += uint8(trial >> 1)
	}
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
		// Try the scales around the one that puts a group's own largest element on level -32.
		const trials = 8
		var scales [8][trials]int8
		for g := range 8 {
			ideal, sign := groups.high[g]/-32*reciprocal(d), int32(1)
			if -groups.low[g] > groups.high[g] {
				ideal = groups.low[g] / -32 * reciprocal(d)
			}
			if ideal < 0 {
				sign = -1
			}
			first := max(floorWithin(abs(ideal), 128)-1, 0)
			for trial := range int32(trials) {
				scales[g][trial] = int8(min(max(sign*(first+trial), -128), 127))
			}
		}
		best, chosen := groups.choose(trials, func(g, trial int) (step, offset float32) {
			step = d * float32(scales[g][trial])
			return step, 32 * step
		})
		for g, trial := range chosen {
			block[192+8*side+g] = byte(scales[g][trial])
			low, lowShift, high, highShift := placeQ6K(block, 8*side+g)
			for i := range 16 {
				q := uint8(best.level(g, groups.x[i][g], 63))
				low[i] |= q & 15 << lowShift
				high[i] |= q >> 4 << highShift
			}
		}
	}
}
