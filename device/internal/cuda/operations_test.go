package cuda_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/internal/testing/cudasim"
	"github.com/wick/wick/internal/testing/optest"
	"github.com/wick/wick/tensor"
)

func TestSimulatedPTXOperations(t *testing.T) {
	optest.Run(t, cudasim.Open(t), tensor.F32, tensor.F16, tensor.BF16, tensor.I64, tensor.I32, tensor.U8, tensor.Bool)
}

// The suite's operands are small. These are large enough to be cut into slices, tiles and blocks, and are compared
// with the CPU, which the suite ties to PyTorch.
func TestSimulatedPTXLargeOperands(t *testing.T) {
	type T = tensor.Tensor
	type function = func(x ...*T) *T
	ties := func(x *T) *T { return x.MulScalar(2).Round() }
	conv := func(f func(x, w, b *T, o tensor.ConvOptions) *T, o tensor.ConvOptions) function {
		return func(x ...*T) *T { return f(x[0], x[1], x[2], o) }
	}
	gpu, cpu := newMaker(cudasim.Open(t)), newMaker(device.CPU())
	for i, c := range []struct {
		f      function
		shapes [][]int
	}{
		{func(x ...*T) *T { return x[0].Abs().Sum(1) }, [][]int{{2, 9001}}},
		{func(x ...*T) *T { return x[0].Abs().Sum(1) }, [][]int{{2, 4200, 3}}},
		{func(x ...*T) *T { return ties(x[0]).Clamp(-3, 3).ArgMax(1) }, [][]int{{2, 9001}}},
		{func(x ...*T) *T { return x[0].ArgMin(1) }, [][]int{{3, 9001}}},
		{func(x ...*T) *T { return ties(x[0]).To(tensor.I32).ArgMin(0) }, [][]int{{4200, 3}}},
		{func(x ...*T) *T { return x[0].Abs().CumSum(1) }, [][]int{{2, 5000, 2}}},
		{func(x ...*T) *T { _, at := ties(x[0]).CumMax(1); return at }, [][]int{{3, 300}}},
		{func(x ...*T) *T { return ties(x[0]).ArgSort(1, tensor.Descending) }, [][]int{{3, 1500}}},
		{func(x ...*T) *T { return x[0].ArgSort(1, tensor.Ascending) }, [][]int{{150, 5}}},
		{func(x ...*T) *T { _, at := x[0].TopK(7, 1, tensor.Descending); return at }, [][]int{{1, 513}}},
		{func(x ...*T) *T { return x[0].LogSoftmax(1) }, [][]int{{2, 5000}}},
		{func(x ...*T) *T { return tensor.LayerNorm(x[0], x[1], x[2], tensor.LayerNormOptions{Eps: 1e-5}) }, [][]int{{2, 4100}, {4100}, {4100}}},
		{func(x ...*T) *T { return x[0].MatMul(x[1]) }, [][]int{{2, 1, 70, 35}, {3, 35, 66}}},
		{func(x ...*T) *T { return x[0].Transpose(0, 1).MatMul(x[1].Transpose(0, 1)) }, [][]int{{35, 70}, {66, 35}}},
		{func(x ...*T) *T { return tensor.Linear(x[0].Narrow(0, 1, 16), x[1].To(tensor.BF16), nil) }, [][]int{{17}, {3, 16}}},
		{conv(tensor.Conv1d, tensor.ConvOptions{Stride: 2, Dilation: 3, Groups: 2, Padding: 4}), [][]int{{2, 10, 150}, {140, 5, 4}, {140}}},
		{conv(tensor.ConvTranspose1d, tensor.ConvOptions{Stride: 4, Groups: 2, Padding: 5}), [][]int{{2, 18, 70}, {18, 17, 7}, {34}}},
		{conv(tensor.ConvTranspose1d, tensor.ConvOptions{Stride: 3, Padding: 1, OutputPadding: 2}), [][]int{{1, 4, 9}, {4, 9, 3}, {9}}},
	} {
		t.Run(fmt.Sprint(i, c.shapes), func(t *testing.T) {
			run := func(m maker) *T {
				var operands []*T
				for _, shape := range c.shapes {
					operands = append(operands, m.normal(tensor.F32, shape...).Tensor)
				}
				return c.f(operands...)
			}
			got, want, tolerance := run(gpu), run(cpu), floatTolerance
			if want.DType().IsInteger() {
				tolerance = math.SmallestNonzeroFloat64
			}
			checkClose(t, got, tensor.ToSlice[float64](want), tolerance)
		})
	}
}
