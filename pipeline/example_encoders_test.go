package pipeline_test

import (
	"context"
	"fmt"
	"log"

	"github.com/wick/wick/pipeline"
)

func ExampleEmbedder() {
	ctx := context.Background()
	e, err := pipeline.OpenEmbedder(ctx, "../weights/tiny-bert") // or "sentence-transformers/all-MiniLM-L6-v2"
	if err != nil {
		log.Fatal(err)
	}
	defer e.Close()

	embeddings, err := e.Embed(ctx, []string{"The quick fox", "the quick brown fox"})
	if err != nil {
		log.Fatal(err)
	}
	for _, embedding := range embeddings {
		fmt.Println(len(embedding.Vector), "numbers from", embedding.Tokens, "tokens")
	}
	// Output:
	// 32 numbers from 5 tokens
	// 32 numbers from 6 tokens
}

func ExampleReranker() {
	ctx := context.Background()
	r, err := pipeline.OpenReranker(ctx, "../weights/tiny-bert-reranker") // or "cross-encoder/ms-marco-MiniLM-L6-v2"
	if err != nil {
		log.Fatal(err)
	}
	defer r.Close()

	texts := []string{"Berlin has a population of 3,520,031 registered inhabitants.", "I loved it!"}
	matches, err := r.Rerank(ctx, "How many people live in Berlin?", texts)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(texts[matches[0].Index])
	// Output: Berlin has a population of 3,520,031 registered inhabitants.
}

func ExampleClassifier() {
	ctx := context.Background()
	c, err := pipeline.OpenClassifier(ctx, "../weights/tiny-distilbert") // or "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	results, err := c.Classify(ctx, []string{"I loved it!"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s %.2f\n", results[0].Name, results[0].Score)
	// Output: high 0.58
}
