package quant

import (
	"bytes"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/wick/wick/internal/dtype"
)

var (
	rounded  = []dtype.DType{dtype.Q8_0, dtype.Q4_0, dtype.Q4_1, dtype.Q5_0, dtype.Q5_1}
	searched = []dtype.DType{dtype.Q4_K, dtype.Q5_K, dtype.Q6_K, dtype.IQ4_NL}
	blocks   = slices.Concat(rounded, searched)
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
	for _, d := range append([]dtype.DType{dtype.F16, dtype.BF16}, rounded...) {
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
			for i, got := range decoded(d, encoded(d, values)) {
				if !(abs(got-values[i]) <= abs(extreme(values))/14+1e-30) {
					t.Errorf("%v, %s: element %d is %g, want about %g", d, name, i, got, values[i])
					break
				}
			}
		}
	}
}

func TestVectorRoundingMatchesPortableGo(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for chunk := range slices.Chunk(decoded(dtype.F32, recorded(t, "weights.f32")), 256) {
		var groups batch
		var on grids
		groups.load(chunk[:128<<random.IntN(2)], 16<<random.IntN(3)-1)
		for g := range 8 {
			on.set(g, float32(random.NormFloat64())/100, random.Float32()/5)
		}
		var got, want residuals
		groups.round(&got, &on)
		if groups.roundPortable(&want, &on); got != want {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
}

func BenchmarkQuantize(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	values := make([]float32, 1<<16)
	for i := range values {
		values[i] = float32(random.NormFloat64())
	}
	for _, d := range blocks {
		b.Run(d.String(), func(b *testing.B) {
			data := encoded(d, values)
			for b.Loop() {
				Quantize(d, data, values)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(values)), "ns/weight")
		})
	}
}
