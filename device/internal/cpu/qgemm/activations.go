package qgemm

import (
	"math"

	"github.com/wick/wick/device/internal/cpu/gemm"
	"github.com/wick/wick/device/internal/cpu/simd"
)

// TileRows is the most tokens that a kernel takes at once.
const TileRows = 32

// Block is 32 activations of one token, rounded to 8 bits. The kernels know its layout.
type Block struct {
	values [BlockLen]int8 // from -127 to 127
	scale  float32
	sum    float32  // scale times the sum of the values, which is what a weights' offset multiplies
	halves [2]int32 // 32 times the sum of each 16 values, which removes Q6_K's bias
}

// QuantizeTile rounds up to TileRows rows of x. It stores the first block of every row, then the second, and so on,
// which is the order that the kernels read them in.
func QuantizeTile(dst []Block, x gemm.Matrix, rows, cols int) {
	blocks := cols / BlockLen
	dst = dst[:rows*blocks]
	for row := range rows {
		src := x.Row(row, cols)
		if simd.Active != simd.Portable {
			quantizeRow(&dst[row].values[0], rows, &src[0], blocks)
			continue
		}
		for i := range blocks {
			dst[i*rows+row].set((*[BlockLen]float32)(src[i*BlockLen:]))
		}
	}
}

func (b *Block) set(x *[BlockLen]float32) {
	var peakBits uint32 // As integers, magnitudes keep their order and a NaN beats them all, so it is not lost.
	for _, v := range x {
		peakBits = max(peakBits, math.Float32bits(v)&^(1<<31))
	}
	peak := math.Float32frombits(peakBits)
	inverse := 127 / max(peak, 1e-30)
	b.scale, b.halves = peak/127, [2]int32{}
	for i, v := range x {
		b.values[i] = int8(math.RoundToEven(float64(v * inverse)))
		b.halves[i/16] += int32(b.values[i])
	}
	b.sum = b.scale * float32(b.halves[0]+b.halves[1])
	b.halves = [2]int32{32 * b.halves[0], 32 * b.halves[1]}
}
