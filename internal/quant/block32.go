package quant

import (
	"math"
	"slices"
)

// The formats here hold 32 elements a block. Their 16 bytes of nibbles carry elements 0-15 in the low halves and
// 16-31 in the high halves; the 5-bit formats add a 32-bit word whose bit i is the top bit of element i.

// codes are a block's unsigned levels, one a byte.
type codes [32]uint8

func unpack(nibbles []byte, topBits uint32) (q codes) {
	for i, b := range nibbles[:16] {
		q[i] = b&15 | uint8(topBits>>i&1)<<4
		q[i+16] = b>>4 | uint8(topBits>>(i+16)&1)<<4
	}
	return q
}

func (q *codes) pack(nibbles []byte) (topBits uint32) {
	for i := range nibbles[:16] {
		nibbles[i] = q[i]&15 | q[i+16]<<4
		topBits |= uint32(q[i]>>4)<<i | uint32(q[i+16]>>4)<<(i+16)
	}
	return topBits
}

// Q8_0: d f16, q [32]int8. x = d·q.
func decodeQ80(dst []float32, block []byte) {
	d := half(block)
	for i, q := range block[2:34] {
		dst[i] = d * float32(int8(q))
	}
}

func encodeQ80(block []byte, src []float32) {
	d := magnitude(src) / 127
	putHalf(block, d)
	inverse, levels := reciprocal(d), block[2:][:len(src)]
	for i, x := range src {
		// Adding the float just below a half, with x's sign, and truncating rounds halves away from zero.
		scaled := float32(x * inverse)
		levels[i] = byte(int32(scaled + math.Float32frombits(math.Float32bits(scaled)&signBit|0x3effffff)))
	}
}

// Q4_0: d f16, nibbles. x = d·(q-8).
func decodeQ40(dst []float32, block []byte) {
	decodeCentered(dst, unpack(block[2:], 0), half(block), 8)
}

func encodeQ40(block []byte, src []float32) {
	q := encodeCentered(block, src, 8)
	q.pack(block[2:])
}

// Q5_0: d f16, top bits, nibbles. x = d·(q-16).
func decodeQ50(dst []float32, block []byte) {
	decodeCentered(dst, unpack(block[6:], le.Uint32(block[2:])), half(block), 16)
}

func encodeQ50(block []byte, src []float32) {
	q := encodeCentered(block, src, 16)
	le.PutUint32(block[2:], q.pack(block[6:]))
}

func decodeCentered(dst []float32, q codes, d float32, zero int32) {
	for i, code := range q {
		dst[i] = d * float32(int32(code)-zero)
	}
}

// encodeCentered gives the element of largest magnitude the lowest level, the one that has no positive twin.
func encodeCentered(block []byte, src []float32, zero int32) (q codes) {
	d := extreme(src) / float32(-zero)
	putHalf(block, d)
	inverse, shift := reciprocal(d), float32(zero)+0.5
	for i, x := range src {
		q[i] = uint8(floorWithin(float32(x*inverse)+shift, 2*zero-1)) // the conversion forbids a fused multiply-add
	}
	return q
}

// Q4_1: d f16, m f16, nibbles. x = d·q + m.
func decodeQ41(dst []float32, block []byte) {
	decodeShifted(dst, unpack(block[4:], 0), half(block), half(block[2:]))
}

func encodeQ41(block []byte, src []float32) {
	q := encodeShifted(block, src, 15)
	q.pack(block[4:])
}

// Q5_1: d f16, m f16, top bits, nibbles. x = d·q + m.
func decodeQ51(dst []float32, block []byte) {
	decodeShifted(dst, unpack(block[8:], le.Uint32(block[4:])), half(block), half(block[2:]))
}

func encodeQ51(block []byte, src []float32) {
	q := encodeShifted(block, src, 31)
	le.PutUint32(block[4:], q.pack(block[8:]))
}

func decodeShifted(dst []float32, q codes, d, m float32) {
	for i, code := range q {
		dst[i] = d*float32(code) + m
	}
}

func encodeShifted(block []byte, src []float32, top int32) (q codes) {
	low, high := bounds(src)
	if low == 0 { // of 0 and -0, llama.cpp keeps the one that comes first
		low = src[slices.Index(src, 0)]
	}
	d := (high - low) / float32(top)
	putHalf(block, d)
	putHalf(block[2:], low)
	inverse := reciprocal(d)
	for i, x := range src {
		q[i] = uint8(floorWithin(float32((x-low)*inverse)+0.5, top))
	}
	return q
}

const signBit = 1 << 31

func abs(x float32) float32 { return math.Float32frombits(math.Float32bits(x) &^ signBit) }

// magnitude returns the largest absolute value. Comparing bits takes no branch for random weights to defeat.
func magnitude(xs []float32) float32 {
	var largest uint32
	for _, x := range xs {
		largest = max(largest, math.Float32bits(x)&^signBit)
	}
	return math.Float32frombits(largest)
}

// extreme returns the first element of largest magnitude, which a NaN has.
func extreme(xs []float32) float32 {
	largest := magnitude(xs)
	for _, x := range xs {
		if math.Float32bits(abs(x)) == math.Float32bits(largest) && x != 0 {
			return x
		}
	}
	return 0
}

func bounds(xs []float32) (low, high float32) {
	low, high = xs[0], xs[0]
	for _, x := range xs {
		low, high = min(low, x), max(high, x)
	}
	return low, high
}

// reciprocal returns 1/x, or 0 for the scale of a block of zeros.
func reciprocal(x float32) float32 {
	if x == 0 {
		return 0
	}
	return 1 / x
}

// floorWithin rounds x down into 0..top.
func floorWithin(x float32, top int32) int32 { return min(max(int32(x), 0), top) }
