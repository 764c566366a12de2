package main

import "math"

// k returns a constant.
func k(x float64) value { return bits(math.Float32bits(float32(x))) }

func abs(a value) value     { return and(a, bits(1<<31-1)) }
func signBit(a value) value { return and(a, bits(1<<31)) }

// clamp passes NaN on.
func clamp(x, lo, hi value) value { return lesser(hi, greater(lo, x)) }

// Adding this to a small number rounds it to a whole one, which the low bits of the sum then hold.
const rounder = 3 << 22

// reduce writes x·ln(base) as n·ln 2 + r·ln(base) with a whole n. It returns r and 2^(n+offset), which is 0 when
// that power is -127. More terms keep r accurate for a larger n.
func reduce(x value, base float64, terms int, offset float64) (r, power value) {
	shifted := fma(x, k(math.Log2(base)), k(rounder+127+offset))
	n := sub(shifted, k(rounder+127+offset))
	r = x
	for _, part := range split(-1/math.Log2(base), terms) {
		r = fma(n, k(part), r)
	}
	return r, shiftLeft(shifted, 23)
}

// growth approximates (base^r - 1) / r for the r that reduce returns.
func growth(base float64, degree int) []float64 {
	limit := 0.501 / math.Log2(base)
	return fit(degree, -limit, limit,
		func(r float64) float64 { return math.Expm1(r*math.Log(base)) / r },
		func(r float64) float64 { return (math.Abs(r) + limit/8) / math.Pow(base, r) })
}

// quickPower returns base^x to about 3 units in the last place, for results from 2^-126 to 2^128.4. Keeping a factor
// of 2 in the polynomial takes the least of them straight to 0, never to a denormal number.
func quickPower(base float64, x value) value {
	r, half := reduce(x, base, 1, -1)
	coefficients := []float64{2}
	for _, c := range growth(base, 4) {
		coefficients = append(coefficients, 2*c)
	}
	return mul(polynomial(r, coefficients), half)
}

// The range of x that quickPower takes for exp(x). Beyond it, the result is 0 or +Inf.
const leastExp, mostExp = -87.3, 89

// exp is accurate over the whole range, denormal results included, by applying the power of two in halves.
func exp(x value) value {
	x = clamp(x, k(-104), k(mostExp))
	n := round(mul(x, k(math.Log2E)))
	for _, part := range split(-math.Ln2, 2) {
		x = fma(n, k(part), x)
	}
	p := polynomial(x, append([]float64{1}, growth(math.E, 5)...))
	twice := addInt(toInt(n), bits(2*127))
	first := shiftRight(twice, 1)
	return mul(mul(p, shiftLeft(first, 23)), shiftLeft(subInt(twice, first), 23))
}

// powerMinusOne returns base^x - 1, accurately also near 0, for a moderate x.
func powerMinusOne(base float64, x value) value {
	r, power := reduce(x, base, 1, 0)
	return fma(mul(r, polynomial(r, growth(base, 5))), power, sub(power, k(1)))
}

// logistic returns numerator / (1 + exp(y)).
func logistic(numerator, y value) value {
	return div(numerator, add(quickPower(math.E, clamp(y, k(leastExp), k(mostExp))), k(1)))
}

func neg(x value) value     { return xor(x, bits(1<<31)) }
func sigmoid(x value) value { return logistic(k(1), neg(x)) }
func silu(x value) value    { return logistic(x, neg(x)) }

func geluTanh(x value) value {
	const scale = -2 * math.Sqrt2 / math.SqrtPi
	return logistic(x, mul(x, polynomial(mul(x, x), []float64{scale, scale * 0.044715})))
}

// gelu is x·Φ(x). The logarithm of the tail Φ(-|x|) is nearly a parabola, so a short polynomial fits it.
func gelu(x value) value {
	const limit = 6
	tail := func(a float64) float64 { return math.Erfc(a/math.Sqrt2) / 2 }
	logTail := fit(8, 0, limit,
		func(a float64) float64 { return math.Log2(tail(a)) },
		func(a float64) float64 { return tail(a)*(1+a) + 1e-5 })
	q := quickPower(2, polynomial(lesser(abs(x), k(limit)), logTail))
	q = and(q, less(abs(x), k(limit)))
	return mul(x, choose(x, q, sub(k(1), q)))
}

