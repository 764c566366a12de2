package cpu

import (
	"math"
	"testing"

	"github.com/wick/wick/device/internal/cpu/simd"
)

func TestALevelThatDiffersGivesWayToTheNext(t *testing.T) {
	best := simd.Available[len(simd.Available)-1]
	for _, sound := range simd.Available {
		for _, fault := range []float32{0.01, float32(math.NaN())} {
			simd.With(best, func() {
				settle(func() []float32 {
					results := sampleKernels()
					if simd.Active > sound {
						results[len(results)/2] += fault
					}
					return results
				})
				if simd.Active != sound {
					t.Errorf("with an error of %v above %v, the level is %v", fault, sound, simd.Active)
				}
			})
		}
	}
}

func BenchmarkSelfCheck(b *testing.B) {
	for b.Loop() {
		settle(sampleKernels)
	}
}
