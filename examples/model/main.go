// Model writes text with a Llama that llama.go builds from the layers of package nn. In the root of the clone:
//
//	go run ./examples/model "The light"
//	go run ./examples/model -model HuggingFaceTB/SmolLM2-135M-Instruct -chat "Why is the sky blue?"
//
// The tokenizer, chat template, stop ids and sampling defaults come from the checkpoint, and the model gets the same
// kernels, caches and batching as the built-in ones. To port another architecture, start from a copy of llama.go.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/wick/wick/pipeline"
)

func main() {
	log.SetFlags(0)
	model := flag.String("model", "./weights/opticks", "a Llama's hub name, folder or GGUF file")
	chat := flag.Bool("chat", false, "answer the prompt through the chat template, instead of continuing it")
	maxTokens := flag.Int("max-tokens", 100, "the most tokens to write")
	flag.Parse()
	if flag.NArg() != 1 {
		log.Fatal("usage: model [-model NAME] [-chat] [-max-tokens N] PROMPT")
	}
	if err := run(context.Background(), os.Stdout, *model, flag.Arg(0), *chat, *maxTokens); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer, name, prompt string, chat bool, maxTokens int) error {
	g, err := pipeline.OpenGenerator(ctx, name, pipeline.Architecture(parseConfig, loadLlama))
	if err != nil {
		return err
	}
	defer g.Close()

	pieces := g.Generate(ctx, prompt, pipeline.MaxTokens(maxTokens))
	if chat {
		pieces = g.Chat(ctx, []pipeline.Message{{Role: "user", Content: prompt}}, pipeline.MaxTokens(maxTokens))
	} else {
		fmt.Fprint(out, prompt)
	}
	for piece, err := range pieces {
		if err != nil {
			return err
		}
		fmt.Fprint(out, piece.Text)
	}
	fmt.Fprintln(out)
	return nil
}
