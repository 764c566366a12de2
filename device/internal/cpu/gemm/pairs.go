package gemm

import (
	"math"

	"github.com/wick/wick/device/internal/cpu/vec"
	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/internal/raw"
)

// Pairs is the type of two BF16 numbers that are neighbours along the depth, so rows of BF16 weights are rows of Pairs
// as they lie. They are packed and tiled as floats are, over half the depth. The left operand must be Pairs too, each
// in the bits of a float.
const Pairs = dtype.U32

// PairsPay reports whether Pairs are faster than widening BF16. If not, there may be no kernels for them.
func PairsPay() bool { return sets.Active().roundPairs != nil }

// RoundToPairs rounds x, [m, k], to BF16, and stores that as the Pairs of dst, [m, k/2]. dst may be x.
func RoundToPairs(dst, x Matrix, m, k int) {
	kernel := sets.Active().roundPairs
	for row := range m {
		pairs, floats, done := dst.Row(row, k/2), x.Row(row, k), 0
		if kernel != nil && k >= PanelWidth {
			done = k - k%PanelWidth
			kernel(&pairs[0], &floats[0], done)
		}
		if done < k {
			vec.NarrowBF16(raw.As[uint16](raw.Bytes(pairs[done/2:])), floats[done:])
		}
	}
}

// PackPairs describes m, whose floats hold Pairs, as Packed.
func (m Matrix) PackPairs() Packed {
	p := m.Pack()
	p.DType = Pairs
	return p
}

// addPair adds the dot product of two Pairs to sum, as VDPBF16PS does.
func addPair(sum, a, b float32) float32 {
	x, y := math.Float32bits(a), math.Float32bits(b)
	sum += math.Float32frombits(x&^0xffff) * math.Float32frombits(y&^0xffff)
	return sum + math.Float32frombits(x<<16)*math.Float32frombits(y<<16)
}

// addPairProducts adds to sums the product of a row of Pairs and a panel of them.
func addPairProducts(sums *[PanelWidth]float32, as, panel []float32) {
	for i, a := range as {
		for j, b := range panel[i*PanelWidth:][:PanelWidth] {
			sums[j] = addPair(sums[j], a, b)
		}
	}
}