// erf is 1 - 2^(a·P(a)) for a = |x|.
func erf(x value) value {
	const limit = 4
	slope := fit(7, 0, limit,
		func(a float64) float64 { return math.Log2(math.Erfc(a)) / a },
		func(a float64) float64 { return a*math.Erfc(a)/math.Erf(a) + 1e-5 })
	a := lesser(k(limit), abs(x))
	return or(abs(powerMinusOne(2, mul(a, polynomial(a, slope)))), signBit(x))
}

func tanh(x value) value {
	a := lesser(k(10), abs(x))
	e := powerMinusOne(math.E, add(a, a))
	return or(div(e, add(e, k(2))), signBit(x))
}

func elu(x, alpha value) value {
	return choose(x, mul(powerMinusOne(math.E, clamp(x, k(-20), k(0))), alpha), x)
}

func leakyReLU(x, slope value) value { return choose(x, mul(x, slope), x) }

// softplus is max(x, 0) + log(1 + e) for e = exp(-|x|), which is at most 1.
func softplus(x value) value {
	slope := fit(9, 0, 1, func(e float64) float64 { return math.Log1p(e) / e }, func(float64) float64 { return 1 })
	e := quickPower(math.E, greater(k(leastExp), neg(abs(x))))
	return fma(polynomial(e, slope), e, greater(k(0), x))
}

// odd approximates, up to a limit, an odd function whose slope at 0 is 1.
func odd(x value, f func(float64) float64, limit float64, degree int) value {
	curve := fit(degree, 0, limit*limit,
		func(s float64) float64 { return (f(math.Sqrt(s))/math.Sqrt(s) - 1) / s },
		func(s float64) float64 { return s + 0.01 })
	square := mul(x, x)
	return fma(mul(square, polynomial(square, curve)), x, x)
}

// arcsineParts returns where |x| is above 1/2, and there the arccosine of |x|. Elsewhere the angle is its arcsine.
func arcsineParts(x value) (steep, angle value) {
	a := abs(x)
	steep = more(a, k(0.5))
	angle = odd(choose(steep, sqrt(fma(a, k(-0.5), k(0.5))), a), math.Asin, 0.5, 4)
	return steep, add(angle, and(angle, steep))
}

func asin(x value) value {
	steep, angle := arcsineParts(x)
	return or(choose(steep, sub(k(math.Pi/2), angle), angle), signBit(x))
}

func acos(x value) value {
	steep, angle := arcsineParts(x)
	angle = or(angle, signBit(x))
	return choose(steep, add(angle, and(less(x, k(0)), k(math.Pi))), sub(k(math.Pi/2), angle))
}

// firstQuadrant returns the angle of the point (x, y), whose coordinates are not negative.
func firstQuadrant(y, x value) value {
	angle := odd(div(minimum(y, x), maximum(y, x)), math.Atan, 1, 7)
	return choose(more(y, x), sub(k(math.Pi/2), angle), angle)
}

func atan(x value) value { return or(firstQuadrant(abs(x), k(1)), signBit(x)) }

// toBF16 rounds to the nearest bfloat16, ties to even, and returns that in the low half of each lane.
func toBF16(x value) value {
	lastBit := and(shiftRight(x, 16), bits(1))
	rounded := shiftRight(addInt(addInt(x, bits(0x7fff)), lastBit), 16)
	return choose(eitherNaN(x, x), bits(0x7fc0), rounded)
}

func sign(x value) value { return or(and(more(x, k(0)), k(1)), and(less(x, k(0)), k(-1))) }

// The functions below give NaN for rare operands that are hard to get right. Package vec redoes those in Go.

// beyond returns NaN where x is more than limit in magnitude, and zero bits elsewhere.
func beyond(x value, limit float64) value { return notLessEqual(abs(x), k(limit)) }

