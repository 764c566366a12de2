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
	"github.com/wick/wick/internal/quant"
	"github.com/wick/wick/internal/round"
)

// everyWay runs compute at every SIMD level and on several numbers of threads. Each result must be within the
// tolerance of want, and the threads must change no bit of it.
func everyWay(t *testing.T, want []float64, tolerance float64, compute func(b *Backend) []float32) {
	t.Helper()
	best := simd.Active
	defer func() { simd.Active = best }()
	for _, simd.Active = range simd.Available {
		got := compute(New(1))
		for i := range want {
			if !(math.Abs(float64(got[i])-want[i]) <= tolerance) {
				t.Fatalf("%v: element %d is %g, want %g", simd.Active, i, got[i], want[i])
			}
		}
		if !slices.Equal(got, compute(New(3))) || !slices.Equal(got, compute(New(64))) {
			t.Fatalf("%v: more threads give another result than one", simd.Active)
		}
	}
}

func normals(r *rand.Rand, n int) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(r.NormFloat64())
	}
	return values
}

func viewOn(buf *backend.Buffer, d dtype.DType, shape ...int) backend.View {
	v := backend.View{Buf: buf, DType: d, Shape: shape, Strides: make([]int, len(shape))}
	for dim, stride := len(shape)-1, 1; dim >= 0; dim-- {
		v.Strides[dim], stride = stride, stride*shape[dim]
	}
	return v
}

// floatView holds the given values, or NaNs if there are none.
func floatView(values []float32, shape ...int) backend.View {
	v := viewOn(nil, dtype.F32, shape...)
	v.Buf = new(Backend).Alloc(4 * v.Len())
	poison(v.Buf)
	copy(floats(v), values)
	return v
}

func poison(buf *backend.Buffer) *backend.Buffer {
	for i := range buf.Host {
		buf.Host[i] = 0xff
	}
	return buf
}

func denseOf(values []float32, rows, cols int) *mat.Dense {
	m := mat.NewDense(rows, cols, nil)
	m.Apply(func(i, j int, _ float64) float64 { return float64(values[i*cols+j]) }, m)
	return m
}

// encode returns weights in type d, with the values that they then have.
func encode(d dtype.DType, values []float32) (data []byte, exact []float32) {
	data, exact = make([]byte, d.Bytes(len(values))), make([]float32, len(values))
	quant.Quantize(d, data, values)
	quant.Dequantize(d, exact, data)
	return data, exact
}

// checkLinear multiplies by all but the first skip rows of a random matrix.
func checkLinear(t *testing.T, r *rand.Rand, d dtype.DType, x []float32, m, n, k, skip int) {
	t.Helper()
	data, exact := encode(d, normals(r, (skip+n)*k))
	bias := normals(r, n)
	var want mat.Dense
	want.Mul(denseOf(x, m, k), denseOf(exact[skip*k:], n, k).T())
	want.Apply(func(_, j int, v float64) float64 { return v + float64(bias[j]) }, &want)
	everyWay(t, want.RawMatrix().Data, 1e-5*math.Sqrt(float64(k)), func(b *Backend) []float32 {
		buf, _ := b.Import(d, []int{skip + n, k}, data, false)
		p := backend.Product{Dst: floatView(nil, m, n), Weight: viewOn(buf, d, n, k), Bias: floatView(bias, n)}
		p.Weight.Offset = skip * k
		b.Linear(floatView(x, m, k), backend.Identity, []backend.Product{p})
		return floats(p.Dst)
	})
}

func TestLinearMatchesGonum(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for _, d := range []dtype.DType{dtype.F32, dtype.F16, dtype.BF16} {
		for _, s := range [][3]int{
			{1, 1, 1}, {1, 70, 64}, {2, 35, 8}, {3, 3, 24}, {7, 130, 40}, {5, 33, 13}, {18, 64, 72}, {19, 97, 700},
			{20, 16, 1300}, {21, 200, 9}, {22, 40, 16}, {23, 5, 33}, {800, 20, 8},
		} {
			t.Run(fmt.Sprint(d, s), func(t *testing.T) { checkLinear(t, r, d, normals(r, s[0]*s[2]), s[0], s[1], s[2], s[0]%3) })
		}
	}
}

var quantizedTypes = []dtype.DType{
	dtype.Q8_0, dtype.Q4_0, dtype.Q4_1, dtype.Q5_0, dtype.Q5_1, dtype.Q4_K, dtype.Q5_K, dtype.Q6_K, dtype.IQ4_NL,
	dtype.Q2_K, dtype.Q3_K, dtype.IQ4_XS, dtype.MXFP4,
}

func TestQuantizedLinearMatchesGonum(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for _, d := range quantizedTypes {
		for _, s := range [][4]int{{1, 1, 256, 0}, {1, 100, 512, 0}, {1, 96, 768, 32}, {3, 37, 256, 5}, {33, 24, 512, 8}, {200, 9, 256, 3}} {
			// Rounding to 8 bits leaves these activations as they are, so the tolerance can be that of floats.
			x := make([]float32, s[0]*s[2])
			for block := range slices.Chunk(x, 32) {
				scale := float32(1+r.IntN(4)) / 256
				for i := range block {
					block[i] = scale * float32(r.IntN(127)-63)
				}
				copy(block[2*r.IntN(16):], []float32{scale * -127, scale * float32(r.IntN(128))})
			}
			t.Run(fmt.Sprint(d, s), func(t *testing.T) { checkLinear(t, r, d, x, s[0], s[1], s[2], s[3]) })
		}
	}
}

