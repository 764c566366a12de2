package cpu

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/internal/round"
)

// BenchmarkLinear cycles through more weights than any cache holds, as a model does.
func BenchmarkLinear(b *testing.B) {
	r := rand.New(rand.NewPCG(1, 1))
	for _, d := range append([]dtype.DType{dtype.F32, dtype.BF16}, quantizedTypes...) {
		for _, shape := range [][2]int{{1536, 576}, {8192, 2048}} {
			n, k := shape[0], shape[1]
			if k%d.BlockLen() != 0 {
				continue
			}
			b.Run(fmt.Sprintf("%v/%dx%d", d, n, k), func(b *testing.B) {
				cpu := New(0)
				row, _ := encode(d, normals(r, k))
				data := slices.Repeat(row, n)
				weights := make([]backend.View, round.DivUp(200<<20, len(data)))
				for i := range weights {
					buf, _ := cpu.Import(d, shape[:], data, false)
					weights[i] = viewOn(buf, d, n, k)
				}
				measure := func(name string, m int, fast bool) {
					b.Run(name, func(b *testing.B) {
						x, dst := floatView(normals(r, m*k), m, k), floatView(nil, m, n)
						for i := 0; b.Loop(); i++ {
							p := backend.Product{Dst: dst, Weight: weights[i%len(weights)], Fast: fast}
							cpu.Linear(x, backend.Identity, []backend.Product{p})
						}
						perNanosecond := float64(b.N) / float64(b.Elapsed())
						b.ReportMetric(float64(len(data))*perNanosecond, "GB/s")
						b.ReportMetric(float64(2*m*n*k)*perNanosecond, "GFLOP/s")
					})
				}
				for _, m := range []int{1, pairRows, 8, 18, 24, 256} {
					measure(fmt.Sprint("m", m), m, false)
					if d == dtype.BF16 {
						measure(fmt.Sprint("m", m, "fast"), m, true)
					}
				}
			})
		}
	}
}

// BenchmarkImport repacks a matrix into fresh memory, as loading a model does.
func BenchmarkImport(b *testing.B) {
	const n, k = 8192, 2048
	r, cpu := rand.New(rand.NewPCG(1, 1)), New(0)
	for _, d := range quantizedTypes {
		b.Run(d.String(), func(b *testing.B) {
			row, _ := encode(d, normals(r, k))
			data := slices.Repeat(row, n)
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				cpu.Import(d, []int{n, k}, data, false)
			}
		})
	}
}
