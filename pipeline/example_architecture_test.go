package pipeline_test

import (
	"context"
	"fmt"
	"log"

	"github.com/wick/wick/models/llama"
	"github.com/wick/wick/pipeline"
)

// An architecture may be a built-in one with a change. For one that is written from layers, see examples/model.
func ExampleArchitecture() {
	shortContext := func(configJSON []byte) (*llama.Config, error) {
		config, err := llama.ParseConfig(configJSON)
		if err == nil {
			config.ContextLength = 512
		}
		return config, err
	}
	g, err := pipeline.OpenGenerator(context.Background(), "../weights/tiny-llama", pipeline.Architecture(shortContext, llama.Load))
	if err != nil {
		log.Fatal(err)
	}
	defer g.Close()
	fmt.Println(g.Info().ContextLength)
	// Output: 512
}
