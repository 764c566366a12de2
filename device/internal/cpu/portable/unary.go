// Package portable holds the arithmetic on slices in plain Go, for every type that the CPU computes in. It is the
// oracle for the vector kernels. A destination may be the same slice as a source, and gives the length.
package portable

import (
	"math"

	"github.com/wick/wick/internal/backend"
)

// Float is a floating-point type that is computed in.
type Float interface{ float32 | float64 }

// Integer is an integer type that is computed in.
type Integer interface{ int64 | uint64 }

// Number is any type that is computed in.
type Number interface{ Float | Integer }

var functions = [backend.UnaryOps]func(float64) float64{
	backend.Abs:       math.Abs,
	backend.Sign:      sign[float64],
	backend.Recip:     func(x float64) float64 { return 1 / x },
	backend.Sqrt:      math.Sqrt,
	backend.Rsqrt:     func(x float64) float64 { return 1 / math.Sqrt(x) },
	backend.Exp:       math.Exp,
	backend.Expm1:     math.Expm1,
	backend.Log:       math.Log,
	backend.Log1p:     math.Log1p,
	backend.Sin:       math.Sin,
	backend.Cos:       math.Cos,
	backend.Asin:      func(x float64) float64 { return math.Atan2(x, otherLeg(x)) },
	backend.Acos:      func(x float64) float64 { return math.Atan2(otherLeg(x), x) },
	backend.Atan:      math.Atan,
	backend.Tanh:      math.Tanh,
	backend.Erf:       math.Erf,
	backend.Floor:     math.Floor,
	backend.Ceil:      math.Ceil,
	backend.Round:     math.RoundToEven,
	backend.Sigmoid:   func(x float64) float64 { return 1 / (1 + math.Exp(-x)) },
	backend.Softplus:  softplus,
	backend.UnarySiLU: func(x float64) float64 { return x / (1 + math.Exp(-x)) },
	backend.UnaryGELU: func(x float64) float64 { return x / 2 * math.Erfc(-x/math.Sqrt2) },
	backend.UnaryGELUTanh: func(x float64) float64 {
		return x / (1 + math.Exp(-GELUTanhScale*(x+GELUTanhCubic*x*x*x))) // (1 + tanh(y)) / 2 is sigmoid(2y)
	},
}

// otherLeg returns √(1 - x²). math.Asin and math.Acos square x first, which loses half the digits near 1.
func otherLeg(x float64) float64 { return math.Sqrt((1 - x) * (1 + x)) }

func softplus(x float64) float64 {
	if x > 20 {
		return x
	}
	return math.Log1p(math.Exp(x))
}

// The approximate GELU is x·sigmoid(GELUTanhScale·(x + GELUTanhCubic·x³)).
const (
	GELUTanhScale = 2 * math.Sqrt2 / math.SqrtPi
	GELUTanhCubic = 0.044715
)

// UnaryFloat stores f(src) in dst.
func UnaryFloat[T Float](f backend.Unary, dst, src []T) {
	src = src[:len(dst)]
	alpha, beta := T(f.Alpha), T(f.Beta)
	switch f.Op {
	case backend.ScaleAdd:
		for i, x := range src {
			dst[i] = T(x*alpha) + beta //nolint:unconvert // It forbids fusing, which would round differently.
		}
	case backend.Clamp:
		for i, x := range src {
			dst[i] = min(max(x, alpha), beta)
		}
	case backend.UnaryReLU:
		for i, x := range src {
			dst[i] = max(x, 0)
		}
	case backend.LeakyReLU:
		for i, x := range src {
			if x <= 0 {
				x *= alpha
			}
			dst[i] = x
		}
	case backend.ELU:
		for i, x := range src {
			if x <= 0 {
				x = alpha * T(math.Expm1(float64(x)))
			}
			dst[i] = x
		}
	default:
		function := functions[f.Op]
		for i, x := range src {
			dst[i] = T(function(float64(x)))
		}
	}
}

// UnaryInteger stores f(src) in dst, where f is Abs or Sign.
func UnaryInteger[T Integer](f backend.Unary, dst, src []T) {
	for i, x := range src[:len(dst)] {
		dst[i] = sign(x)
		if f.Op == backend.Abs {
			dst[i] *= x
		}
	}
}

func sign[T Number](x T) (s T) {
	if x > 0 {
		s++
	} else if x < 0 {
		s--
	}
	return s
}