// The largest values against the largest activations come closest to overflowing the kernels' 16-bit sums.
func TestQuantizedLinearAtTheExtremes(t *testing.T) {
	for _, d := range quantizedTypes {
		for _, fill := range []byte{0x00, 0x7f, 0x80, 0xff} {
			data, exact := slices.Repeat([]byte{fill}, d.Bytes(256)), make([]float32, 256)
			for block := range slices.Chunk(data, d.Bytes(d.BlockLen())) {
				switch d { // The scales are 2^-10.
				case dtype.MXFP4:
					block[0] = 118
				case dtype.Q2_K:
					copy(block[80:], "\x00\x14\x00\x14")
				case dtype.Q3_K:
					copy(block[108:], "\x00\x14")
				case dtype.Q6_K:
					copy(block[208:], "\x00\x14")
				case dtype.Q4_1, dtype.Q5_1, dtype.Q4_K, dtype.Q5_K:
					copy(block, "\x00\x14\x00\x14")
				default:
					copy(block, "\x00\x14")
				}
			}
			quant.Dequantize(d, exact, data)
			// A pair that sums to 127 with both halves rounded up is the worst case.
			want := mat.Sum(denseOf(exact, 1, 256)) * 64
			everyWay(t, []float64{want, -want}, 1e-6*(1+math.Abs(want)), func(b *Backend) []float32 {
				buf, _ := b.Import(d, []int{1, 256}, data, false)
				x := slices.Concat(slices.Repeat([]float32{63.5}, 256), slices.Repeat([]float32{-63.5}, 256))
				p := backend.Product{Dst: floatView(nil, 2, 1), Weight: viewOn(buf, d, 1, 256)}
				b.Linear(floatView(x, 2, 256), backend.Identity, []backend.Product{p})
				return floats(p.Dst)
			})
		}
	}
}

// One token may have a kernel of its own, and many are taken in strips.
func TestQuantizedLinearIgnoresTheBatch(t *testing.T) {
	const tokens, n, k = 70, 64, 512
	r := rand.New(rand.NewPCG(5, 5))
	x := normals(r, tokens*k)
	for _, d := range quantizedTypes {
		b := New(1)
		data, _ := encode(d, normals(r, n*k))
		buf, _ := b.Import(d, []int{n, k}, data, false)
		lastRow := func(rows int) []float32 {
			p := backend.Product{Dst: floatView(nil, rows, n), Weight: viewOn(buf, d, n, k)}
			b.Linear(floatView(x[(tokens-rows)*k:], rows, k), backend.Identity, []backend.Product{p})
			return floats(p.Dst)[(rows-1)*n:][:n]
		}
		if alone := lastRow(1); !slices.Equal(alone, lastRow(3)) || !slices.Equal(alone, lastRow(tokens)) {
			t.Errorf("%v: a token's result depends on its batch", d)
		}
	}
}

func TestQuantizedLinearKeepsNaN(t *testing.T) {
	b, x := New(1), make([]float32, 64)
	x[40] = float32(math.NaN())
	data, _ := encode(dtype.Q4_0, normals(rand.New(rand.NewPCG(3, 3)), 64))
	buf, _ := b.Import(dtype.Q4_0, []int{1, 64}, data, false)
	p := backend.Product{Dst: floatView([]float32{0}, 1, 1), Weight: viewOn(buf, dtype.Q4_0, 1, 64)}
	b.Linear(floatView(x, 1, 64), backend.Identity, []backend.Product{p})
	if got := floats(p.Dst)[0]; !math.IsNaN(float64(got)) {
		t.Errorf("got %g, want NaN", got)
	}
}

func TestInterleavingLosesNothing(t *testing.T) {
	const rows, cols = 43, 512
	r := rand.New(rand.NewPCG(4, 4))
	for _, d := range quantizedTypes {
		t.Run(d.String(), func(t *testing.T) {
			data, exact := encode(d, normals(r, rows*cols))
			everyWay(t, denseOf(exact, rows, cols).RawMatrix().Data, 0, func(b *Backend) []float32 {
				buf, _ := b.Import(d, []int{rows, cols}, data, false)
				dst := floatView(nil, rows, cols)
				b.Copy(dst, viewOn(buf, d, rows, cols))
				return floats(dst)
			})
		})
	}
}

// storable returns random heads that a page of type d holds without rounding.
func storable(r *rand.Rand, d dtype.DType, heads, headDim int) []float32 {
	values := normals(r, heads*headDim)
	if d != dtype.Q8_0 {
		_, values = encode(d, values)
		return values
	}
	for head := range slices.Chunk(values, headDim) {
		step := max(slices.Max(head), -slices.Min(head)) / 127
		for i, v := range head {
			head[i] = step * float32(math.Round(float64(v/step)))
		}
	}
	return values
}