// logParts writes a positive, normal x as 2^n·m with m near 1, and returns n and ln m.
func logParts(x value) (n, logM value) {
	exponent := shiftRightSigned(subInt(x, k(math.Sqrt2/2)), 23)
	f := sub(subInt(x, shiftLeft(exponent, 23)), k(1))
	curve := fit(7, math.Sqrt2/2-1, math.Sqrt2-1,
		func(f float64) float64 { return (math.Log1p(f) - f) / (f * f) },
		func(f float64) float64 { return math.Abs(f) + 0.01 })
	logM = fma(mul(f, polynomial(f, curve)), f, f)
	return toFloat(exponent), or(logM, or(less(x, k(0x1p-126)), beyond(x, math.MaxFloat32)))
}

func log(x value) value {
	n, logM := logParts(x)
	return fma(n, k(math.Ln2), logM)
}

// log1p adds back what rounding took from 1 + x.
func log1p(x value) value {
	sum := add(x, k(1))
	return or(add(log(sum), div(sub(x, sub(sum, k(1))), sum)), signBit(x))
}

func expm1(x value) value {
	return or(or(powerMinusOne(math.E, greater(k(-20), x)), signBit(x)), more(x, k(88)))
}

// atan2 leaves out the points whose coordinates are both zero, or both infinite.
func atan2(y, x value) value {
	angle := firstQuadrant(abs(y), abs(x))
	return or(choose(x, sub(k(math.Pi), angle), angle), signBit(y))
}

// multiplyOut returns x to the power of up to 127 eighths, from products and square roots. It is exact whenever the
// result can be.
func multiplyOut(x, eighths value) value {
	power, rest := k(1), shiftLeft(eighths, 25) // The sign bit of rest takes each bit in turn.
	for range 4 {
		power, rest = mul(choose(rest, x, k(1)), mul(power, power)), shiftLeft(rest, 1)
	}
	for range 3 {
		x = sqrt(x)
		power, rest = mul(choose(rest, x, k(1)), power), shiftLeft(rest, 1)
	}
	return power
}

// pow is 2^(y·n + y·log₂ m). A large y would magnify the rounding error of the logarithm. That is exact where x is a
// power of two. Any other exact power has a positive y in whole eighths, since 3¹⁶ is too long for a float32.
func pow(x, y value) value {
	n, logM := logParts(abs(x))
	fraction := mul(logM, k(math.Log2E))
	whole := round(mul(y, add(n, fraction)))
	r := fma(y, fraction, fma(y, n, neg(whole)))
	result := addInt(polynomial(r, append([]float64{1}, growth(2, 5)...)), shiftLeft(toInt(whole), 23))
	eighths := mul(y, k(8))
	result = choose(and(equal(eighths, round(eighths)), more(y, k(0))), multiplyOut(abs(x), toInt(eighths)), result)
	result = or(result, or(beyond(whole, 125), beyond(y, 8)))
	ifNegative := or(shiftLeft(toInt(y), 31), notEqual(y, round(y))) // the sign of an odd power, or NaN
	return or(result, and(ifNegative, less(x, k(0))))
}

// wave returns sin(x + phase·π), for a phase of 0 or 1/2.
func wave(x value, phase float64) value {
	const limit, reach = 1 << 18, 1.6 // Below the limit, n is near enough that r stays within reach.
	shifted := add(fma(x, k(1/math.Pi), k(phase)), k(rounder))
	n, r := sub(sub(shifted, k(rounder)), k(phase)), x
	const head = 0x1.921fb6p1 // π as a float32
	for _, part := range append([]float64{-head}, split(head-math.Pi, 2)...) {
		r = fma(n, k(part), r)
	}
	sine := clamp(odd(r, math.Sin, reach, 4), k(-1), k(1))
	return or(xor(sine, shiftLeft(shifted, 31)), beyond(x, limit))
}

// floorDiv mends a quotient that was rounded up to a whole number, which leaves a remainder of the wrong sign.
func floorDiv(x, y value) value {
	q := floor(div(x, y))
	r := fma(neg(q), y, x)
	q = choose(and(xor(r, y), notEqual(r, k(0))), sub(q, k(1)), q)
	return or(q, or(beyond(q, 1<<22), beyond(r, math.MaxFloat32)))
}

func remainder(x, y value) value { return fma(neg(floorDiv(x, y)), y, x) }
