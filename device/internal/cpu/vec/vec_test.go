package vec

import (
	"log"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/wick/wick/device/internal/cpu/portable"
	"github.com/wick/wick/device/internal/cpu/simd"
	"github.com/wick/wick/internal/backend"
)

var inf, nan = float32(math.Inf(1)), float32(math.NaN())

// awkward returns the special values, then numbers of every magnitude, most of them moderate.
func awkward(seed uint64) []float32 {
	r := rand.New(rand.NewPCG(seed, 0))
	values := []float32{0, 1, 0.5, 1.5, 2, 2.5, 3, 87, 87.5, 88.5, 88.8, 103, 1e-45, 1e-39, math.MaxFloat32, inf, nan}
	for _, x := range values {
		values = append(values, -x)
	}
	values = slices.Repeat(values, 100)
	for range 10000 {
		values = append(values, math.Float32frombits(r.Uint32()), float32(r.NormFloat64()), float32(r.NormFloat64()*4),
			float32(r.NormFloat64()*math.Exp2(r.NormFloat64()*10)), float32(r.IntN(19)-9))
	}
	r.Shuffle(len(values), func(i, j int) { values[i], values[j] = values[j], values[i] })
	return values
}

func normals(n int) []float32 {
	r := rand.New(rand.NewPCG(uint64(n), 1))
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(r.NormFloat64())
	}
	return values
}

// TestMain runs the tests at every level that has vector kernels.
func TestMain(m *testing.M) {
	for _, level := range simd.Available[min(1, len(simd.Available)-1):] {
		if simd.Active = level; sets[level] != nil && m.Run() != 0 {
			log.Fatalf("at the level %v", level)
		}
	}
}

// both returns what f stores in n elements at the active level and in plain Go, and checks that it stores no more.
func both[T comparable](t *testing.T, n int, f func(dst []T)) (got, want []T) {
	t.Helper()
	if simd.Active == simd.Portable {
		t.Skip("there are no vector kernels to compare")
	}
	lanes := active().lanes
	got, want = make([]T, n+lanes), make([]T, n)
	f(got[:n])
	if !slices.Equal(got[n:], make([]T, lanes)) {
		t.Fatalf("wrote past %d elements", n)
	}
	simd.With(simd.Portable, func() { f(want) })
	return got[:n], want
}

// A bound is an error in units of 2⁻²³ of the result, plus an absolute one.
type bound struct{ units, absolute float64 }

func (b bound) allows(got, want float32) bool {
	if got == want || portable.IsNaN(got) && portable.IsNaN(want) {
		return true
	}
	return math.Abs(float64(got)-float64(want)) <= b.units*0x1p-23*min(math.Abs(float64(want)), math.MaxFloat32)+b.absolute
}

func (b bound) check(t *testing.T, what any, got, want []float32, operands ...[]float32) {
	t.Helper()
	for i := range want {
		if !b.allows(got[i], want[i]) {
			var args []float32
			for _, operand := range operands {
				args = append(args, operand[i])
			}
			t.Errorf("%v: element %d of %d, from %v, is %v, not %v", what, i, len(want), args, got[i], want[i])
			return
		}
	}
}

// checkPositions checks that f gives the same bits in place, and in every short piece, as it did in one call.
func checkPositions(t *testing.T, what any, whole, src []float32, f func(dst []float32, at int)) {
	t.Helper()
	pieces := slices.Clone(src)
	for at, n := 0, 0; at < len(pieces); at, n = at+n, (n+1)%70 {
		f(pieces[at:min(at+n, len(pieces))], at)
	}
	bound{}.check(t, what, pieces, whole, src)
}

