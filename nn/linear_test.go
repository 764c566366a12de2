package nn_test

import (
	"slices"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

func TestSplitComputesTheSameOutputs(t *testing.T) {
	ramp := func(shape ...int) *tensor.Tensor {
		values := make([]float32, shape[0]*shape[1])
		for i := range values {
			values[i] = float32(i%17 - 8)
		}
		return tensor.FromSlice(device.CPU(), values, shape...)
	}
	for _, d := range []tensor.DType{tensor.F32, tensor.BF16, tensor.Q8_0} {
		fused, x := &nn.Linear{Weight: ramp(13, 64).To(d), Bias: ramp(13, 1).Reshape(13)}, ramp(1, 64)
		var got []float32
		for _, part := range fused.Split(7, 1, 5) {
			got = tensor.AppendTo(got, part.Forward(x))
		}
		if want := tensor.ToSlice[float32](fused.Forward(x)); !slices.Equal(got, want) {
			t.Errorf("%v: got %v, want %v", d, got, want)
		}
		if tensor.Try(func() { fused.Split(7, 5) }) == nil {
			t.Errorf("%v: sizes that leave a row out were accepted", d)
		}
	}
}
