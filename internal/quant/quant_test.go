package quant

import (
	"bytes"
	"cmp"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/wick/wick/internal/dtype"
)

var (
	halves   = []dtype.DType{dtype.F16, dtype.BF16}
	rounded  = []dtype.DType{dtype.Q8_0, dtype.Q4_0, dtype.Q4_1, dtype.Q5_0, dtype.Q5_1}
	searched = []dtype.DType{
		dtype.Q2_K, dtype.Q3_K, dtype.Q4_K, dtype.Q5_K, dtype.Q6_K, dtype.IQ4_NL, dtype.IQ4_XS, dtype.MXFP4,
	}
	blocks = slices.Concat(rounded, searched)
)

// recorded reads a file that tests/reference/quant.py wrote.
func recorded(t testing.TB, name string) []byte {
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func decoded(d dtype.DType, data []byte) []float32 {
	values := make([]float32, len(data)/d.Bytes(d.BlockLen())*d.BlockLen())
	Dequantize(d, values, data)
	return values
}

func encoded(d dtype.DType, values []float32) []byte {
	data := bytes.Repeat([]byte{0xff}, d.Bytes(len(values))) // the destination need not be clear
	Quantize(d, data, values)
	return data
}

func TestDequantizeIsBitExactAgainstThePythonPackage(t *testing.T) {
	for _, d := range blocks {
		got := encoded(dtype.F32, decoded(d, recorded(t, d.String()+".random")))
		if !bytes.Equal(got, recorded(t, d.String()+".random.f32")) {
			t.Errorf("%v differs", d)
		}
	}
}

func TestRoundedTypesMatchLlamaCpp(t *testing.T) {
	weights := decoded(dtype.F32, recorded(t, "weights.f32"))
	for _, d := range slices.Concat(halves, rounded) {
		if !bytes.Equal(encoded(d, weights), recorded(t, "weights."+d.String())) {
			t.Errorf("%v differs", d)
		}
	}
}

func squaredError(got, want []float32) (sum float64) {
	for i := range want {
		sum += math.Pow(float64(got[i]-want[i]), 2)
	}
	return sum
}

func TestSearchedTypesLoseNoMoreThanLlamaCpp(t *testing.T) {
	weights := decoded(dtype.F32, recorded(t, "weights.f32"))
	for _, d := range searched {
		ours := squaredError(decoded(d, encoded(d, weights)), weights)
		theirs := squaredError(decoded(d, recorded(t, "weights."+d.String())), weights)
		t.Logf("%v: %.3f of llama.cpp's squared error", d, ours/theirs)
		if !(ours <= theirs) {
			t.Errorf("%v: squared error %g, llama.cpp's %g", d, ours, theirs)
		}
	}
}

func TestDegenerateBlocks(t *testing.T) {
	// The largest element is at least so many times the largest error.
	coarse := map[dtype.DType]float32{dtype.Q2_K: 6, dtype.Q3_K: 7, dtype.IQ4_XS: 11, dtype.MXFP4: 5}
	cases := map[string]func(i int) float32{
		"zeros":     func(int) float32 { return 0 },
		"constant":  func(int) float32 { return 3 },
		"negative":  func(int) float32 { return -3 },
		"positive":  func(i int) float32 { return 5 + float32(i%7)/8 },
		"one spike": func(i int) float32 { return float32(max(0, 1-i)) },
		"tiny":      func(i int) float32 { return 1e-42 * float32(i%5) },
	}
	for name, element := range cases {
		values := make([]float32, 256)
		for i := range values {
			values[i] = element(i)
		}
		for _, d := range blocks {
			steps := cmp.Or(coarse[d], 14)
			for i, got := range decoded(d, encoded(d, values)) {
				if !(abs(got-values[i]) <= abs(extreme(values))/steps+1e-30) {
					t.Errorf("%v, %s: element %d is %g, want about %g", d, name, i, got, values[i])
					break
				}
			}
		}
	}
}

func TestMXFP4KeepsItsOwnValues(t *testing.T) {
	data := recorded(t, "mxfp4.random")
	for block := range slices.Chunk(data, 17) {
		block[0] = max(block[0], 8) // Smaller scales give subnormal numbers.
	}
	values := decoded(dtype.MXFP4, data)
	if !slices.Equal(decoded(dtype.MXFP4, encoded(dtype.MXFP4, values)), values) {
		t.Error("the values changed")
	}
}

func TestShiftedTypesKeepTheFirstZeroAsLlamaCppDoes(t *testing.T) {
	for _, first := range []uint32{0, signBit} {
		values := slices.Repeat([]float32{1, math.Float32frombits(first), math.Float32frombits(first ^ signBit), 2}, 8)
		for _, d := range []dtype.DType{dtype.Q4_1, dtype.Q5_1} {
			if got := math.Float32bits(half(encoded(d, values)[2:])); got != first {
				t.Errorf("%v: the minimum has bits %#x, want %#x", d, got, first)
			}
		}
	}
}

func TestRoundedTypesDoNotHideANaN(t *testing.T) {
	for _, d := range rounded {
		for i := range 32 {
			values := slices.Repeat([]float32{1, -2}, 16)
			values[i] = math.Float32frombits(0x7fc00000 | uint32(i)<<31)
			if got := decoded(d, encoded(d, values))[i]; !math.IsNaN(float64(got)) {
				t.Errorf("%v: a NaN at %d became %g", d, i, got)
			}
		}
	}
}

func normal(n int) []float32 {
	random, values := rand.New(rand.NewPCG(1, 2)), make([]float32, n)
	for i := range values {
		values[i] = float32(random.NormFloat64())
	}
	return values
}

// The benchmarks count two bytes for a weight, as in a bf16 checkpoint.

func BenchmarkQuantize(b *testing.B) {
	values := normal(1 << 16)
	for _, d := range slices.Concat(halves, blocks) {
		b.Run(d.String(), func(b *testing.B) {
			data := encoded(d, values)
			b.SetBytes(int64(2 * len(values)))
			for b.Loop() {
				Quantize(d, data, values)
			}
		})
	}
}

func BenchmarkDequantize(b *testing.B) {
	values := normal(1 << 16)
	for _, d := range halves {
		b.Run(d.String(), func(b *testing.B) {
			data := encoded(d, values)
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				Dequantize(d, values, data)
			}
		})
	}
}
