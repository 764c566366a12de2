package cuda_test

import (
	"fmt"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/internal/testing/cudasim"
	"github.com/wick/wick/tensor"
)

// A fusion makes its operands, and returns the operations to count and the function that gives their results.
type fusion func(m maker, scope tensor.Place) (run func(), results func() []*tensor.Tensor)

// checkFusion compares the results with the CPU's.
func checkFusion(t *testing.T, gpu *device.Device, launches int, tolerance float64, f fusion) {
	t.Helper()
	var want [][]float64
	tensor.Within(device.CPU(), func(scope tensor.Place) {
		run, results := f(newMaker(scope.Device()), scope)
		run()
		for _, result := range results() {
			want = append(want, tensor.ToSlice[float64](result))
		}
	})
	tensor.Within(gpu, func(scope tensor.Place) {
		run, results := f(newMaker(gpu), scope)
		gpu.Synchronize()
		before := statsOf(gpu).Launches
		run()
		gpu.Synchronize()
		if got := statsOf(gpu).Launches - before; got != launches {
			t.Errorf("got %d launches, want %d", got, launches)
		}
		for i, result := range results() {
			checkClose(t, result, want[i], tolerance)
		}
	})
}

func (m maker) inScope(scope tensor.Place, shape ...int) *tensor.Tensor {
	return tensor.FromSlice(scope, m.normal(tensor.F32, shape...).values, shape...)
}

func TestSimulatedFusedSumAndNorm(t *testing.T) {
	gpu := cudasim.OpenPooled(t)
	const rows, width = 6, 333
	type T = *tensor.Tensor
	own := func(sum T) (x, weight T) { return sum, nil }
	for _, c := range []struct {
		name     string
		launches int
		sum      func(x, y T) T
		operands func(sum T) (x, weight T)
	}{
		{"a residual", 1, T.Add, own},
		{"a difference", 2, T.Sub, own},
		{"a broadcast", 2, func(x, y T) T { return x.Add(y.Select(0, 0)) }, own},
		{"a scalar", 2, func(x, _ T) T { return x.AddScalar(1) }, own},
		{"some of the rows", 2, T.Add, func(sum T) (T, T) { return sum.Narrow(0, 0, 2), nil }},
		{"a weight from the sum", 2, T.Add, func(sum T) (T, T) { return sum, sum.Select(0, 3) }},
		{"a term whose buffer the norm gets", 2, func(x, y T) T {
			return tensor.Scoped(x, func(x T) T { return x.Mul(y).Add(y) })
		}, own},
		{"a term that lies askew in that buffer", 3, func(x, y T) T {
			return tensor.Scoped(x, func(x T) T {
				longer := tensor.Empty(x, tensor.F32, rows*width+1)
				term := longer.Narrow(0, 1, rows*width).Reshape(rows, width)
				term.CopyFrom(x)
				return term.Add(y)
			})
		}, own},
	} {
		t.Run(c.name, func(t *testing.T) {
			checkFusion(t, gpu, c.launches, floatTolerance, func(m maker, scope tensor.Place) (func(), func() []T) {
				x, y, bias := m.inScope(scope, rows, width), m.inScope(scope, rows, width), m.inScope(scope, width)
				var sum, normed T
				return func() {
					sum = c.sum(x, y)
					input, weight := c.operands(sum)
					normed = tensor.LayerNorm(input, weight, bias, tensor.LayerNormOptions{Eps: 1e-5})
				}, func() []T { return []T{sum, normed} }
			})
		})
	}
}

func TestSimulatedFusedRoPEAndStore(t *testing.T) {
	gpu := cudasim.OpenPooled(t)
	const rows, heads, dim, pairs = 70, 2, 13, 5
	type T = *tensor.Tensor
	type turn = func(T) T
	usual := func(rope turn, q, k, v T) (T, T, T) { return rope(q), rope(k), v }
	for i, c := range []struct {
		name      string
		launches  int
		cache     tensor.DType
		tolerance float64 // a step of the cache's type, which the devices may round either way
		operands  func(rope turn, q, k, v T) (T, T, T)
	}{
		{"queries and keys", 1, tensor.F32, floatTolerance, usual},
		{"queries and keys", 1, tensor.F16, 1.0 / 1024, usual},
		{"queries and keys", 1, tensor.Q8_0, 1.0 / 127, usual},
		{"keys alone", 1, tensor.F32, floatTolerance, func(rope turn, q, k, v T) (T, T, T) { return q, rope(k), v }},
		{"queries alone", 2, tensor.F32, floatTolerance, func(rope turn, q, k, v T) (T, T, T) { return rope(q), k, v }},
		{"keys twice", 2, tensor.F32, floatTolerance, func(rope turn, q, k, v T) (T, T, T) { return q, rope(rope(k)), v }},
		{"keys as values", 2, tensor.F32, floatTolerance, func(rope turn, q, k, _ T) (T, T, T) {
			k = rope(k)
			return q, k, k
		}},
		{"values", 2, tensor.F32, floatTolerance, func(rope turn, q, k, v T) (T, T, T) {
			v = rope(v)
			return q, rope(k), v
		}},
	} {
		t.Run(fmt.Sprint(c.name, " in ", c.cache), func(t *testing.T) {
			checkFusion(t, gpu, c.launches, c.tolerance, func(m maker, scope tensor.Place) (func(), func() []T) {
				q, k, v := m.inScope(scope, rows, 2*heads, dim), m.inScope(scope, rows, heads, dim), m.inScope(scope, rows, heads, dim)
				angles := m.inScope(scope, rows, pairs)
				cos, sin := angles.Cos(), angles.Sin()
				spans := []tensor.KVSpan{{Rows: 3, KV: tensor.NewKV(c.cache)}, {Rows: rows - 3, KV: tensor.NewKV(c.cache)}}
				return func() {
						q, k, v = c.operands(func(x T) T { return tensor.RoPE(x, cos, sin, tensor.RoPELayout(i%2)) }, q, k, v)
						tensor.StoreKV(k, v, spans...)
					}, func() []T {
						return []T{q, k, tensor.KVAttention(q, tensor.KVAttentionOptions{Causal: true}, spans...)}
					}
			})
		})
	}
}
