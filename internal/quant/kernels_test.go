package quant

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/internal/raw"
)

// requireTwins compares Quantize with plain Go. Neither may write past the end.
func requireTwins(t *testing.T, d dtype.DType, values []float32) {
	t.Helper()
	got := bytes.Repeat([]byte{0xa5}, d.Bytes(len(values))+32)
	want := slices.Clone(got)
	Quantize(d, got, values)
	encodePortable(d, want, values)
	for i := range got {
		if got[i] != want[i] {
			t.Fatalf("%v of %d elements: byte %d is %#x, want %#x", d, len(values), i, got[i], want[i])
		}
	}
}

func TestBlockKernelsMatchPortableGo(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	cases := map[string]func(x float64) float64{
		"normal":       func(x float64) float64 { return x },
		"outliers":     func(x float64) float64 { return x * x * x * x * x / 100 },
		"ties":         func(x float64) float64 { return math.Round(2 * x) },
		"halfway":      func(x float64) float64 { return min(max(math.Round(200*x)/2, -127), 127) },
		"positive":     func(x float64) float64 { return 5 + x },
		"negative":     func(x float64) float64 { return -5 + x },
		"constant":     func(float64) float64 { return 3 },
		"signed zeros": func(x float64) float64 { return x * 0 },
		"rectified":    func(x float64) float64 { return x * math.Floor(min(max(x, 0), 1)) },
		"sparse":       func(x float64) float64 { return x * math.Floor(math.Abs(x)/2.5) },
	}
	for name, shape := range cases {
		t.Run(name, func(t *testing.T) {
			var values []float32
			for _, scale := range []float64{1e-42, 1e-37, 1e-20, 1e-7, 1e-4, 0.02, 1, 300} {
				for range 8 * 256 {
					values = append(values, float32(scale*shape(random.NormFloat64())))
				}
			}
			for _, d := range slices.Concat(rounded, []dtype.DType{dtype.Q4_K, dtype.Q5_K, dtype.Q6_K}) {
				requireTwins(t, d, values)
			}
		})
	}
}

func TestFloatKernelsMatchPortableGo(t *testing.T) {
	var every []uint16
	var values []float32 // at, and on either side of, the ties of both types
	for high := range uint32(1 << 16) {
		every = append(every, uint16(high))
		for _, low := range []uint32{0, 1, 0xfff, 0x1000, 0x1001, 0x3000, 0x7fff, 0x8000, 0x8001} {
			values = append(values, math.Float32frombits(high<<16|low))
		}
	}
	for _, d := range halves {
		for _, skip := range []int{0, 1, 31, len(every) - 5} { // which leaves a tail, and an unaligned start
			requireTwins(t, d, values[9*skip:])
			got, want := make([]float32, len(every)-skip), make([]float32, len(every)-skip)
			Dequantize(d, got, raw.Bytes(every[skip:]))
			decodePortable(d, want, raw.Bytes(every[skip:]))
			if !bytes.Equal(raw.Bytes(got), raw.Bytes(want)) {
				t.Errorf("%v widens differently from element %d on", d, skip)
			}
		}
	}
}
