package llama_test

import (
	"context"
	"fmt"
	"log"

	"github.com/wick/wick/device"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/models/llama"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// Run a prompt through a model, keeping its keys and values for the tokens that follow.
func Example() {
	ctx, cpu := context.Background(), device.CPU()
	checkpoint := must(loader.Open(ctx, "../../weights/tiny-llama"))
	defer checkpoint.Close()

	config := must(llama.ParseConfig(must(checkpoint.Config(ctx))))
	model := must(nn.Load(must(checkpoint.Weights(ctx)), cpu, func(p nn.Params) *llama.Model { return llama.Load(p, config) }))

	ids, cache := tensor.FromSlice(cpu, []int{1, 40, 41, 42}), nn.NewCache(tensor.F16)
	logits := model.Forward(ids, nn.NewStep(ids, nn.Sequence{Tokens: 4, Cache: cache, SkipOutputs: 3}))
	fmt.Println(logits.Shape(), cache.Len())
	// Output: [1 320] 4
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
