package whisper_test

import (
	"context"
	"fmt"
	"log"

	"github.com/wick/wick/device"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/models/whisper"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// The encoder runs once for a window of sound, and every step of the decoder attends to its output.
func Example() {
	ctx, dev := context.Background(), device.CPU()
	checkpoint := must(loader.Open(ctx, "../../weights/tiny-whisper"))
	defer checkpoint.Close()
	config := must(whisper.ParseConfig(must(checkpoint.Config(ctx))))
	model := must(nn.Load(must(checkpoint.Weights(ctx)), dev, func(p nn.Params) *whisper.Model { return whisper.Load(p, config) }))

	heard := model.Encode(tensor.Zeros(dev, tensor.F32, model.Info().MelBins, model.Info().Frames)) // see audio.LogMel
	start, _ := must(checkpoint.Tokenizer(ctx)).ID("<|startoftranscript|>")
	ids := tensor.FromSlice(dev, []int{start})
	logits := model.Forward(ids, nn.NewStep(ids, nn.Sequence{Tokens: 1, Cache: nn.NewCache(tensor.F16), Memory: heard}))
	fmt.Println(heard.Shape(), logits.Shape())
	// Output: [200 64] [1 245]
}
