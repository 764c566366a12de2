package cuda_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/internal/testing/cudasim"
	"github.com/wick/wick/tensor"
)

type attentionCase struct {
	cache               tensor.DType
	heads, kvHeads, dim int
	options             tensor.KVAttentionOptions
	spans               [][2]int // queries, and keys
}

func TestSimulatedAttention(t *testing.T) {
	m := newMaker(cudasim.Open(t))
	causal, capped := tensor.KVAttentionOptions{Causal: true}, tensor.KVAttentionOptions{Causal: true, SoftCap: 2}
	for _, c := range []attentionCase{
		{tensor.F16, 2, 1, 64, capped, [][2]int{{18, 70}}},
		{tensor.F32, 2, 1, 64, capped, [][2]int{{18, 70}}},
		{tensor.F16, 2, 1, 128, capped, [][2]int{{18, 70}}},
		{tensor.F32, 2, 1, 128, capped, [][2]int{{18, 70}}},
		{tensor.Q8_0, 2, 1, 128, capped, [][2]int{{18, 70}, {1, 70}}},
		{tensor.F16, 4, 2, 64, causal, [][2]int{{70, 70}, {1, 1}, {3, 131}, {17, 200}}},
		{tensor.F32, 2, 2, 128, causal, [][2]int{{33, 97}, {1, 64}}},
		{tensor.F16, 7, 1, 80, causal, [][2]int{{1, 700}}},         // sliced keys, and two groups of heads
		{tensor.F32, 2, 1, 8, causal, [][2]int{{1, 1100}, {1, 2}}}, // slices without a key
		{tensor.F32, 3, 3, 13, causal, [][2]int{{9, 9}, {2, 65}}},  // padded heads
		{tensor.F16, 2, 1, 256, causal, [][2]int{{6, 140}}},        // two slices of the values
		{tensor.F16, 1, 1, 140, causal, [][2]int{{18, 40}}},
		{tensor.F16, 1, 1, 72, causal, [][2]int{{18, 40}}},
		{tensor.F32, 1, 1, 256, causal, [][2]int{{6, 9}}}, // too wide for the flash kernels
		{tensor.F32, 1, 1, 512, causal, [][2]int{{1, 5}}},
		{tensor.F32, 2, 2, 24, tensor.KVAttentionOptions{Scale: 0.3}, [][2]int{{66, 7}, {2, 150}}},
		{tensor.F16, 2, 1, 32, tensor.KVAttentionOptions{Causal: true, Window: 5}, [][2]int{{100, 230}, {1, 4}, {1, 5}, {1, 6}, {2, 193}}},
		{tensor.F32, 2, 1, 16, tensor.KVAttentionOptions{Causal: true, Window: 300}, [][2]int{{1, 601}}},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			rows := 0
			for _, s := range c.spans {
				rows += s[0]
			}
			q := m.normal(tensor.F32, rows, c.heads, c.dim)
			var spans []tensor.KVSpan
			var want []float64
			for _, s := range c.spans {
				k, v := m.cached(c.cache, s[1], c.kvHeads, c.dim), m.cached(c.cache, s[1], c.kvHeads, c.dim)
				kv := tensor.NewKV(c.cache)
				tensor.StoreKV(k.To(tensor.F32), v.To(tensor.F32), tensor.KVSpan{Rows: s[1], KV: kv})
				if c.options.Window > 0 {
					kv.Forget(s[1] - s[0] + 1 - c.options.Window)
				}
				spans = append(spans, tensor.KVSpan{Rows: s[0], KV: kv})
				for position := s[1] - s[0]; position < s[1]; position++ {
					for head := range c.heads {
						want = append(want, c.reference(q.values[len(want):][:c.dim], k.values, v.values, head, position)...)
					}
				}
			}
			checkClose(t, tensor.KVAttention(q.Tensor, c.options, spans...), want, floatTolerance)
			if c.cache == tensor.F16 {
				got := atFast(q, func(q *tensor.Tensor) *tensor.Tensor { return tensor.KVAttention(q, c.options, spans...) })
				checkClose(t, got, want, 0x1p-10) // for queries and weights of 11 bits
			}
		})
	}
}

// cached returns keys or values that a cache of the given type does not have to round.
func (m maker) cached(d tensor.DType, positions, heads, dim int) operand {
	if d != tensor.Q8_0 {
		return m.normal(d, positions, heads, dim)
	}
	values := make([]float32, positions*heads*dim)
	for head := range slices.Chunk(values, dim) {
		step := float32(1+m.random.IntN(4)) / 256
		for i := range head {
			head[i] = step * float32(m.random.IntN(255)-127)
		}
		head[m.random.IntN(dim)] = 127 * step
	}
	return operand{tensor.FromSlice(m.dev, values, positions, heads, dim), values}
}

