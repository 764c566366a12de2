package pipeline_test

import (
	"context"
	"fmt"
	"log"

	"github.com/wick/wick/audio"
	"github.com/wick/wick/pipeline"
)

func ExampleCodec() {
	ctx := context.Background()
	codec, err := pipeline.OpenCodec(ctx, "../weights/tiny-mimi") // or "kyutai/mimi"
	if err != nil {
		log.Fatal(err)
	}
	defer codec.Close()

	second := audio.FromSamples(make([]float32, 16000), 16000)
	codes, err := codec.Encode(ctx, second, pipeline.Codebooks(4))
	if err != nil {
		log.Fatal(err)
	}
	samples, err := codec.Decode(ctx, codes)
	fmt.Println(len(codes), codes.Frames(), len(samples), err)
	// Output: 4 50 2400 <nil>
}

func ExampleCodec_NewEncoder() {
	ctx := context.Background()
	codec, err := pipeline.OpenCodec(ctx, "../weights/tiny-mimi")
	if err != nil {
		log.Fatal(err)
	}
	defer codec.Close()

	encoder, err := codec.NewEncoder()
	if err != nil {
		log.Fatal(err)
	}
	decoder := codec.NewDecoder()
	for range 3 {
		codes, err := encoder.Encode(ctx, make([]float32, 40)) // This model's frames are 48 samples long.
		if err != nil {
			log.Fatal(err)
		}
		samples, err := decoder.Decode(ctx, codes)
		fmt.Println(codes.Frames(), len(samples), err)
	}
	last, err := encoder.Flush(ctx)
	fmt.Println(last.Frames(), err)
	// Output:
	// 0 0 <nil>
	// 1 48 <nil>
	// 1 48 <nil>
	// 1 <nil>
}
