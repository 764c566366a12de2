package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/wick/wick/pipeline"
)

// encoderFlags are the flags that embed, rerank and classify share.
type encoderFlags struct {
	*modelFlags
	file      string
	maxLength int
	asJSON    *bool
}

const textsHelp = `The texts are the arguments, or the lines of --file or standard input. Blank lines
are skipped, and "index" counts the texts from 0.`

func addEncoderFlags(cmd *cobra.Command, defaultModel string) *encoderFlags {
	f := &encoderFlags{modelFlags: addModelFlags(cmd, defaultModel), asJSON: addJSONFlag(cmd)}
	cmd.Flags().StringVarP(&f.file, "file", "f", "", `read a text a line from this file ("-" for standard input)`)
	cmd.Flags().IntVar(&f.maxLength, "max-length", 0, "the most tokens to read of a text (default: the model's setting)")
	return f
}

// An encoderTask is a pipeline's Embedder, Reranker, Classifier, Tagger or Answerer.
type encoderTask interface {
	io.Closer
	MaxLength() int
}

// runEncoder opens the texts and the model, and calls handle with each batch and the index of its first text.
func runEncoder[Task encoderTask](cmd *cobra.Command, args []string, f *encoderFlags,
	open func(context.Context, string, ...pipeline.Option) (Task, error), out *results,
	handle func(task Task, texts []string, first int) error,
) error {
	source, err := openTexts(cmd, args, f.file)
	if err != nil {
		return err
	}
	return runOnTexts(cmd, source, f, open, out, handle)
}

// runOnTexts is runEncoder for texts that are open, which it closes.
func runOnTexts[Task encoderTask](cmd *cobra.Command, source textSource, f *encoderFlags,
	open func(context.Context, string, ...pipeline.Option) (Task, error), out *results,
	handle func(task Task, texts []string, first int) error,
) error {
	defer source.in.Close()
	task, err := openModel(cmd, f.modelFlags, open, pipeline.MaxLength(f.maxLength))
	if err != nil {
		return err
	}
	defer task.Close()
	bar, done := newProgress(cmd), 0
	err = source.batches(func(texts []string) error {
		if err := handle(task, texts, done); err != nil {
			return err
		}
		done += len(texts)
		if isTerminal(cmd.OutOrStdout()) {
			bar.clear()
		}
		defer bar.count("texts", done, -1)
		return out.flush()
	})
	bar.clear()
	if done == 0 && err == nil {
		cmd.PrintErrln(source.name, "has no texts")
	}
	if out.cut > 0 {
		cmd.PrintErrf("%d of %d texts ran past %d tokens, and were cut there\n", out.cut, done, task.MaxLength())
	}
	return err
}

// results writes a line for each text, and counts the texts that were cut.
type results struct {
	out    *bufio.Writer
	asJSON bool
	cut    int
	err    error
}

func newResults(cmd *cobra.Command, f *encoderFlags) *results {
	return &results{out: bufio.NewWriterSize(cmd.OutOrStdout(), 1<<20), asJSON: *f.asJSON}
}

func (r *results) count(length pipeline.Length) {
	if length.Dropped > 0 {
		r.cut++
	}
}

// print writes value as JSON, or else the formatted arguments.
func (r *results) print(value any, format string, args ...any) {
	if !r.asJSON {
		fmt.Fprintf(r.out, format+"\n", args...)
	} else if r.err == nil {
		encoder := json.NewEncoder(r.out)
		encoder.SetEscapeHTML(false)
		r.err = encoder.Encode(value)
	}
}

func (r *results) flush() error {
	if r.err != nil {
		return r.err
	}
	return r.out.Flush()
}

// oneLine keeps a text within its column of a line, and its control characters away from the terminal.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, unicode.IsControl), " ")
}
