package tensor_test

import (
	"fmt"

	"github.com/wick/wick/device"
	"github.com/wick/wick/tensor"
)

func ExampleScoped() {
	x := tensor.FromSlice(device.CPU(), []float32{3, 4})
	y := tensor.Scoped(x, func(x *tensor.Tensor) *tensor.Tensor {
		square := x.Mul(x) // Its buffer goes back to the pool when the function returns.
		return square.Add(x)
	})
	fmt.Println(tensor.ToSlice[float32](y))
	// Output: [12 20]
}

func ExampleTry() {
	dev := device.CPU()
	x, weight := tensor.Ones(dev, tensor.F32, 2, 3), tensor.Ones(dev, tensor.F32, 5, 4)
	fmt.Println(tensor.Try(func() { tensor.Linear(x, weight, nil) }))
	// Output: Linear: input [2 3] does not match weight [5 4]
}
