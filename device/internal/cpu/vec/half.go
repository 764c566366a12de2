package vec

import (
	"math"

	"github.com/x448/float16"
)

// WidenF16 converts the bits of half-precision numbers.
func WidenF16(dst []float32, src []uint16) {
	convert(active().widenF16, dst, src, func(x uint16) float32 { return float16.Frombits(x).Float32() })
}

// WidenBF16 converts the bits of bfloat16 numbers.
func WidenBF16(dst []float32, src []uint16) {
	convert(active().widenBF16, dst, src, func(x uint16) float32 { return math.Float32frombits(uint32(x) << 16) })
}

// NarrowF16 rounds to the nearest half-precision numbers, ties to even.
func NarrowF16(dst []uint16, src []float32) {
	convert(active().narrowF16, dst, src, func(x float32) uint16 { return float16.Fromfloat32(x).Bits() })
}

// NarrowBF16 rounds to the nearest bfloat16 numbers, ties to even.
func NarrowBF16(dst []uint16, src []float32) {
	convert(active().narrowBF16, dst, src, func(x float32) uint16 {
		if math.IsNaN(float64(x)) { // Rounding could carry it into an infinity.
			return 0x7fc0
		}
		bits := math.Float32bits(x)
		return uint16((bits + 0x7fff + bits>>16&1) >> 16)
	})
}

func convert[To, From any](kernel func([]To, []From), dst []To, src []From, one func(From) To) {
	src = src[:len(dst)]
	i := 0
	if kernel != nil {
		i = whole(len(dst))
		kernel(dst[:i], src[:i])
	}
	for ; i < len(dst); i++ {
		dst[i] = one(src[i])
	}
}