func TestUnaryMatchesPlainGo(t *testing.T) {
	bounds := map[backend.UnaryOp]bound{ // The others are exact.
		backend.Rsqrt: {1, 0}, backend.Exp: {1, 2e-45}, backend.Log: {2, 0}, backend.Sin: {2, 0}, backend.Cos: {2, 0},
		backend.Tanh: {2, 0}, backend.Erf: {3, 2e-45}, backend.ELU: {2, 0}, backend.Sigmoid: {4, 1e-38},
		backend.UnarySiLU: {4, 1e-36}, backend.UnaryGELU: {4, 5e-8}, backend.UnaryGELUTanh: {4, 5e-8},
		backend.Expm1: {4, 0}, backend.Log1p: {2, 0}, backend.Softplus: {4, 2e-38},
		backend.Asin: {2, 0}, backend.Acos: {2, 0}, backend.Atan: {2, 0},
	}
	src := awkward(1)
	for op := range backend.UnaryOp(backend.UnaryOps) {
		f := backend.Unary{Op: op, Alpha: 0.7, Beta: 2.1}
		got, want := both(t, len(src), func(dst []float32) { Unary(f, dst, src) })
		bounds[op].check(t, f, got, want, src)
		checkPositions(t, f, got, src, func(dst []float32, _ int) { Unary(f, dst, dst) })
	}
}

func TestBinaryMatchesPlainGo(t *testing.T) {
	bounds := map[backend.BinaryOp]bound{backend.Pow: {6, 0}, backend.Atan2: {2, 2e-45}}
	a, b := awkward(2), awkward(3)
	for op := range backend.And {
		got, want := both(t, len(a), func(dst []float32) { Binary(op, dst, a, b) })
		bounds[op].check(t, op, got, want, a, b)
		checkPositions(t, op, got, a, func(dst []float32, at int) { Binary(op, dst, dst, b[at:]) })
	}
	for op := backend.Equal; op < backend.BinaryOps; op++ {
		if got, want := both(t, len(a)-5, func(dst []bool) { Compare(op, dst, a, b) }); !slices.Equal(got, want) {
			t.Errorf("comparison %d differs", op)
		}
	}
}

func TestRowsMatchPlainGo(t *testing.T) {
	for n := 1; n < 5000; n += 1 + n/70*n {
		for _, odd := range []float32{0.5, -inf, inf, nan} {
			src, weight := normals(n), normals(n + 1)[:n]
			src[n*7/9] = odd
			check := func(what string, b bound, f func(dst []float32)) {
				got, want := both(t, n, f)
				b.check(t, what, got, want, src)
			}
			check("Sum", bound{8, 1e-5}, func(dst []float32) { dst[0] = Fold(backend.Sum, src) })
			check("Prod", bound{16, 0}, func(dst []float32) { dst[0] = Fold(backend.Prod, src[:min(n, 70)]) })
			check("Min", bound{}, func(dst []float32) { dst[0] = Fold(backend.Min, src) })
			check("Max", bound{}, func(dst []float32) { dst[0] = Max(src) })
			check("Softmax", bound{5, 0}, func(dst []float32) { Softmax(dst, src, false) })
			check("LogSoftmax", bound{2, 3e-7}, func(dst []float32) { Softmax(dst, src, true) })
			for kind := range backend.LayerNormKeepMean + 1 {
				check("Norm", bound{4, 1e-6}, func(dst []float32) { Norm(kind, dst, src, weight, weight, 1e-5) })
			}
		}
	}
}

func TestCorrelateMatchesPlainGo(t *testing.T) {
	for taps := 1; taps <= 13; taps++ {
		for n := range 70 {
			offsets := rand.New(rand.NewPCG(uint64(n), 2)).Perm(taps)
			got, want := both(t, n, func(dst []float32) { Correlate(dst, normals(n+taps-1), normals(taps), offsets, 0.3) })
			bound{}.check(t, offsets, got, want)
		}
	}
}

func TestSumProductsAndMixMatchPlainGo(t *testing.T) {
	for n := 1; n < 70; n++ {
		rows := slices.Collect(slices.Chunk(normals(12*n), n))
		for taps := 1; taps <= 6; taps++ {
			got, want := both(t, n, func(dst []float32) { SumProducts(dst, rows[:taps], rows[6:]) })
			bound{absolute: 2e-6}.check(t, taps, got, want)
		}
		got, want := both(t, n, func(dst []float32) { Mix(dst, rows[0], rows[1], 0.3, -1.7) })
		bound{}.check(t, "Mix", got, want)
	}
}

