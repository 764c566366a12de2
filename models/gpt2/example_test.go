package gpt2_test

import (
	"context"
	"fmt"
	"log"

	"github.com/wick/wick/device"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/models/gpt2"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// Score every token of two texts in one pass, without padding.
func Example() {
	ctx, cpu := context.Background(), device.CPU()
	checkpoint := must(loader.Open(ctx, "../../weights/tiny-gpt2"))
	defer checkpoint.Close()

	config := must(gpt2.ParseConfig(must(checkpoint.Config(ctx))))
	model := must(nn.Load(must(checkpoint.Weights(ctx)), cpu, func(p nn.Params) *gpt2.Model { return gpt2.Load(p, config) }))

	ids := tensor.FromSlice(cpu, []int{40, 41, 42, 90, 91})
	fmt.Println(model.Forward(ids, nn.NewStep(ids, nn.Sequence{Tokens: 3}, nn.Sequence{Tokens: 2})).Shape())
	// Output: [5 320]
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
