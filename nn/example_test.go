package nn_test

import (
	"fmt"

	"github.com/wick/wick/device"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

func ExampleSequential() {
	cpu := device.CPU()
	model := nn.Sequential{
		&nn.Linear{Weight: tensor.FromSlice(cpu, []float32{1, 1, 1, -1}, 2, 2)},
		tensor.ReLU,
	}
	fmt.Println(model.Forward(tensor.FromSlice(cpu, []float32{2, 3})))
	// Output: [5. 0.]
}

// With keys of zero, a token attends evenly to itself and to those before it, which the cache remembers.
func ExampleCache() {
	cpu := device.CPU()
	one, zero := &nn.Linear{Weight: tensor.Ones(cpu, tensor.F32, 1, 1)}, &nn.Linear{Weight: tensor.Zeros(cpu, tensor.F32, 1, 1)}
	mean := &nn.SelfAttention{Query: one, Key: zero, Value: one, Output: one, HeadDim: 1, Causal: true}

	cache := nn.NewCache(tensor.F32)
	feed := func(token float32) {
		x := tensor.FromSlice(cpu, []float32{token}, 1, 1)
		fmt.Println(mean.Forward(x, nn.NewStep(x, nn.Sequence{Tokens: 1, Cache: cache})))
	}
	feed(2)
	feed(4)
	cache.Truncate(1) // takes back the 4
	feed(10)
	// Output:
	// [[2.]]
	// [[3.]]
	// [[6.]]
}

func ExampleStreamState() {
	cpu := device.CPU()
	sumOfTwo := &nn.CausalConv1d{Conv: &nn.Conv1d{Weight: tensor.Ones(cpu, tensor.F32, 1, 1, 2)}}
	var stream nn.StreamState
	for _, piece := range [][]float32{{1, 2}, {3, 4}} {
		fmt.Println(sumOfTwo.Stream(tensor.FromSlice(cpu, piece, 1, 2), &stream))
	}
	// Output:
	// [[1. 3.]]
	// [[5. 7.]]
}