func TestCorrelateBandMatchesPlainGo(t *testing.T) {
	x, weights := normals(200), normals(25)
	for n := 16; n < 100; n += 16 {
		var offsets []int
		for k := range weights {
			offsets = append(offsets, 3*k)
			got, want := both(t, n, func(dst []float32) {
				var repeating []float32 // in every four channels, so that the length of a band does not matter
				for i := range len(offsets) * BandLen() {
					repeating = append(repeating, weights[i/BandLen()]*float32(1+i%4)/16)
				}
				copy(dst, x)
				CorrelateBand(dst, x, repeating, offsets)
			})
			bound{absolute: 2e-6}.check(t, k, got, want)
		}
	}
}

func TestRotateHalvesMatchesPlainGo(t *testing.T) {
	for pairs := range 40 {
		x := normals(4 * pairs)
		got, want := both(t, 2*pairs, func(dst []float32) { RotateHalves(dst, x, x[2*pairs:3*pairs], x[3*pairs:]) })
		bound{absolute: 2e-6}.check(t, pairs, got, want)
	}
}

func TestExpSumGivesNoDenormals(t *testing.T) {
	src := []float32{-inf, -1e30, -1000}
	for x := float32(-110); x < -80; x += 0.01 {
		src = append(src, x)
	}
	got, want := both(t, len(src), func(dst []float32) { ExpSum(dst, src, 0) })
	bound{4, 2e-38}.check(t, "ExpSum", got, want, src)
	for i, x := range slices.Concat(got, want) {
		if x != 0 && (x < 0x1p-126 || i < 3) {
			t.Fatalf("exp(%v) is %v", src[i%len(src)], x)
		}
	}
}

func TestHalvesMatchPlainGo(t *testing.T) {
	halves := make([]uint16, 1<<16+3)
	for i := range halves {
		halves[i] = uint16(i)
	}
	for _, format := range []struct {
		name   string
		widen  func(dst []float32, src []uint16)
		narrow func(dst []uint16, src []float32)
	}{{"f16", WidenF16, NarrowF16}, {"bf16", WidenBF16, NarrowBF16}} {
		got, exact := both(t, len(halves), func(dst []float32) { format.widen(dst, halves) })
		bound{}.check(t, format.name, got, exact)

		src := awkward(4)
		for i := range len(exact) - 1 {
			src = append(src, exact[i], exact[i]/2+exact[i+1]/2) // every value, and every tie
		}
		got, want := both(t, len(src), func(dst []float32) {
			narrowed := make([]uint16, len(src))
			format.narrow(narrowed, src)
			format.widen(dst, narrowed)
		})
		bound{}.check(t, format.name, got, want, src)
	}
}

func TestTranspose(t *testing.T) {
	for rows := 1; rows < 20; rows++ {
		for cols := 1; cols < 28; cols++ {
			src, dst := normals(cols*(rows+1)), make([]float32, rows*(cols+2))
			Transpose(dst, src, rows, cols, cols+2, rows+1)
			for at, got := range dst {
				if i, j := at/(cols+2), at%(cols+2); j < cols && got != src[j*(rows+1)+i] || j >= cols && got != 0 {
					t.Fatalf("element [%d][%d] of %d×%d is wrong", i, j, rows, cols)
				}
			}
		}
	}
}

func BenchmarkShortRows(b *testing.B) {
	src, dst := normals(64), make([]float32, 64)
	for name, f := range map[string]func(){
		"ExpSum": func() { ExpSum(dst, src, 3) },
		"Max":    func() { Max(src) },
		"SiLU":   func() { Activate(backend.SiLU, dst, src) },
		"GELU":   func() { Activate(backend.GELU, dst, src) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				f()
			}
		})
	}
}
