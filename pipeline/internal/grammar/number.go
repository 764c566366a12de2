package grammar

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
)

// Limits on a number that has bounds or a step.
const (
	wholeDigits  = 18 // so that it fits an int64, unless its bounds need more
	mostDecimals = 20
	floatDigits  = 15     // in all, of a multiple of a fraction, which readers check with floats
	maxNumerals  = 10_000 // rules for one number
)

// limits returns the tightest bounds of the schemas, and the least common multiple of their steps. Each may be nil.
func (all conjunction) limits() (lo, hi, step *big.Rat) {
	for _, s := range all {
		lo, hi, step = tighter(lo, s.minimum, +1), tighter(hi, s.maximum, -1), commonMultiple(step, s.step)
	}
	return lo, hi, step
}

// tighter returns the greater of two bounds, or the lesser if the sign is negative.
func tighter(a, b *big.Rat, sign int) *big.Rat {
	if a == nil || b != nil && b.Cmp(a) == sign {
		return b
	}
	return a
}

func commonMultiple(a, b *big.Rat) *big.Rat {
	if a == nil || b == nil {
		return tighter(a, b, +1)
	}
	times := new(big.Rat).Quo(b, a).Num()
	return new(big.Rat).Mul(a, new(big.Rat).SetInt(times))
}

// number matches the numbers, or only the integers, that satisfy the schemas.
func (c *compilation) number(all conjunction, whole bool) *Rule {
	lo, hi, step := all.limits()
	rule, fits := c.numbersBetween(lo, hi, step, whole)
	if !fits && step != nil {
		c.refuse(all.find(func(s *schema) bool { return s.step != nil }).at, "multipleOf",
			"leaves too many remainders to keep track of; use a rounder number, or narrower bounds")
		rule, _ = c.numbersBetween(lo, hi, nil, whole)
	}
	return rule
}

func (c *compilation) numbersBetween(lo, hi, step *big.Rat, whole bool) (_ *Rule, fits bool) {
	switch free := lo == nil && hi == nil && step == nil; {
	case free && whole:
		return integer, true
	case free:
		return number, true
	}
	key := fmt.Sprint(lo, hi, step, whole)
	if known, found := c.numbers[key]; found {
		return known.rule, known.fits
	}
	n := numerals{decimals: mostDecimals, step: 1, rules: map[numeral]*Rule{}}
	digits := wholeDigits + mostDecimals
	if whole {
		step = commonMultiple(step, big.NewRat(1, 1))
	}
	if step != nil {
		if n.decimals, _ = step.FloatPrec(); n.decimals > 0 {
			digits = max(floatDigits, n.decimals+1)
		} else {
			digits = wholeDigits
		}
		units := inUnits(step, n.decimals, +1)
		if n.step = units.Int64(); units.Cmp(powerOfTen(wholeDigits-1)) > 0 {
			return nil, false
		}
	}
	// From here on, numbers are whole multiples of the last decimal.
	least, most := inUnits(lo, n.decimals, +1), inUnits(hi, n.decimals, -1)
	rule := Choice(
		n.magnitudes(least, most, 0, digits),
		Sequence(Text("-"), n.magnitudes(negated(most), negated(least), 1, digits)),
	)
	if step == nil {
		rule = Choice(rule, scientific(lo, hi), Sequence(Text("-"), scientific(opposite(hi), opposite(lo))))
	}
	c.spend(16 + len(n.rules)/2)
	if fits = len(n.rules) <= maxNumerals; !fits {
		rule = nil
	}
	c.numbers[key] = builtNumbers{rule, fits}
	return rule, fits
}

type builtNumbers struct {
	rule *Rule
	fits bool
}

func powerOfTen(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

// inUnits returns x times a power of ten, rounded up, or down if the sign is negative.
// It passes nil on, as do the next two.
func inUnits(x *big.Rat, decimals, sign int) *big.Int {
	if x == nil {
		return nil
	}
	floor, rest := new(big.Int).DivMod(new(big.Int).Mul(x.Num(), powerOfTen(decimals)), x.Denom(), new(big.Int))
	if sign > 0 && rest.Sign() != 0 {
		floor.Add(floor, big.NewInt(1))
	}
	return floor
}

func negated(x *big.Int) *big.Int {
	if x == nil {
		return nil
	}
	return new(big.Int).Neg(x)
}

func opposite(x *big.Rat) *big.Rat {
	if x == nil {
		return nil
	}
	return new(big.Rat).Neg(x)
}

// scientific matches positive numbers such as 6.02e23, with any exponent whose whole decade lies within the bounds.
func scientific(lo, hi *big.Rat) *Rule {
	least, most := 0.0, math.Inf(1)
	if lo != nil {
		least, _ = lo.Float64()
	}
	if hi != nil {
		most, _ = hi.Float64()
	}
	var exponents []*Rule
	for e := -99; e <= 99; e++ {
		if start := math.Pow10(e); 0.99*start > least && 10.1*start < most { // The margins are for rounding.
			exponents = append(exponents, Text(strconv.Itoa(e)), Text(fmt.Sprintf("%+d", e)), Text(fmt.Sprintf("%+03d", e)))
		}
	}
	return Sequence(between('1', '9'), fraction, OneOf("eE"), anyOf(exponents))
}

// beyond returns the nearest number to one side of x that a reader with floats can tell from x.
func beyond(x *big.Rat, sign int) *big.Rat {
	f, _ := x.Float64()
	f = math.Nextafter(f, math.Inf(sign))
	if next, finite := new(big.Rat).SetString(strconv.FormatFloat(f, 'g', -1, 64)); finite {
		return next
	}
	return new(big.Rat).Add(x, x)
}
