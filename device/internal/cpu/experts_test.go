package cpu

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/internal/raw"
)

// A testStack holds a matrix for each expert, whose products stay near 1.
type testStack struct {
	d       dtype.DType
	out, in int
	data    []byte
	exact   []float32
}

func newTestStack(r *rand.Rand, d dtype.DType, experts, out, in int) testStack {
	values := normals(r, experts*out*in)
	for i := range values {
		values[i] /= float32(math.Sqrt(float64(in)))
	}
	data, exact := encode(d, values)
	return testStack{d, out, in, data, exact}
}

func (s testStack) products(b *Backend) []backend.Product {
	rows := len(s.exact) / s.in
	buf, _ := b.Import(s.d, []int{rows, s.in}, s.data, false)
	products := make([]backend.Product, rows/s.out)
	for i := range products {
		products[i].Weight = viewOn(buf, s.d, s.out, s.in)
		products[i].Weight.Offset = i * s.out * s.in
	}
	return products
}

func (s testStack) times(expert int64, x mat.Vector) *mat.VecDense {
	var y mat.VecDense
	y.MulVec(denseOf(s.exact[int(expert)*s.out*s.in:], s.out, s.in), x)
	return &y
}

func swiGLUExperts(b *Backend, gate, up, down testStack) *backend.Experts {
	return &backend.Experts{
		Gate: gate.products(b), Up: up.products(b), Down: down.products(b),
		Gating: backend.Gating{Activation: backend.SiLU, Slope: 1, Limit: float32(math.Inf(1))},
	}
}

func mix(b *Backend, experts *backend.Experts, x, weights []float32, ids []int64, k int, fast bool) []float32 {
	tokens := len(ids) / k
	dst := floatView(nil, tokens, experts.Down[0].Weight.Shape[0])
	b.MixExperts(dst, floatView(x, tokens, len(x)/tokens), floatView(weights, tokens, k),
		viewOn(&backend.Buffer{Host: raw.Bytes(ids)}, dtype.I64, tokens, k), experts, fast)
	return floats(dst)
}

// skewedIDs favours the first experts, so that groups differ in height, and never names the last.
func skewedIDs(r *rand.Rand, n, experts int) []int64 {
	ids := make([]int64, n)
	for i := range ids {
		ids[i] = int64(r.IntN(1 + r.IntN(experts-1)))
	}
	return ids
}

func TestMixExpertsMatchesGonum(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 7))
	const experts, k = 6, 2
	for _, c := range []struct {
		gate, up, down         dtype.DType
		tokens, in, width, out int
		fast                   bool
		tolerance              float64 // where it is wide, for activations in 8 or 16 bits
	}{
		{dtype.F32, dtype.F32, dtype.F32, 1, 13, 37, 5, false, 1e-5},
		{dtype.BF16, dtype.BF16, dtype.F16, 3, 40, 72, 40, false, 1e-5},
		{dtype.F16, dtype.F32, dtype.BF16, 60, 24, 70, 33, false, 1e-5},
		{dtype.F32, dtype.F32, dtype.F32, 1000, 8, 8, 8, false, 1e-5},
		{dtype.BF16, dtype.BF16, dtype.BF16, 60, 32, 80, 32, true, 0.1},
		{dtype.Q4_K, dtype.Q6_K, dtype.Q8_0, 2, 256, 96, 35, false, 0.1},
		{dtype.Q8_0, dtype.F32, dtype.Q4_0, 60, 64, 96, 70, false, 0.1},
		{dtype.BF16, dtype.Q5_0, dtype.F16, 9, 32, 21, 8, false, 0.1},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			gate, up := newTestStack(r, c.gate, experts, c.width, c.in), newTestStack(r, c.up, experts, c.width, c.in)
			down := newTestStack(r, c.down, experts, c.out, c.width)
			x, weights, ids := normals(r, c.tokens*c.in), make([]float32, c.tokens*k), skewedIDs(r, c.tokens*k, experts)
			want := make([]float64, c.tokens*c.out)
			for choice, id := range ids {
				weights[choice] = r.Float32()
				row := denseOf(x[choice/k*c.in:], 1, c.in).RowView(0)
				hidden := up.times(id, row)
				for i, g := range gate.times(id, row).RawVector().Data {
					hidden.SetVec(i, hidden.AtVec(i)*g/(1+math.Exp(-g)))
				}
				sum := mat.NewVecDense(c.out, want[choice/k*c.out:][:c.out])
				sum.AddScaledVec(sum, float64(weights[choice]), down.times(id, hidden))
			}
			everyWay(t, want, c.tolerance, func(b *Backend) []float32 {
				return mix(b, swiGLUExperts(b, gate, up, down), x, weights, ids, k, c.fast)
			})
		})
	}
}

