//go:build !neon

package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
)

// A value is a few vectors, in registers or in memory. Every instruction is issued for all of them
// in turn, which hides its latency. A value of one vector stands for as many as are needed.
type value []operand.Op

func (v value) at(i int) operand.Op { return v[min(i, len(v)-1)] }

// register returns vector i in a register, which must not be changed.
func (v value) register(i int) operand.Op {
	if operand.IsMem(v.at(i)) {
		return v.copy(i)
	}
	return v.at(i)
}

func (v value) copy(i int) operand.Op {
	r := newVector()
	build.VMOVUPS(v.at(i), r)
	return r
}

// compute makes a value of n new registers.
func compute(n int, emit func(i int, dst operand.Op)) value {
	out := make(value, n)
	for i := range out {
		out[i] = newVector()
		emit(i, out[i])
	}
	return out
}

func unary(instruction func(...operand.Op)) func(a value) value {
	return func(a value) value {
		return compute(len(a), func(i int, dst operand.Op) { instruction(a[i], dst) })
	}
}

// binary takes its operands in the order of the mathematics, which is the reverse of Go's assembler.
func binary(instruction func(...operand.Op), immediate ...operand.Op) func(a, b value) value {
	return func(a, b value) value {
		return compute(max(len(a), len(b)), func(i int, dst operand.Op) {
			instruction(append(immediate, b.at(i), a.register(i), dst)...)
		})
	}
}

func withImmediate(instruction func(...operand.Op), a value, immediate uint8) value {
	return compute(len(a), func(i int, dst operand.Op) { instruction(operand.U8(immediate), a.register(i), dst) })
}

var (
	add, sub, mul, div = binary(build.VADDPS), binary(build.VSUBPS), binary(build.VMULPS), binary(build.VDIVPS)
	lesser, greater    = binary(build.VMINPS), binary(build.VMAXPS) // Each gives its second operand if one is NaN.
	and, or, xor       = binary(build.VANDPS), binary(build.VORPS), binary(build.VXORPS)
	addInt, subInt     = binary(build.VPADDD), binary(build.VPSUBD)
	sqrt               = unary(build.VSQRTPS)
	toFloat, toInt     = unary(build.VCVTDQ2PS), unary(build.VCVTPS2DQ)

	// A comparison sets every bit of a lane where it holds, which is also a NaN.
	equal, notEqual         = comparison(0x00), comparison(0x04)
	less, lessEqual         = comparison(0x11), comparison(0x12)
	more, moreEqual         = comparison(0x1e), comparison(0x1d)
	eitherNaN, notLessEqual = comparison(0x03), comparison(0x16)
)

func shiftLeft(a value, n uint8) value        { return withImmediate(build.VPSLLD, a, n) }
func shiftRight(a value, n uint8) value       { return withImmediate(build.VPSRLD, a, n) }
func shiftRightSigned(a value, n uint8) value { return withImmediate(build.VPSRAD, a, n) }

func rounding(mode uint8) func(a value) value {
	const quiet = 8
	return func(a value) value {
		return compute(len(a), func(i int, dst operand.Op) { roundVector(operand.U8(quiet|mode), a[i], dst) })
	}
}

var round, floor, ceil = rounding(0), rounding(1), rounding(2)

func minimum(a, b value) value { return or(lesser(a, b), eitherNaN(a, b)) }
func maximum(a, b value) value { return or(greater(a, b), eitherNaN(a, b)) }

// fma returns a*b + c, rounded once.
func fma(a, b, c value) value {
	out := make(value, max(len(a), len(b), len(c)))
	for i := range out {
		if operand.IsMem(b.at(i)) {
			out[i] = c.copy(i)
			build.VFMADD231PS(b.at(i), a.register(i), out[i])
		} else {
			out[i] = a.copy(i)
			build.VFMADD213PS(c.at(i), b.at(i), out[i])
		}
	}
	return out
}

// polynomial evaluates coefficients, the constant one first, by Horner's rule.
func polynomial(x value, coefficients []float64) value {
	last := len(coefficients) - 1
	p := compute(len(x), func(_ int, dst operand.Op) { build.VMOVUPS(k(coefficients[last])[0], dst) })
	for j := last - 1; j >= 0; j-- {
		coefficient := k(coefficients[j])[0]
		for i := range p {
			build.VFMADD213PS(coefficient, x[i], p[i])
		}
	}
	return p
}