// reference attends one query head to all of a sequence's keys and values.
func (c attentionCase) reference(q, k, v []float32, head, position int) []float64 {
	begin, end, scale := 0, len(k)/c.kvHeads/c.dim, c.options.Scale
	if c.options.Causal {
		end = position + 1
	}
	if c.options.Window > 0 {
		begin = max(0, end-c.options.Window)
	}
	if scale == 0 {
		scale = 1 / math.Sqrt(float64(c.dim))
	}
	out, total := make([]float64, c.dim), 0.0
	for key := begin; key < end; key++ {
		at := (key*c.kvHeads + head/(c.heads/c.kvHeads)) * c.dim
		score := scale * dot(q, k[at:])
		if limit := c.options.SoftCap; limit > 0 {
			score = limit * math.Tanh(score/limit)
		}
		weight := math.Exp(score)
		total += weight
		for d := range out {
			out[d] += weight * float64(v[at+d])
		}
	}
	for d := range out {
		out[d] /= total
	}
	return out
}

func TestSimulatedRoPE(t *testing.T) {
	m := newMaker(cudasim.Open(t))
	const tokens, heads, dim, pairs = 5, 3, 11, 4
	x := m.normal(tensor.F32, 2, tokens, heads, dim)
	cos, sin := m.normal(tensor.F32, tokens, pairs), m.normal(tensor.F32, tokens, pairs)
	for _, layout := range []tensor.RoPELayout{tensor.RoPEHalves, tensor.RoPEInterleaved} {
		var want []float64
		for _, value := range x.values {
			want = append(want, float64(value))
		}
		for n, head := range slices.Collect(slices.Chunk(want, dim)) {
			for p := range pairs {
				i, j, angle := p, p+pairs, n/heads%tokens*pairs+p
				if layout == tensor.RoPEInterleaved {
					i, j = 2*p, 2*p+1
				}
				z := complex(head[i], head[j]) * complex128(complex(cos.values[angle], sin.values[angle]))
				head[i], head[j] = real(z), imag(z)
			}
		}
		checkClose(t, tensor.RoPE(x.Tensor, cos.Tensor, sin.Tensor, layout), want, floatTolerance)
	}
}

// The tensor cores take f16, whose range is narrow, but the answer must not depend on the operands' magnitudes.
func TestSimulatedOperandsBeyondF16(t *testing.T) {
	m := newMaker(cudasim.Open(t))
	scaled := func(factor func(row int) float64, shape ...int) operand {
		x := m.normal(tensor.F32, shape...)
		for i := range x.values {
			x.values[i] *= float32(factor(i / shape[len(shape)-1]))
		}
		return operand{tensor.FromSlice(m.dev, x.values, shape...), x.values}
	}
	const rows, dim = 70, 16
	for _, factor := range []float64{1e-12, 1e12} {
		q := scaled(func(int) float64 { return 1 / factor }, rows, 1, dim)
		k := scaled(func(int) float64 { return factor }, rows, 1, dim)
		v := scaled(func(row int) float64 { return factor * []float64{1, 30, 0.01}[row/32] }, rows, 1, dim)
		c := attentionCase{heads: 1, kvHeads: 1, dim: dim}
		span := tensor.KVSpan{Rows: rows, KV: tensor.NewKV(tensor.F32)}
		tensor.StoreKV(k.Tensor, v.Tensor, span)
		var want []float64
		for query := range slices.Chunk(q.values, dim) {
			want = append(want, c.reference(query, k.values, v.values, 0, 0)...)
		}
		checkClose(t, tensor.KVAttention(q.Tensor, c.options, span), want, floatTolerance)

		p := projection{m.normal(tensor.F16, 9, dim), scaled(func(int) float64 { return factor }, 9)}
		checkClose(t, tensor.Linear(k.Tensor, p.weight.Tensor, p.bias.Tensor), p.reference(k.values), floatTolerance)
	}
}

// The reference is the CPU, which the suite of operations ties to PyTorch.
func TestSimulatedWideAttentionWithOptions(t *testing.T) {
	attend := func(m maker, p tensor.Precision) *tensor.Tensor {
		const rows, heads, dim = 35, 2, 200
		q, k, v := m.normal(tensor.F32, rows, heads, dim), m.normal(tensor.F32, rows, 1, dim), m.normal(tensor.F32, rows, 1, dim)
		options := tensor.KVAttentionOptions{Causal: true, Window: 20, SoftCap: 2, Sinks: m.normal(tensor.F32, heads).Tensor}
		span := tensor.KVSpan{Rows: rows, KV: tensor.NewKV(tensor.F16)}
		tensor.StoreKV(k.Tensor, v.Tensor, span)
		return tensor.WithPrecision(q.Tensor, p, func(q *tensor.Tensor) *tensor.Tensor { return tensor.KVAttention(q, options, span) })
	}
	gpu, want := cudasim.Open(t), tensor.ToSlice[float64](attend(newMaker(device.CPU()), tensor.Exact))
	checkClose(t, attend(newMaker(gpu), tensor.Exact), want, floatTolerance)
	checkClose(t, attend(newMaker(gpu), tensor.Fast), want, 0x1p-10)
}
