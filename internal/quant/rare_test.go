package quant

import (
	"math"
	"os"
	"strings"
	"testing"

	"github.com/wick/wick/internal/raw"
)

// The files hold random blocks, and what llama.cpp decodes them to.
func TestRareTypesKeepTheirValues(t *testing.T) {
	const iq2, roundedMinimum = 0.013, 15.0 / 2048
	for _, c := range []struct {
		Rare
		tolerance float64 // relative, for each element
	}{
		{IQ1S, 0}, {IQ1M, 0}, {IQ2XXS, iq2}, {IQ2XS, iq2}, {IQ2S, iq2}, {IQ3XXS, 0}, {IQ3S, roundedMinimum},
		{TQ10, 0}, {TQ20, 0}, {Q10, 0}, {Q20, 0}, {NVFP4, 0}, {F8E4M3, 0},
	} {
		t.Run(c.Name, func(t *testing.T) {
			name := "testdata/" + strings.ToLower(c.Name) + ".random"
			blocks, err := os.ReadFile(name)
			decoded, _ := os.ReadFile(name + ".f32")
			want := raw.As[float32](decoded)
			if err != nil || len(want) != len(blocks)/c.BlockSize*c.BlockLen {
				t.Fatalf("read %d values of %d bytes: %v", len(want), len(blocks), err)
			}
			rewritten, got := make([]byte, c.Becomes.Bytes(len(want))), make([]float32, len(want))
			c.Rewrite(rewritten, blocks)
			Dequantize(c.Becomes, got, rewritten)
			for i := range want {
				if near := math.Abs(float64(got[i]-want[i])) <= c.tolerance*math.Abs(float64(want[i])); !near {
					t.Fatalf("element %d is %v, want %v", i, got[i], want[i])
				}
			}
		})
	}
}

func BenchmarkRewrite(b *testing.B) {
	for _, r := range []Rare{IQ1S, IQ2XS, IQ3XXS, IQ3S, TQ10} {
		b.Run(r.Name, func(b *testing.B) {
			blocks, dst := make([]byte, 128*r.BlockSize), make([]byte, r.Becomes.Bytes(128*r.BlockLen))
			b.SetBytes(int64(len(blocks)))
			for b.Loop() {
				r.Rewrite(dst, blocks)
			}
		})
	}
}
