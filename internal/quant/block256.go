package quant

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
	var groups [8]group
	var ideal [8]grid
	var largest grid
	for g := range groups {
		groups[g].load(src[32*g:][:32], top)
		ideal[g] = groups[g].fit()
		largest = grid{max(largest.step, ideal[g].step), max(largest.offset, ideal[g].offset)}
	}
	putHalf(block, largest.step/63)
	putHalf(block[2:], largest.offset/63)
	unit := grid{half(block), half(block[2:])}

	var scales, mins [8]uint8
	clear(topBits)
	clear(nibbles)
	for g := range groups {
		scales[g], mins[g] = groups[g].snap(ideal[g], unit)
		inverse, shift := unit.times(scales[g], mins[g]).rounding()
		for i, x := range groups[g].x {
			q := uint8(floorWithin(x*inverse+shift, top))
			nibbles[g/2*32+i] |= q & 15 << (g % 2 * 4)
			topBits[i] |= q >> 4 << g
		}
	}
	putScalesK(block[4:16], scales, mins)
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
func placeQ6K(block []byte, g int) (low []byte, lowShift int, high []byte, highShift int) {
	side, run := g/8, g%8/2
	return block[64*side+g%4*16:][:16], run / 2 * 4, block[128+32*side+g%2*16:][:16], 2 * run
}

func encodeQ6K(block []byte, src []float32) {
	clear(block)
	// The block's largest element sits on level -32 at a scale of -122, which leaves room to try larger scales.
	putHalf(block[208:], extreme(src)/(32*122))
	d := half(block[208:])
	var members group
	for g := range 16 {
		members.load(src[16*g:][:16], 63)
		scale := members.bestMultiple(d)
		block[192+g] = byte(scale)
		inverse, shift := centered(d * float32(scale)).rounding()
		low, lowShift, high, highShift := placeQ6K(block, g)
		for i, x := range src[16*g:][:16] {
			q := uint8(floorWithin(x*inverse+shift, 63))
			low[i] |= q & 15 << lowShift
			high[i] |= q >> 4 << highShift
		}
	}
}
