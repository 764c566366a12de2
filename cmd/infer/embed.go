package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wick/wick/pipeline"
)

func newEmbedCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "embed [TEXT...]",
		Short: "Turn texts or pictures into vectors",
		Long: "Turn texts into vectors, and print one a line as they are ready.\n\n" + textsHelp + `

With --image the default model is ` + defaultDualEncoder + `, which puts
pictures and texts in one space. Any texts among the arguments follow the pictures.

` + imagesHelp,
		Example: `  infer embed "A candle burns" "The wick is lit"
  infer embed --json --file sentences.txt > vectors.jsonl
  infer embed -m intfloat/e5-small-v2 --prompt "query: " "why is the sky blue"
  infer embed --normalize --image cat.jpg "a cat" "a dog"`,
	}
	flags := addEncoderFlags(cmd, "sentence-transformers/all-MiniLM-L6-v2")
	images := addImageFlag(cmd)
	prompt := cmd.Flags().String("prompt", "", "put this before each text, in place of the model's default prompt")
	promptName := cmd.Flags().String("prompt-name", "", "put this one of the model's own prompts before each text")
	task := cmd.Flags().String("task", "", "query or document, for a model that treats them differently")
	dimensions := cmd.Flags().Int("dimensions", 0, "keep only this many elements of each vector (default: the model's setting)")
	normalize := cmd.Flags().Bool("normalize", false, "scale vectors to unit length, even if the model does not")
	cmd.MarkFlagsMutuallyExclusive("prompt", "prompt-name")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		opts := []pipeline.EmbedOption{
			pipeline.PromptName(*promptName), pipeline.EmbedAs(*task), pipeline.Dimensions(*dimensions),
		}
		if cmd.Flags().Changed("prompt") {
			opts = append(opts, pipeline.Prompt(*prompt))
		}
		if *normalize {
			opts = append(opts, pipeline.Normalize())
		}
		if len(*images) > 0 {
			return embedImages(cmd, *images, args, flags, opts)
		}
		out := newResults(cmd, flags)
		return runEncoder(cmd, args, flags, pipeline.OpenEmbedder, out, func(e *pipeline.Embedder, texts []string, first int) error {
			embeddings, err := e.Embed(cmd.Context(), texts, opts...)
			printEmbeddings(out, embeddings, texts, first)
			return err
		})
	}
	return cmd
}

func printEmbeddings(out *results, embeddings []pipeline.Embedding, texts []string, first int) {
	for i, embedding := range embeddings {
		out.count(embedding.Length)
		out.print(struct {
			indexedText
			pipeline.Embedding
		}{indexedText{first + i, texts[i]}, embedding}, "%s", bareVector(embedding.Vector))
	}
}

// indexedText says which text a JSON result belongs to.
type indexedText struct {
	Index int    `json:"index"`
	Text  string `json:"text"`
}

// A bareVector prints as numbers and spaces, which numpy.loadtxt reads.
type bareVector []float32

func (v bareVector) String() string { return strings.Trim(fmt.Sprint([]float32(v)), "[]") }
