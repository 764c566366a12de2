package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// A run is 32 elements.
type run [4]Op

func loadRun(src Mem) (x run) {
	for i := range x {
		x[i] = inRegister(src.Offset(i * vector))
	}
	return x
}

func (x run) each(f func(Op) VecVirtual) run { return run{f(x[0]), f(x[1]), f(x[2]), f(x[3])} }

func (x run) fold(f func(a, b Op) VecVirtual) VecVirtual { return f(f(x[0], x[1]), f(x[2], x[3])) }

// bytes narrows integers to one vector of bytes, saturating at 0 and 255.
func (x run) bytes() VecVirtual {
	interleaved := toBytes(toWords(x[0], x[1]), toWords(x[2], x[3]))
	return binary(VPERMD)(constant([8]int32{0, 4, 1, 5, 2, 6, 3, 7}), interleaved)
}

// codes rounds down into 0..top, a byte for each element.
func (x run) codes(top int32) VecVirtual { return minByte(x.each(truncate).bytes(), bytes(top)) }

// matches returns a word whose bit i says whether element i passes a test.
func (x run) matches(test func(Op) VecVirtual) GPVirtual {
	passed, word := x.each(test), GP64()
	interleaved := binary(VPACKSSWB)(toWords(passed[0], passed[1]), toWords(passed[2], passed[3]))
	VPMOVMSKB(binary(VPERMD)(constant([8]int32{0, 4, 1, 5, 2, 6, 3, 7}), interleaved), word.As32())
	return word
}

// first broadcasts the element of src that the lowest set bit of matches stands for. There must be one.
func first(src Mem, matches GPVirtual) VecVirtual {
	TZCNTL(matches.As32(), matches.As32())
	return broadcast(src.Idx(matches, 4))
}

// putNibbles stores 32 codes, after their fifth bits if they have any.
func putNibbles(to Mem, q VecVirtual, top int32) {
	if top > 15 {
		topBits := GP32()
		VPMOVMSKB(shiftLeft(q, 3), topBits)
		MOVL(topBits, to)
		to, q = to.Offset(4), and(q, bytes(15))
	}
	VMOVUPS(or(q, shiftLeft(upperHalf(q), 4)).AsX(), to)
}

func encodeQ80(block, src Mem) {
	x := loadRun(src)
	d := div(across(maxInt, x.each(abs).fold(maxInt)), floats(127))
	putHalf(block, d)
	inverse := reciprocal(d)
	store(block.Offset(2), x.each(func(x Op) VecVirtual {
		scaled := mul(x, inverse)
		return and(truncate(add(scaled, or(and(scaled, ints(math.MinInt32)), ints(0x3effffff)))), ints(255))
	}).bytes())
}

func encodeCentered(block, src Mem, zero int32) {
	x := loadRun(src)
	magnitudes := x.each(abs)
	largest := across(maxInt, magnitudes.fold(maxInt))
	extreme := first(src, magnitudes.matches(func(m Op) VecVirtual { return sameBits(m, largest) }))
	d := mul(add(extreme, floats(0)), floats(-1/float32(zero))) // the sum turns -0 into 0
	putHalf(block, d)
	inverse, top := reciprocal(d), 2*zero-1
	levels := x.each(func(x Op) VecVirtual { return add(mul(x, inverse), floats(float32(zero)+0.5)) })
	putNibbles(block.Offset(2), levels.codes(top), top)
}

// ordered maps floats to integers of the same order, and back. Unlike VMINPS and VMAXPS, those cannot lose a NaN.
func ordered(x Op) VecVirtual { return xor(x, shiftRight(shiftRightSigned(x, 31), 1)) }

func encodeShifted(block, src Mem, top int32) {
	x := loadRun(src)
	keys := x.each(ordered)
	low, high := ordered(across(minInt, keys.fold(minInt))), ordered(across(maxInt, keys.fold(maxInt)))
	magnitude := abs(low)
	VPTEST(magnitude, magnitude)
	JNZ(LabelRef("bounded"))
	VMOVUPS(first(src, x.matches(func(x Op) VecVirtual { return equal(x, low) })), low)
	Label("bounded")

	d := div(sub(high, low), floats(float32(top)))
	putHalf(block, d)
	putHalf(block.Offset(2), low)
	inverse := reciprocal(d)
	levels := x.each(func(x Op) VecVirtual { return add(mul(sub(x, low), inverse), floats(0.5)) })
	putNibbles(block.Offset(4), levels.codes(top), top)
}
