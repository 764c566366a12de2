package tensor_test

import (
	"fmt"
	"math"

	"github.com/wick/wick/device"
	"github.com/wick/wick/tensor"
)

func ExampleTensor_Sum() {
	x := tensor.FromSlice(device.CPU(), []float32{1, 3, 2, 6}, 2, 2)
	shares := x.Div(x.Sum(-1, tensor.KeepDim))
	fmt.Println(tensor.ToSlice[float32](shares), tensor.Item[float32](x.Sum()))
	// Output: [0.25 0.75 0.25 0.75] 12
}

func ExampleTensor_AddInPlace() {
	cpu := device.CPU()
	x := tensor.Zeros(cpu, tensor.I32, 2, 3)
	x.Select(1, 0).AddInPlace(tensor.FromSlice(cpu, []int32{5, 7})) // x[:, 0] += [5, 7]
	fmt.Println(tensor.ToSlice[int](x))
	// Output: [5 0 0 7 0 0]
}

func ExampleMap() {
	x := tensor.FromSlice(device.CPU(), []float32{1, 8, 27})
	fmt.Println(tensor.ToSlice[float64](tensor.Map(x, math.Cbrt)))
	// Output: [1 2 3]
}

func ExampleAttention() {
	cpu := device.CPU()
	// Two new queries follow one cached key. Their scores are equal, so each averages the values that it may see.
	q, k := tensor.Zeros(cpu, tensor.F32, 2, 8), tensor.Zeros(cpu, tensor.F32, 3, 8)
	v := tensor.FromSlice(cpu, []float32{10, 20, 60}, 3, 1)
	out := tensor.Attention(q, k, v, tensor.AttentionOptions{Mask: tensor.CausalMask(cpu, 2, 3, 1)})
	fmt.Printf("%.0f\n", tensor.ToSlice[float32](out))
	// Output: [15 30]
}
