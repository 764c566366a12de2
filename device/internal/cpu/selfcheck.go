package cpu

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/wick/wick/device/internal/cpu/pool"
	"github.com/wick/wick/device/internal/cpu/simd"
	"github.com/wick/wick/device/internal/cpu/vec"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/internal/quant"
)

// checkKernels runs before the first back end computes. It guards against processors and emulators that no test has
// seen, and takes about a millisecond.
var checkKernels = sync.OnceFunc(func() { settle(sampleKernels) })

// settle lowers the active level until its sample agrees with plain Go's.
func settle(sample func() []float32) {
	const tolerance = 1e-3 // The sample's values are of the order of one. A wrong kernel is wrong by far more.
	near := func(got, want float32) bool { return math.Abs(float64(got-want)) <= tolerance }
	var want []float32
	simd.With(simd.Portable, func() { want = sample() })
	for simd.Active != simd.Portable && !slices.EqualFunc(sample(), want, near) {
		simd.Active = simd.Available[slices.Index(simd.Available, simd.Active)-1]
	}
}

// sampleKernels runs a kernel of each kind on fixed operands, and joins the results.
func sampleKernels() (results []float32) {
	const rows, cols, depth = dotRows + 1, 64, 32
	b, random := &Backend{pool: pool.New(1)}, rand.New(rand.NewPCG(1, 1))
	values := make([]float32, cols*depth)
	for i := range values {
		values[i] = random.Float32() - 0.5
	}
	operand := func(d dtype.DType, shape ...int) backend.View {
		v := backend.RowMajor(d, shape)
		data := make([]byte, d.Bytes(v.Len()))
		quant.Quantize(d, data, values[:v.Len()])
		v.Buf, _ = b.Import(d, shape, data, false)
		return v
	}
	for _, d := range []dtype.DType{dtype.F16, dtype.BF16, dtype.Q8_0, dtype.Q5_1} {
		weight := operand(d, cols, depth)
		for _, m := range []int{1, rows} {
			p := backend.Product{Dst: operand(dtype.F32, m, cols), Weight: weight}
			b.Linear(operand(dtype.F32, m, depth), backend.SiLU, []backend.Product{p})
			results = append(results, floats(p.Dst)...)
		}
	}
	// Plain Go does not round its input, so this one is made of numbers that rounding leaves alone.
	weight := operand(dtype.BF16, cols, depth)
	quant.Dequantize(dtype.BF16, values, bytesOf(weight))
	for _, m := range []int{pairRows, rows} {
		p := backend.Product{Dst: operand(dtype.F32, m, cols), Weight: weight, Fast: true}
		b.Linear(operand(dtype.F32, m, depth), backend.Identity, []backend.Product{p})
		results = append(results, floats(p.Dst)...)
	}
	normed, weights := make([]float32, rows), make([]float32, rows)
	vec.Norm(backend.LayerNorm, normed, values, nil, nil, 1e-5)
	vec.Softmax(weights, normed, false)
	b.buffers.Drain()
	return slices.Concat(results, normed, weights)
}
