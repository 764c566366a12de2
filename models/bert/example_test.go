package bert_test

import (
	"context"
	"fmt"

	"github.com/wick/wick/device"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/models/bert"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// This gets a vector for every token of two texts, in one ragged batch.
func Example() {
	ctx, dev := context.Background(), device.CPU()
	checkpoint := must(loader.Open(ctx, "../../weights/tiny-bert"))
	defer checkpoint.Close()
	config := must(bert.ParseConfig(must(checkpoint.Config(ctx))))
	model := must(nn.Load(must(checkpoint.Weights(ctx)), dev, func(p nn.Params) *bert.Model { return bert.Load(p, config) }))

	ids := tensor.FromSlice(dev, []int{2, 40, 41, 3, 2, 42, 3})
	step := nn.NewStep(dev, nn.Sequence{Tokens: 4}, nn.Sequence{Tokens: 3})
	fmt.Println(model.Forward(ids, tensor.ZerosLike(ids), step).Shape())
	// Output: [7 32]
}
