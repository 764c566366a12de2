package qgemm

import (
	"math"

	"github.com/wick/wick/device/internal/cpu/gemm"
)

// TileRows is the most tokens that a kernel takes at once.
const TileRows = 32

// Block is 32 activations of one token, rounded to 8 bits. The kernels know its layout.
//
// Its scale keeps the sum of each pair of values within ±128, besides each value within ±127. That costs a fraction
// of a bit, and lets a pair be multiplied by any unsigned bytes without overflowing 16 bits.
type Block struct {
	values [BlockLen]int8
	scale  float32
	sum    float32 // scale times the sum of the values, which is what a weights' minimum multiplies
	// Weights are stored unsigned, with a constant added. These cancel it: the sum of the values times -128, -8
	// and -16, and the sum of each half times -32. Each is added to the kernels' start.
	biases   [5]int32
	firstSum float32 // as sum, for the first half alone
}

// QuantizeTile rounds up to TileRows rows of x. It stores the first block of every row, then the second, and so on,
// which is the order that the kernels read them in.
func (k *Kernels) QuantizeTile(dst []Block, x gemm.Matrix, rows, cols int) {
	blocks := cols / BlockLen
	dst = dst[:rows*blocks]
	for row := range rows {
		src := x.Row(row, cols)
		if k.quantizeRow != nil {
			k.quantizeRow(&dst[row].values[0], rows, &src[0], blocks)
			continue
		}
		for i := range blocks {
			dst[i*rows+row].set((*[BlockLen]float32)(src[i*BlockLen:]), k.start)
		}
	}
}

func (b *Block) set(x *[BlockLen]float32, start int32) {
	var peakBits uint32 // As integers, magnitudes keep their order and a NaN beats them all, so it is not lost.
	magnitude := func(v float32) uint32 { return math.Float32bits(v) &^ (1 << 31) }
	for i := 0; i < BlockLen; i += 2 {
		peakBits = max(peakBits, magnitude(x[i]), magnitude(x[i+1]), magnitude(x[i]+x[i+1]))
	}
	peak := math.Float32frombits(peakBits)
	inverse := 127 / max(peak, 1e-30)
	var halves [2]int32
	for i, v := range x {
		b.values[i] = int8(math.RoundToEven(float64(v * inverse)))
		halves[i/16] += int32(b.values[i])
	}
	sum := halves[0] + halves[1]
	b.scale = peak / 127
	b.sum, b.firstSum = b.scale*float32(sum), b.scale*float32(halves[0])
	b.biases = [5]int32{start - 128*sum, start - 8*sum, start - 16*sum, start - 32*halves[0], start - 32*halves[1]}
}
