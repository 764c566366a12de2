package quant

import (
	"math"

	"github.com/wick/wick/internal/raw"
)

// A Float8 holds the bf16 that equals each value of an 8-bit float.
type Float8 [256]uint16

// The 8-bit floats, by their bits of exponent and of fraction.
var (
	E4M3 = tabulate(func(b int) float64 { // without infinities
		if b&0x7f == 0x7f {
			return math.NaN()
		}
		return minifloat(b, 3, 7)
	})
	E5M2 = tabulate(func(b int) float64 {
		switch {
		case b&0x7f > 0x7c:
			return math.NaN()
		case b&0x7f == 0x7c:
			return math.Inf(1 - b>>7*2)
		}
		return minifloat(b, 2, 15)
	})
	E8M0 = tabulate(func(b int) float64 { // a power of two
		if b == 0xff {
			return math.NaN()
		}
		return math.Ldexp(1, b-127)
	})
)

// minifloat decodes a byte of a sign, an exponent and so many bits of fraction.
func minifloat(b, fractionBits, bias int) float64 {
	exponent, fraction := b&0x7f>>fractionBits, b&(1<<fractionBits-1)
	if exponent > 0 {
		fraction += 1 << fractionBits
	}
	return math.Copysign(math.Ldexp(float64(fraction), max(exponent, 1)-bias-fractionBits), float64(1-b>>7*2))
}

func tabulate(value func(b int) float64) *Float8 {
	var table Float8
	for b := range table {
		table[b] = uint16(math.Float32bits(float32(value(b))) >> 16)
	}
	return &table
}

// Widen fills dst with a bf16 for each byte of src.
func (t *Float8) Widen(dst, src []byte) {
	halves := raw.As[uint16](dst)[:len(src)]
	for i, b := range src {
		halves[i] = t[b]
	}
}
