package cpu

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/wick/wick/device/internal/cpu/simd"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/dtype"
)

// With operands that BF16 holds, only the weights are rounded, each by at most 2^-8 of itself.
func TestAttentionInBF16MatchesTheFormula(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 4))
	for _, c := range [][2]int{{131, 64}, {533, 18}, {512, 16}, {1030, 8}} {
		length, headDim := c[0], c[1]
		var qkv [3][]float32
		for i := range qkv {
			_, qkv[i] = encode(dtype.BF16, normals(r, length*headDim))
		}
		var weights, want, bounds, magnitudes mat.Dense
		weights.Mul(denseOf(qkv[0], length, headDim), denseOf(qkv[1], length, headDim).T())
		weights.Apply(func(_, _ int, score float64) float64 { return math.Exp(score / 4) }, &weights)
		want.Mul(&weights, denseOf(qkv[2], length, headDim))
		magnitudes.Apply(func(_, _ int, v float64) float64 { return math.Abs(v) / 256 }, denseOf(qkv[2], length, headDim))
		bounds.Mul(&weights, &magnitudes)

		compute := func(threads int, o backend.Attention) []float32 {
			view := func(x []float32) backend.View { return floatView(x, length, 1, headDim) }
			dst := view(nil)
			New(threads).AttendUnpaged(dst, view(qkv[0]), view(qkv[1]), view(qkv[2]), []int{length}, o)
			return floats(dst)[:length*headDim]
		}
		options := backend.Attention{Scale: 0.25, BF16: true}
		got := compute(1, options)
		for row := range length {
			total := mat.Sum(weights.RowView(row))
			for j, v := range got[row*headDim:][:headDim] {
				if !(math.Abs(float64(v)*total-want.At(row, j)) <= bounds.At(row, j)) {
					t.Fatalf("%v: element %d of query %d is %g, want %g", c, j, row, v, want.At(row, j)/total)
				}
			}
		}
		if !slices.Equal(got, compute(3, options)) {
			t.Errorf("%v: more threads give another result than one", c)
		}
		if rounds := !slices.Equal(got, compute(1, backend.Attention{Scale: 0.25})); rounds != (simd.Active == simd.BF16) {
			t.Errorf("%v: at the level %v, rounding is %v", c, simd.Active, rounds)
		}
	}
}

// A fast product is the exact one, of the input rounded to BF16 where that pays and of the input itself elsewhere.
func TestFastLinearMatchesGonum(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	types := []dtype.DType{dtype.BF16, dtype.F16, dtype.F32, dtype.BF16}
	for _, c := range []struct {
		m, n, k int
		pays    bool
	}{
		{2, 35, 32, false}, {5, 33, 24, false}, {20, 9, 33, false},
		{3, 70, 16, true}, {18, 67, 112, true}, {19, 97, 1328, true}, {23, 300, 48, true}, {800, 20, 32, true},
	} {
		x, w, bias := normals(r, c.m*c.k), normals(r, c.n*c.k), normals(r, c.n)
		_, rounded := encode(dtype.BF16, x)
		compute := func(b *Backend) (results [][]float32) {
			var products []backend.Product
			for i, d := range types {
				data, _ := encode(d, w)
				buf, _ := b.Import(d, []int{c.n, c.k}, data, false)
				dst, weight := floatView(nil, c.m, c.n), viewOn(buf, d, c.n, c.k)
				p := backend.Product{Dst: dst, Weight: weight, Bias: floatView(bias, c.n), Fast: i < 3}
				products = append(products, p)
				results = append(results, floats(dst))
			}
			b.Linear(floatView(x, c.m, c.k), backend.Identity, products)
			return results
		}
		check := func(t *testing.T) {
			got := compute(New(1))
			for i, d := range types {
				input := x
				if i == 0 && c.pays && simd.Active == simd.BF16 {
					input = rounded
				}
				_, weights := encode(d, w)
				var want mat.Dense
				want.Mul(denseOf(input, c.m, c.k), denseOf(weights, c.n, c.k).T())
				for j, sum := range want.RawMatrix().Data {
					if sum += float64(bias[j%c.n]); !(math.Abs(float64(got[i][j])-sum) <= 1e-5*math.Sqrt(float64(c.k))) {
						t.Fatalf("product %d, element %d is %g, want %g", i, j, got[i][j], sum)
					}
				}
			}
			for _, threads := range []int{3, 64} {
				if !slices.EqualFunc(got, compute(New(threads)), slices.Equal) {
					t.Errorf("%d threads give another result than one", threads)
				}
			}
		}
		for _, level := range simd.Available {
			simd.With(level, func() { t.Run(fmt.Sprint(level, c), check) })
		}
	}
}
