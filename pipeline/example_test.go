package pipeline_test

import (
	"context"
	"fmt"
	"log"

	"github.com/wick/wick/pipeline"
)

func ExampleGenerator_Chat() {
	ctx := context.Background()
	g, err := pipeline.OpenGenerator(ctx, "HuggingFaceTB/SmolLM2-135M-Instruct")
	if err != nil {
		log.Fatal(err)
	}
	defer g.Close()

	messages := []pipeline.Message{{Role: "user", Content: "Why is the sky blue?"}}
	for piece, err := range g.Chat(ctx, messages, pipeline.MaxTokens(200)) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Print(piece)
	}
}

// A request skips the start of its prompt that an earlier one has computed.
func ExampleCollect() {
	ctx := context.Background()
	g, err := pipeline.OpenGenerator(ctx, "../weights/tiny-llama")
	if err != nil {
		log.Fatal(err)
	}
	defer g.Close()

	for _, prompt := range [][]int{{11, 12, 13, 14}, {11, 12, 13, 20, 21}} {
		answer, err := pipeline.Collect(g.GenerateIDs(ctx, prompt, pipeline.MaxTokens(3)))
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(answer.CachedTokens, "cached,", answer.AnswerTokens, "generated:", answer.Reason)
	}
	// Output:
	// 0 cached, 3 generated: length
	// 3 cached, 3 generated: length
}
