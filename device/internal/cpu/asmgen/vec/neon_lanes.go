//go:build neon

package main

import "github.com/wick/wick/device/internal/cpu/asmgen/neon"

// A value is a few vectors of four lanes. Every instruction is issued for all of them in turn, which hides its latency.
// A value of one vector stands for as many as are needed.
type value []vector

// A vector is a register, or a constant that is loaded where it is used: loads do not compete with arithmetic.
type vector struct {
	register neon.V
	constant *neon.Mem
}

// bits returns a constant with the same bits in every lane.
func bits(b uint32) value { return value{{constant: new(neon.Constant(b))}} }

func (v value) vector(i int) vector { return v[min(i, len(v)-1)] }

// at returns the register of vector i, in a value that is loaded.
func (v value) at(i int) neon.V { return v.vector(i).register }

func (v value) loaded() value {
	if v[0].constant == nil {
		return v
	}
	return compute(1, v.copy)
}

// copy returns vector i in a register that may be changed.
func (v value) copy(i int) neon.V {
	if at := v.vector(i).constant; at != nil {
		return neon.Load(*at, 16)
	}
	r := neon.NewV()
	neon.Move(r, v.at(i))
	return r
}

func compute(n int, emit func(i int) neon.V) value {
	out := make(value, n)
	for i := range out {
		out[i].register = emit(i)
	}
	return out
}

func unary(op neon.Op) func(a value) value {
	return func(a value) value {
		a = a.loaded()
		return compute(len(a), func(i int) neon.V { return op.Of(a.at(i)) })
	}
}

func binary(op neon.Op) func(a, b value) value {
	return func(a, b value) value {
		a, b = a.loaded(), b.loaded()
		return compute(max(len(a), len(b)), func(i int) neon.V { return op.Of(a.at(i), b.at(i)) })
	}
}

// ternary issues an instruction that reads its destination, on a copy of first.
func ternary(op neon.Op, first, a, b value) value {
	a, b = a.loaded(), b.loaded()
	return compute(max(len(first), len(a), len(b)), func(i int) neon.V {
		dst := first.copy(i)
		op.Into(dst, a.at(i), b.at(i))
		return dst
	})
}

var (
	add, sub, mul, div = binary(neon.FADD), binary(neon.FSUB), binary(neon.FMUL), binary(neon.FDIV)
	minimum, maximum   = binary(neon.FMIN), binary(neon.FMAX)
	lesser, greater    = minimum, maximum // The formulas need only that a NaN in the second operand goes on.
	and, or, xor, not  = binary(neon.AND), binary(neon.ORR), binary(neon.EOR), unary(neon.MVN)
	addInt, subInt     = binary(neon.ADD), binary(neon.SUB)
	sqrt               = unary(neon.FSQRT)
	toFloat, toInt     = unary(neon.SCVTF), unary(neon.FCVTNS)
	round, floor, ceil = unary(neon.FRINTN), unary(neon.FRINTM), unary(neon.FRINTP)

	// A comparison sets every bit of a lane where it holds, which is also a NaN.
	equal, more, moreEqual = binary(neon.FCMEQ), binary(neon.FCMGT), binary(neon.FCMGE)
)

func less(a, b value) value         { return more(b, a) }
func lessEqual(a, b value) value    { return moreEqual(b, a) }
func notEqual(a, b value) value     { return not(equal(a, b)) }
func notLessEqual(a, b value) value { return not(lessEqual(a, b)) }

func eitherNaN(a, b value) value {
	m := maximum(a, b)
	return notEqual(m, m)
}

func shiftLeft(a value, n int) value        { return unary(neon.SHL(n))(a) }
func shiftRight(a value, n int) value       { return unary(neon.USHR(n))(a) }
func shiftRightSigned(a value, n int) value { return unary(neon.SSHR(n))(a) }

// choose returns a where the mask's sign bit is set, and b elsewhere.
func choose(mask, a, b value) value { return ternary(neon.BSL, unary(neon.CMLT0)(mask), a, b) }

// fma returns a*b + c, rounded once.
func fma(a, b, c value) value { return ternary(neon.FMLA, c, a, b) }

// polynomial evaluates coefficients, the constant one first, by Horner's rule.
func polynomial(x value, coefficients []float64) value {
	if len(coefficients) == 1 {
		return k(coefficients[0])
	}
	return fma(polynomial(x, coefficients[1:]), x, k(coefficients[0]))
}