func TestAttendMatchesTheFormula(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 5))
	for _, c := range []struct {
		heads, group, headDim, past, rows int
		backend.Attention
	}{
		{1, 1, 64, 0, 1, backend.Attention{Causal: true}},
		{2, 3, 64, 1100, 1, backend.Attention{Causal: true}},
		{6, 1, 16, 2700, 2, backend.Attention{Causal: true, Window: 2300}},
		{2, 1, 80, 1023, 3, backend.Attention{Causal: true, Window: 600}},
		{1, 2, 12, 500, 70, backend.Attention{Causal: true}},
		{2, 4, 8, 490, 50, backend.Attention{Causal: true, Window: 5}},
		{1, 7, 32, 0, 130, backend.Attention{Causal: true, Window: 64}},
		{2, 1, 16, 513, 20, backend.Attention{}},
	} {
		for _, d := range []dtype.DType{dtype.F32, dtype.F16, dtype.Q8_0} {
			c.Scale = 0.3
			length, width := c.past+c.rows, c.heads*c.headDim
			k, v := storable(r, d, length*c.heads, c.headDim), storable(r, d, length*c.heads, c.headDim)
			q := normals(r, c.rows*c.group*width)

			want := make([]float64, len(q))
			for i := range c.rows * c.heads * c.group {
				position, head := c.past+i/(c.heads*c.group), i/c.group%c.heads
				out, total := want[i*c.headDim:][:c.headDim], 0.0
				for key := range length {
					if c.Causal && (key > position || c.Window > 0 && position-key >= c.Window) {
						continue
					}
					at, score := key*width+head*c.headDim, 0.0
					for j := range out {
						score += float64(q[i*c.headDim+j]) * float64(k[at+j])
					}
					weight := math.Exp(score * float64(c.Scale))
					total += weight
					for j := range out {
						out[j] += weight * float64(v[at+j])
					}
				}
				for j := range out {
					out[j] /= total
				}
			}

			everyWay(t, want, 2e-5, func(b *Backend) []float32 {
				layout := backend.PageLayout{DType: d, Heads: c.heads, HeadDim: c.headDim}
				var span backend.Span
				for range round.DivUp(length, backend.PageTokens) {
					span.Pages = append(span.Pages, poison(b.Alloc(b.PageSize(layout))))
				}
				for _, span.Rows = range []int{c.past, c.rows} {
					part := func(x []float32) backend.View { return floatView(x[span.Len*width:], span.Rows, c.heads, c.headDim) }
					keys, values := part(k), part(v)
					span.Len += span.Rows
					b.StoreKV(keys, values, layout, []backend.Span{span})
				}
				dst := floatView(nil, c.rows, c.heads*c.group, c.headDim)
				b.Attend(dst, floatView(q, dst.Shape...), layout, []backend.Span{span}, c.Attention)
				return floats(dst)
			})
		}
	}
}

// The operation suite checks convolutions against PyTorch. These sizes are larger, to cross the tasks' borders.
func TestConvolutionsMatchTheirDefinition(t *testing.T) {
	r := rand.New(rand.NewPCG(6, 6))
	for range 24 {
		c := backend.Conv{Stride: 1 + r.IntN(3), Dilation: 1 + r.IntN(2), Groups: 1 + r.IntN(2), PadLeft: r.IntN(9)}
		wide, narrow, taps := []int{1, 8, 130}[r.IntN(3)], []int{1, 5, 70}[r.IntN(3)], 1+r.IntN(8)
		short := []int{1, 3, 400}[r.IntN(3)]
		long := short*c.Stride + r.IntN(9)
		a, z := normals(r, c.Groups*wide*long), normals(r, c.Groups*narrow*short)
		weight := normals(r, c.Groups*narrow*wide*taps)

		// The two convolutions connect the same pairs of elements, in opposite directions.
		forward, backward := make([]float64, len(z)), make([]float64, len(a))
		for i, w := range weight {
			row := i / (wide * taps)
			channel := row/narrow*wide + i/taps%wide
			for at := range short {
				if from := at*c.Stride + i%taps*c.Dilation - c.PadLeft; from >= 0 && from < long {
					forward[row*short+at] += float64(w) * float64(a[channel*long+from])
					backward[channel*long+from] += float64(w) * float64(z[row*short+at])
				}
			}
		}
		weights := floatView(weight, c.Groups*narrow, wide, taps)
		everyWay(t, forward, 3e-4, func(b *Backend) []float32 {
			dst := floatView(nil, 1, c.Groups*narrow, short)
			b.Conv1d(dst, floatView(a, 1, c.Groups*wide, long), weights, backend.View{}, c)
			return floats(dst)
		})
		everyWay(t, backward, 3e-4, func(b *Backend) []float32 {
			dst := floatView(nil, 1, c.Groups*wide, long)
			b.ConvTranspose1d(dst, floatView(z, 1, c.Groups*narrow, short), weights, backend.View{}, c)
			return floats(dst)
		})
	}
}
