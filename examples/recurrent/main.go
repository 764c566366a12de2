// Recurrent serves a language model that has a stateful layer of its own, in recurrence.go. In the root of the clone:
//
//	go run ./examples/recurrent
//
// It asks the same prompt twice. The second answer starts from a snapshot of the state that the first left behind, and
// is the same. The weights are seeded, so the text means nothing.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"strings"

	"github.com/wick/wick/pipeline"
)

func main() {
	log.SetFlags(0)
	if err := run(context.Background(), os.Stdout, "./weights/tiny-recurrent"); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer, name string) error {
	g, err := pipeline.OpenGenerator(ctx, name, pipeline.Architecture(parseConfig, loadModel))
	if err != nil {
		return err
	}
	defer g.Close()

	prompt := strings.Repeat("The sky is blue. ", 20)
	for range 2 {
		answer, err := pipeline.Collect(g.Generate(ctx, prompt, pipeline.Temperature(0), pipeline.MaxTokens(12)))
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%d of %d tokens were cached: %q\n", answer.CachedTokens, len(answer.PromptIDs), answer.Text)
	}
	return nil
}