func TestQuantizedExpertsIgnoreTheBatch(t *testing.T) {
	r, b := rand.New(rand.NewPCG(8, 8)), New(3)
	const count, k, tokens, hidden, width = 5, 3, 70, 256, 96
	experts := swiGLUExperts(b, newTestStack(r, dtype.Q4_K, count, width, hidden),
		newTestStack(r, dtype.Q4_K, count, width, hidden), newTestStack(r, dtype.Q8_0, count, hidden, width))
	x, weights, ids := normals(r, tokens*hidden), normals(r, tokens*k), skewedIDs(r, tokens*k, count)
	together := mix(b, experts, x, weights, ids, k, false)
	for i := range tokens {
		alone := mix(b, experts, x[i*hidden:][:hidden], weights[i*k:][:k], ids[i*k:][:k], k, false)
		if !slices.Equal(alone, together[i*hidden:][:hidden]) {
			t.Fatalf("token %d has another result alone", i)
		}
	}
}

func TestExpertsGiveEveryThreadATask(t *testing.T) {
	r := rand.New(rand.NewPCG(9, 9))
	const threads, count, k, width = 64, 32, 8, 512
	for _, tokens := range []int{1, 4, 256} {
		m := mixture{Experts: &backend.Experts{Gate: make([]backend.Product, count)}}
		var ids []int64
		for range tokens {
			for _, id := range r.Perm(count)[:k] {
				ids = append(ids, int64(id))
			}
		}
		m.sortChoices(ids)
		if m.cut(width, dtype.Q4_K.Bytes(2*1024), threads); len(m.blocks) < threads {
			t.Errorf("%d tokens make only %d tasks", tokens, len(m.blocks))
		}
	}
}

// The shapes are those of granite-3.1-1b-a400m. Several layers keep the weights out of the caches.
func BenchmarkMixExperts(b *testing.B) {
	r, cpu := rand.New(rand.NewPCG(1, 1)), New(0)
	const layers, count, k, hidden, width = 8, 32, 8, 1024, 512
	wide, narrow := newTestStack(r, dtype.Q4_K, count, width, hidden), newTestStack(r, dtype.Q4_K, count, hidden, width)
	var experts []*backend.Experts
	for range layers {
		experts = append(experts, swiGLUExperts(cpu, wide, wide, narrow))
	}
	for _, tokens := range []int{1, 256} {
		b.Run(fmt.Sprint(tokens), func(b *testing.B) {
			x, weights, ids := normals(r, tokens*hidden), normals(r, tokens*k), make([]int64, tokens*k)
			for i := 0; b.Loop(); i++ {
				for chosen := range slices.Chunk(ids, k) {
					first := r.IntN(count)
					for j := range chosen {
						chosen[j] = int64(first+3*j) % count
					}
				}
				mix(cpu, experts[i%layers], x, weights, ids, k, false)
			}
			b.ReportMetric(float64(6*b.N*tokens*k*hidden*width)/1e9/b.Elapsed().Seconds(), "GOP/s")
		})
	}
}
