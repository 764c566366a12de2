package t5_test

import (
	"context"
	"fmt"
	"log"

	"github.com/wick/wick/device"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/models/t5"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// The encoder reads the text once, and every step of the decoder attends to its output.
func Example() {
	ctx, dev := context.Background(), device.CPU()
	checkpoint := must(loader.Open(ctx, "../../weights/tiny-t5"))
	defer checkpoint.Close()
	config := must(t5.ParseConfig(must(checkpoint.Config(ctx))))
	load := func(p nn.Params) *t5.Model { return t5.Load(p, config) }
	model := must(nn.Load(must(checkpoint.Weights(ctx)), dev, load))

	text := tensor.FromSlice(dev, must(checkpoint.Tokenizer(ctx)).Encode("The council paid for the maps."))
	read := model.Encode(text, nn.NewStep(text, nn.Sequence{Tokens: text.Len()}))
	ids := tensor.FromSlice(dev, []int{model.Info().StartID})
	logits := model.Forward(ids, nn.NewStep(ids, nn.Sequence{Tokens: 1, Cache: nn.NewCache(tensor.F16), Memory: read}))
	fmt.Println(read.Shape(), logits.Shape())
	// Output: [18 32] [1 128]
}
