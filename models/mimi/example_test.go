package mimi_test

import (
	"context"
	"fmt"
	"log"

	"github.com/wick/wick/device"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/models/mimi"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func Example() {
	ctx, dev := context.Background(), device.CPU()
	checkpoint := must(loader.Open(ctx, "../../weights/tiny-mimi"))
	defer checkpoint.Close()
	config := must(mimi.ParseConfig(must(checkpoint.Config(ctx))))
	model := must(nn.Load(must(checkpoint.Weights(ctx)), dev, func(p nn.Params) *mimi.Model { return mimi.Load(p, config) }))

	// This model's frames are 48 samples long. The state holds back those of a frame that is not yet complete.
	var stream nn.StreamState
	piece := tensor.Zeros(dev, tensor.F32, 100)
	fmt.Println(model.Encode(piece, 4, &stream).Shape())
	stream.End()
	codes := model.Encode(piece, 4, &stream)
	fmt.Println(codes.Shape(), model.Decode(codes, nil).Shape())
	// Output:
	// [4 2]
	// [4 3] [144]
}
