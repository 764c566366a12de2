package portable

import (
	"math"

	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/fault"
)

// BinaryFloat stores op(a, b) in dst.
func BinaryFloat[T Float](op backend.BinaryOp, dst, a, b []T) {
	switch op {
	case backend.FloorDiv:
		zip(dst, a, b, floorDivFloat)
	case backend.Remainder:
		zip(dst, a, b, func(x, y T) T { return withSignOf(y, truncatedRemainder(x, y)) })
	case backend.Pow:
		zip(dst, a, b, func(x, y T) T { return T(pow(float64(x), float64(y))) })
	case backend.Atan2:
		// math.Atan2 takes the sign from the quotient, which loses it if it underflows.
		zip(dst, a, b, func(y, x T) T { return T(math.Copysign(math.Atan2(float64(y), float64(x)), float64(y))) })
	default:
		arithmetic(op, dst, a, b)
	}
}

// BinaryInteger stores op(a, b) in dst.
func BinaryInteger[T Integer](op backend.BinaryOp, dst, a, b []T) {
	switch op {
	case backend.FloorDiv:
		zip(dst, a, b, floorDivInteger)
	case backend.Remainder:
		zip(dst, a, b, func(x, y T) T { return withSignOf(y, x%divisor("Remainder", y)) })
	case backend.Pow:
		zip(dst, a, b, powInteger)
	case backend.And:
		zip(dst, a, b, func(x, y T) T { return x & y })
	case backend.Or:
		zip(dst, a, b, func(x, y T) T { return x | y })
	case backend.Xor:
		zip(dst, a, b, func(x, y T) T { return x ^ y })
	default:
		arithmetic(op, dst, a, b)
	}
}

// arithmetic does what is spelt alike for floats and integers.
func arithmetic[T Number](op backend.BinaryOp, dst, a, b []T) {
	switch op {
	case backend.Add:
		zip(dst, a, b, func(x, y T) T { return x + y })
	case backend.Sub:
		zip(dst, a, b, func(x, y T) T { return x - y })
	case backend.Mul:
		zip(dst, a, b, func(x, y T) T { return x * y })
	case backend.Div:
		zip(dst, a, b, func(x, y T) T { return x / y })
	case backend.Minimum:
		zip(dst, a, b, func(x, y T) T { return min(x, y) })
	case backend.Maximum:
		zip(dst, a, b, func(x, y T) T { return max(x, y) })
	}
}

// Compare stores op(a, b) in dst.
func Compare[T Number](op backend.BinaryOp, dst []bool, a, b []T) {
	switch op {
	case backend.Equal:
		zip(dst, a, b, func(x, y T) bool { return x == y })
	case backend.NotEqual:
		zip(dst, a, b, func(x, y T) bool { return x != y })
	case backend.Less:
		zip(dst, a, b, func(x, y T) bool { return x < y })
	case backend.LessEqual:
		zip(dst, a, b, func(x, y T) bool { return x <= y })
	case backend.Greater:
		Compare(backend.Less, dst, b, a)
	case backend.GreaterEqual:
		Compare(backend.LessEqual, dst, b, a)
	}
}

// zip is small enough to be inlined, and f with it.
func zip[T, R any](dst []R, a, b []T, f func(x, y T) R) {
	a, b = a[:len(dst)], b[:len(dst)]
	for i := range dst {
		dst[i] = f(a[i], b[i])
	}
}

// withSignOf turns the remainder of a truncating division by y into that of a flooring one.
func withSignOf[T Number](y, remainder T) T {
	if remainder != 0 && (remainder < 0) != (y < 0) {
		return remainder + y
	}
	return remainder
}

func truncatedRemainder[T Float](x, y T) T { return T(math.Mod(float64(x), float64(y))) }

// floorDivFloat is Python's: floor(x/y) would be wrong where the quotient rounds up to a whole number.
func floorDivFloat[T Float](x, y T) T {
	if y == 0 {
		return x / y
	}
	remainder := truncatedRemainder(x, y)
	quotient := (x - remainder) / y
	if remainder != 0 && (remainder < 0) != (y < 0) {
		quotient--
	}
	if quotient == 0 {
		return T(math.Copysign(0, float64(x/y)))
	}
	whole := T(math.Floor(float64(quotient)))
	if quotient-whole > 0.5 {
		whole++
	}
	return whole
}

func floorDivInteger[T Integer](x, y T) T {
	quotient := x / divisor("FloorDiv", y)
	if quotient*y != x && (x < 0) != (y < 0) {
		quotient--
	}
	return quotient
}

func divisor[T Integer](op string, y T) T {
	if y == 0 {
		panic(fault.New(op, "integer division by zero"))
	}
	return y
}

// pow is math.Pow, which multiplies out the whole part of y, but also exact where the fraction of y stands for square
// roots. No deeper root than the tenth can be exact.
func pow(x, y float64) float64 {
	whole, fraction := math.Modf(math.Abs(y))
	roots := fraction * (1 << 10)
	if !(x > 0) || roots == 0 || roots != math.Trunc(roots) {
		return math.Pow(x, y)
	}
	power := 1.0
	for root := math.Sqrt(x); fraction > 0; root = math.Sqrt(root) {
		if fraction *= 2; fraction >= 1 {
			power, fraction = power*root, fraction-1
		}
	}
	if y < 0 {
		return math.Pow(x, -whole) / power
	}
	return math.Pow(x, whole) * power
}

func powInteger[T Integer](base, exponent T) T {
	if exponent < 0 {
		if base != 1 && base+1 != 0 {
			return 0
		}
		exponent &= 1
	}
	result := T(1)
	for ; exponent > 0; exponent >>= 1 {
		if exponent&1 == 1 {
			result *= base
		}
		base *= base
	}
	return result
}
