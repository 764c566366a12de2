// Photos finds the pictures of a folder that a few words describe best.
//
//	go run ./examples/photos ~/Pictures "a dog on a beach" "a birthday cake"
//
// It reads the pictures in the folder and below it, apart from hidden ones. Each run embeds the folder afresh, once for
// all its queries.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"unicode"

	"github.com/wick/wick/pipeline"
)

func main() {
	log.SetFlags(0)
	model := flag.String("model", "google/siglip-base-patch16-224", "a `model` that embeds pictures and texts")
	top := flag.Int("top", 5, "the `number` of pictures to print for each query")
	flag.Parse()
	if flag.NArg() < 2 || *top < 1 {
		log.Fatal("usage: photos [-model NAME] [-top N] FOLDER QUERY..., where N is at least 1")
	}
	if err := run(context.Background(), os.Stdout, *model, *top, flag.Arg(0), flag.Args()[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer, model string, top int, folder string, queries []string) error {
	paths, err := findPictures(folder)
	if err != nil {
		return err
	}
	embedder, err := pipeline.OpenEmbedder(ctx, model)
	if err != nil {
		return err
	}
	defer embedder.Close()
	if !embedder.TakesImages() {
		return fmt.Errorf("%s embeds no pictures; choose a SigLIP or CLIP model", model)
	}
	wanted, err := embedder.Embed(ctx, queries, pipeline.Normalize())
	if err != nil {
		return err
	}
	photos, err := newAlbum(ctx, embedder, paths)
	if err != nil {
		return err
	}
	if len(photos) == 0 {
		return fmt.Errorf("%s has no pictures that can be read", folder)
	}
	for i, query := range queries {
		if len(queries) > 1 {
			fmt.Fprintf(out, "# %s\n", oneLine(query))
		}
		for _, h := range photos.search(wanted[i].Vector, top) {
			fmt.Fprintf(out, "%.3f\t%s\n", h.cosine, oneLine(h.path))
		}
	}
	return nil
}

// oneLine keeps a file's name from commanding the terminal.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, unicode.IsControl), " ")
}
