// Search finds the passages of a folder that mean most nearly what a query does.
//
//	go run ./examples/search docs "Which GPUs are supported?"
//	go run ./examples/search -reranker cross-encoder/ms-marco-MiniLM-L6-v2 docs "Which sound formats work?"
//
// It reads the .txt, .md and .markdown files in the folder and below it, apart from hidden ones. A passage is a
// paragraph, or as much of one as the model reads. Each run embeds the folder afresh, once for all its queries.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/wick/wick/pipeline"
)

// shortlist is the number of passages that a reranker chooses from.
const shortlist = 30

type settings struct {
	embedder, reranker string
	top                int
}

func main() {
	log.SetFlags(0)
	var s settings
	flag.StringVar(&s.embedder, "model", "sentence-transformers/all-MiniLM-L6-v2", "the embedding `model`")
	flag.StringVar(&s.reranker, "reranker", "", "a cross-encoder `model` that orders the best passages again")
	flag.IntVar(&s.top, "top", 3, "the `number` of passages to print for each query")
	flag.Parse()
	if flag.NArg() < 2 || s.top < 1 {
		log.Fatal("usage: search [-model NAME] [-reranker NAME] [-top N] FOLDER QUERY..., where N is at least 1")
	}
	if err := run(context.Background(), os.Stdout, s, flag.Arg(0), flag.Args()[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer, s settings, folder string, queries []string) error {
	if _, err := os.ReadDir(folder); err != nil {
		return err
	}
	embedder, err := pipeline.OpenEmbedder(ctx, s.embedder)
	if err != nil {
		return err
	}
	defer embedder.Close()
	var reranker *pipeline.Reranker
	candidates := s.top
	if s.reranker != "" {
		if reranker, err = pipeline.OpenReranker(ctx, s.reranker); err != nil {
			return err
		}
		defer reranker.Close()
		candidates = max(s.top, shortlist)
	}

	index, err := newIndex(ctx, embedder, os.DirFS(folder), func(file string, err error) {
		log.Print(oneLine(fmt.Sprintf("skipped %s: %v", filepath.Join(folder, file), err)))
	})
	if err != nil {
		return err
	}
	if len(index.passages) == 0 {
		return fmt.Errorf("%s has no text in files that end in %s", folder, strings.Join(extensions, ", "))
	}
	for _, query := range queries {
		hits, err := index.search(ctx, query, candidates)
		if err == nil && reranker != nil {
			hits, err = rerank(ctx, reranker, query, hits, s.top)
		}
		if err != nil {
			return err
		}
		if len(queries) > 1 {
			fmt.Fprintf(out, "# %s\n\n", oneLine(query))
		}
		for _, h := range hits {
			fmt.Fprintf(out, "%s:%d: %.3f\n%s\n\n", oneLine(filepath.Join(folder, h.file)), h.line, h.score, oneLine(h.text))
		}
	}
	return nil
}

// oneLine turns control characters into spaces, so that no file can command the terminal.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
