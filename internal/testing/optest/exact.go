package optest

import (
	"fmt"
	"math"
	"math/big"

	"github.com/wick/wick/tensor"
)

// exactCases are those whose one right answer a careless formula misses by a rounding.
func exactCases(s *suite) {
	for _, d := range []tensor.DType{tensor.F32, tensor.F64} {
		bases, exponents := exactPowers()
		c := s.add("a.double().pow(b.double()).to(a.dtype)", (*T).Pow, bases.as(d), exponents.as(d))
		if c.within(exactly); d == tensor.F64 {
			c.onHost()
		}
	}
	for _, exponent := range []float64{4, 5, 6, 7, 8, 9} {
		s.add(fmt.Sprintf("(a.double() ** %v).long()", exponent), func(a *T) *T { return a.PowScalar(exponent).To(tensor.I64) },
			values(-6, -5, -3, 0, 1, 2, 3, 4, 5, 6))
	}

	long := values(16777217, -16777217, 1<<53-1, 0).as(tensor.I64)
	s.add("a.clone() # between infinities", func(a *T) *T { return a.Clamp(-inf, inf) }, long)
	s.add("a.clone() # below infinity", func(a *T) *T { return a.ClampMax(inf) }, long)
	s.add("a.clamp(0, 2**63 - 1)", func(a *T) *T { return a.Clamp(0, math.MaxInt64) }, long)
	s.add("a.clamp(max=7)", func(a *T) *T { return a.Clamp(-math.MaxFloat64, 7) }, long)
	s.add("a.int().clamp(-5, 300).byte()", func(a *T) *T { return a.Clamp(-5, 300) }, values(0, 44, 45, 250, 255).as(tensor.U8))
}

// exactPowers returns pairs root^(2^depth) and n/2^depth, whose power root^n has at most 24 bits.
func exactPowers() (bases, exponents input) {
	var xs, ys []float64
	isFloat32 := func(root float64, n int) (float64, bool) {
		power := big.NewFloat(1).SetPrec(1 << 10)
		for range n {
			power.Mul(power, big.NewFloat(root))
		}
		value, accuracy := power.Float32()
		return float64(value), accuracy == big.Exact
	}
	for _, root := range []float64{2, 0.5, 3, 5, 6, 7, 1.5, 0.375, 10, 11, 13, 15, 21, 63, 255, 4095} {
		for depth := range 6 {
			base, exact := isFloat32(root, 1<<depth)
			for n := 1; exact && n <= 40; n++ {
				if _, exact := isFloat32(root, n); exact {
					xs, ys = append(xs, base), append(ys, math.Ldexp(float64(n), -depth))
				}
				if exact && root == 2 {
					xs, ys = append(xs, base), append(ys, math.Ldexp(float64(-n), -depth))
				}
			}
		}
	}
	bases, exponents = values(xs...), values(ys...)
	bases.label, exponents.label = "bases", "exponents"
	return bases, exponents
}
