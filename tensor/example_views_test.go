package tensor_test

import (
	"fmt"

	"github.com/wick/wick/device"
	"github.com/wick/wick/tensor"
)

func ExampleTensor_Slice() {
	x := tensor.Arange(device.CPU(), tensor.I64, 0, 8, 1)
	view := x.Slice(0, 1, 6, -2)
	fmt.Println(view)
	view.CopyFrom(tensor.Scalar(x, 0))
	fmt.Println(x)
	// Output:
	// [5 3 1]
	// [0 0 2 0 4 0 6 7]
}

func ExampleTensor_TopK() {
	scores := tensor.FromSlice(device.CPU(), []float32{0.1, 0.7, 0.2, 0.5, 0.25, 0.25}, 2, 3)
	values, indices := scores.TopK(2, -1, tensor.Descending)
	fmt.Println(values)
	fmt.Println(indices)
	// Output:
	// [[0.7000 0.2000]
	//  [0.5000 0.2500]]
	// [[1 2]
	//  [0 1]]
}
