package qgemm

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/wick/wick/device/internal/cpu/gemm"
	"github.com/wick/wick/device/internal/cpu/simd"
)

func TestQuantizeTileMatchesPlainGo(t *testing.T) {
	const rows, blocks = 5, 40
	r := rand.New(rand.NewPCG(1, 1))
	x := gemm.Matrix{Data: make([]float32, rows*blocks*BlockLen), Stride: blocks * BlockLen}
	for i := BlockLen; i < len(x.Data); i++ { // The first block is zeros, and the others have every magnitude.
		x.Data[i] = float32(math.Ldexp(r.NormFloat64(), i/BlockLen-130))
	}
	for _, level := range simd.Available {
		var k *Kernels
		simd.With(level, func() { k = Active() })
		got := make([]Block, rows*blocks)
		k.QuantizeTile(got, x, rows, x.Stride)
		for i := range got {
			var want Block
			want.set((*[BlockLen]float32)(x.From(i%rows, i/rows*BlockLen).Data), k.start)
			if got[i] != want {
				t.Fatalf("%v: block %d is %v, want %v", level, i, got[i], want)
			}
		}
	}
}
