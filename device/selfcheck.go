package device

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/wick/wick/device/internal/cuda"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/internal/fault"
	"github.com/wick/wick/internal/quant"
	"github.com/wick/wick/internal/raw"
)

// The checks cover each use of inline PTX, whose meaning a simulation can only take from the manual.
// A wrong kernel is wrong by far more than these tolerances. The CPU rounds the input of a quantised product to
// eight bits, and either device may round that of a fast one, so those checks allow more.
var checks = []struct {
	name      string
	tolerance float64 // relative to the largest result
	run       func(*trial) backend.View
}{
	{"prefill attention", 1e-3, func(t *trial) backend.View { return t.attend(40, 64, false) }},
	{"fast prefill attention", 3e-3, func(t *trial) backend.View { return t.attend(20, 64, true) }},
	{"prefill attention with heads of 128", 1e-3, func(t *trial) backend.View { return t.attend(20, 128, false) }},
	{"fast prefill attention with heads of 256", 3e-3, func(t *trial) backend.View { return t.attend(10, 256, true) }},
	{"decode attention", 1e-3, func(t *trial) backend.View { return t.attend(1, 64, false) }},
	{"bf16 matrix-vector product", 1e-3, func(t *trial) backend.View { return t.linear(1, dtype.BF16) }},
	{"bf16 matrix product", 1e-3, func(t *trial) backend.View { return t.linear(70, dtype.BF16) }},
	{"f16 matrix product", 1e-3, func(t *trial) backend.View { return t.linear(20, dtype.F16) }},
	{"fast bf16 product in thin tiles", 1e-2, func(t *trial) backend.View { return t.product(20, 136, dtype.BF16, true) }},
	{"fast f16 product in short tiles", 1e-2, func(t *trial) backend.View { return t.product(40, 136, dtype.F16, true) }},
	{"fast bf16 product in square tiles", 1e-2, func(t *trial) backend.View { return t.product(70, 136, dtype.BF16, true) }},
	{"fast bf16 product in large tiles", 1e-2, func(t *trial) backend.View { return t.product(70, 392, dtype.BF16, true) }},
	{"q8_0 matrix-vector product", 3e-2, func(t *trial) backend.View { return t.linear(3, dtype.Q8_0) }},
	{"fast q4_k matrix-vector product", 3e-2, func(t *trial) backend.View { return t.product(1, 136, dtype.Q4_K, true) }},
	{"fast q4_k matrix product", 3e-2, func(t *trial) backend.View { return t.product(40, 136, dtype.Q4_K, true) }},
	{"fast q6_k matrix product", 3e-2, func(t *trial) backend.View { return t.product(6, 136, dtype.Q6_K, true) }},
	{"mxfp4 matrix-vector product", 3e-2, func(t *trial) backend.View { return t.linear(1, dtype.MXFP4) }},
	{"iq4_xs matrix product", 3e-2, func(t *trial) backend.View { return t.linear(6, dtype.IQ4_XS) }},
}

// agree runs a few kernels on both back ends, and returns an error if one fails or the results differ.
func agree(gpu *cuda.Backend, host backend.Backend) (err error) {
	defer func() {
		switch v := recover().(type) {
		case nil:
		case *fault.Error:
			err = v
		default:
			panic(v)
		}
	}()
	defer gpu.PlanFor(gpu.PlanFor(2))
	for _, check := range checks {
		got, want := results(gpu, check.run), results(host, check.run)
		var worst, largest float64
		for i := range want {
			worst, largest = max(worst, math.Abs(float64(got[i]-want[i]))), max(largest, math.Abs(float64(want[i])))
		}
		if math.IsNaN(worst) || worst > check.tolerance*largest {
			return fmt.Errorf("its %s differs from the CPU's by %.2g, in results of up to %.2g", check.name, worst, largest)
		}
	}
	return checkSampler(gpu)
}

// checkSampler has the GPU draw from two likely tokens among many, where the answers need no reference.
func checkSampler(gpu *cuda.Backend) error {
	const vocabulary, first, likeliest = 5000, 1234, 4321
	row := make([]float32, vocabulary)
	row[first], row[likeliest] = 20, 21 // a chance of 0.27, and the rest
	draws, want := []backend.Draw{
		{},
		{Temperature: 1, TopP: 1, Point: 0.2},
		{Temperature: 1, TopP: 1, TopK: 40, Point: 0.8},
		{Temperature: 1, TopP: 0.5, Point: 0.2},
	}, []int32{likeliest, first, first, likeliest}
	for i := range draws {
		draws[i].Wanted, draws[i].RepetitionPenalty = true, 1
	}
	logits, choices := backend.RowMajor(dtype.F32, []int{len(draws), vocabulary}), make([]backend.Choice, len(draws))
	logits.Buf, _ = gpu.Import(dtype.F32, logits.Shape, raw.Bytes(slices.Repeat(row, len(draws))), false)
	gpu.Sample(choices, logits, draws)
	for i, choice := range choices {
		if choice.ID != want[i] {
			return fmt.Errorf("its sampler chooses token %d instead of %d", choice.ID, want[i])
		}
	}
	return nil
}

// trial makes the same operands on any back end.
type trial struct {
	backend backend.Backend
	random  *rand.Rand
}

func results(b backend.Backend, run func(*trial) backend.View) []float32 {
	v := run(&trial{b, rand.New(rand.NewPCG(1, 1))})
	values := make([]float32, v.Len())
	b.Download(raw.Bytes(values), v.Buf, 0)
	return values
}

func (t *trial) empty(shape ...int) backend.View {
	v := backend.RowMajor(dtype.F32, shape)
	v.Buf = t.backend.Alloc(4 * v.Len())
	return v
}

func (t *trial) operand(d dtype.DType, shape ...int) backend.View {
	v := t.empty(shape...)
	values := make([]float32, v.Len())
	for i := range values {
		values[i] = float32(t.random.NormFloat64())
	}
	data := make([]byte, d.Bytes(len(values)))
	quant.Quantize(d, data, values)
	v.DType = d
	v.Buf, _ = t.backend.Import(d, shape, data, false)
	return v
}

func (t *trial) linear(rows int, d dtype.DType) backend.View { return t.product(rows, 136, d, false) }

func (t *trial) product(rows, out int, d dtype.DType, fast bool) backend.View {
	const in = 256
	p := backend.Product{Dst: t.empty(rows, out), Weight: t.operand(d, out, in), Fast: fast}
	t.backend.Linear(t.operand(dtype.F32, rows, in), backend.Identity, []backend.Product{p})
	return p.Dst
}

func (t *trial) attend(rows, headDim int, fast bool) backend.View {
	const length, heads = 100, 4
	layout := backend.PageLayout{DType: dtype.F16, Heads: 2, HeadDim: headDim}
	pages := []*backend.Buffer{t.backend.AllocPage(layout), t.backend.AllocPage(layout)}
	spans := []backend.Span{{Rows: length, Len: length, Pages: pages, Addresses: []uint64{pages[0].Addr, pages[1].Addr}}}
	k, v := t.operand(dtype.F32, length, layout.Heads, layout.HeadDim), t.operand(dtype.F32, length, layout.Heads, layout.HeadDim)
	t.backend.StoreKV(k, v, layout, spans)
	spans[0].Rows = rows
	dst, q := t.empty(rows, heads, layout.HeadDim), t.operand(dtype.F32, rows, heads, layout.HeadDim)
	t.backend.Attend(dst, q, layout, spans, backend.Attention{Scale: 0.125, Causal: true, Fast: fast})
	return dst
}
