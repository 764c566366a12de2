package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// Formulas are written as expressions on vectors of eight lanes. An operand is a register or lies in memory, and each
// result gets a virtual register of its own.

const vector = 32 // bytes

var (
	add, sub, mul, div        = binary(VADDPS), binary(VSUBPS), binary(VMULPS), binary(VDIVPS)
	lesser, greater           = binary(VMINPS), binary(VMAXPS) // of equals, the second
	addInt, subInt            = binary(VPADDD), binary(VPSUBD)
	minInt, maxInt, minByte   = binary(VPMINSD), binary(VPMAXSD), binary(VPMINUB)
	and, or, xor, sameBits    = binary(VPAND), binary(VPOR), binary(VPXOR), binary(VPCMPEQD)
	toWords, toBytes          = binary(VPACKSSDW), binary(VPACKUSWB) // saturating, within each half
	toUnsignedWords           = binary(VPACKUSDW)
	equal, below, unordered   = comparison(0x00), comparison(0x11), comparison(0x03)
	differs                   = comparison(0x04)
	truncate, toFloat, sqrt   = unary(VCVTTPS2DQ), unary(VCVTDQ2PS), unary(VSQRTPS)
	broadcast                 = unary(VBROADCASTSS)
	shiftLeft, shiftRight     = immediate(VPSLLD), immediate(VPSRLD)
	shiftRightSigned          = immediate(VPSRAD)
	shuffle, shuffleQuadwords = immediate(VPSHUFD), immediate(VPERMQ)
)

func unary(instruction func(...Op)) func(a Op) VecVirtual {
	return func(a Op) VecVirtual {
		result := YMM()
		instruction(a, result)
		return result
	}
}

// binary accepts either of the signatures that avo gives to instructions with two sources.
func binary[F func(...Op) | func(b, a, result Op)](instruction F) func(a, b Op) VecVirtual {
	return func(a, b Op) VecVirtual {
		result := YMM()
		switch emit := any(instruction).(type) {
		case func(...Op):
			emit(b, inRegister(a), result)
		case func(b, a, result Op):
			emit(b, inRegister(a), result)
		}
		return result
	}
}

func immediate(instruction func(...Op)) func(a Op, n int) VecVirtual {
	return func(a Op, n int) VecVirtual {
		result := YMM()
		instruction(U8(n), inRegister(a), result)
		return result
	}
}

func comparison(predicate U8) func(a, b Op) VecVirtual {
	return binary(func(b, a, result Op) { VCMPPS(predicate, b, a, result) })
}

func inRegister(a Op) VecVirtual {
	if r, ok := a.(VecVirtual); ok {
		return r
	}
	r := YMM()
	VMOVUPS(a, r)
	return r
}

func store(to Mem, a Op) { VMOVUPS(inRegister(a), to) }

// where takes yes in the lanes that mask selects, and no in the others.
func where(mask VecVirtual, yes, no Op) VecVirtual {
	result := YMM()
	VBLENDVPS(mask, yes, inRegister(no), result)
	return result
}

// across combines the lanes of a, and leaves the result in every lane.
func across(combine func(a, b Op) VecVirtual, a Op) VecVirtual {
	a = inRegister(a)
	a = combine(a, shuffleQuadwords(a, 0b01_00_11_10))
	a = combine(a, shuffle(a, 0b01_00_11_10))
	return combine(a, shuffle(a, 0b10_11_00_01))
}

func upperHalf(a VecVirtual) VecVirtual { return shuffleQuadwords(a, 0b11_10_11_10) }

func abs(a Op) VecVirtual { return and(a, ints(math.MaxInt32)) }

func negate(a Op) VecVirtual { return xor(a, ints(math.MinInt32)) }

// reciprocal returns 1/a, or 0 for 0.
func reciprocal(a Op) VecVirtual { return and(div(floats(1), a), differs(a, floats(0))) }

func floorWithin(a Op, top int32) VecVirtual { return minInt(maxInt(truncate(a), ints(0)), ints(top)) }

// putHalf stores the first lane of a as an f16, and returns all the lanes in that type.
func putHalf(to Mem, a VecVirtual) (halves VecVirtual) {
	halves = XMM()
	VCVTPS2PH(U8(0), a, halves)
	VPEXTRW(U8(0), halves, to)
	return halves
}

var widen = unary(VCVTPH2PS)

var constants = map[[8]int32]Mem{}

func constant(lanes [8]int32) Mem {
	if _, ok := constants[lanes]; !ok {
		constants[lanes] = GLOBL(fmt.Sprint("constant", len(constants)), RODATA|NOPTR)
		for i := 0; i < 8; i += 2 {
			DATA(4*i, U64(uint64(uint32(lanes[i]))|uint64(lanes[i+1])<<32))
		}
	}
	return constants[lanes]
}

func ints(n int32) Mem { return constant([8]int32{n, n, n, n, n, n, n, n}) }

func floats(x float32) Mem { return ints(int32(math.Float32bits(x))) }

func bytes(b int32) Mem { return ints(b * 0x01010101) }

var labels int

func newLabel(name string) string {
	labels++
	return fmt.Sprint(name, labels)
}

// loop calls body with a register that counts from 0 up to end.
func loop(end, step int, body func(i Register)) {
	i, start := GP64(), newLabel("loop")
	XORL(i.As32(), i.As32())
	Label(start)
	body(i)
	ADDQ(U32(step), i)
	CMPQ(i, U32(end))
	JL(LabelRef(start))
}
