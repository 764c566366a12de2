package main

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wick/wick/internal/textfile"
	"github.com/wick/wick/pipeline"
)

// documentFlags are the flags of tag and answer, which read texts of any length.
type documentFlags struct {
	*encoderFlags
	byLine bool
	// skipped is the bytes of a file before its text, which offsets count too.
	skipped int
}

const documentsHelp = `Each argument is a text. Without any, all of --file or standard input is one text,
or each of its lines with --lines. A text may have any length, and offsets count its bytes.`

func addDocumentFlags(cmd *cobra.Command, defaultModel string) *documentFlags {
	f := &documentFlags{encoderFlags: addEncoderFlags(cmd, defaultModel)}
	cmd.Flags().Lookup("file").Usage = `read the text from this file ("-" for standard input)`
	cmd.Flags().Lookup("max-length").Usage = "the most tokens to read at once (default: the model's setting)"
	cmd.Flags().BoolVar(&f.byLine, "lines", false, "take each line that is not blank as a text")
	return f
}

// runOnDocuments is runEncoder, but for taking a whole file as one text.
func runOnDocuments[Task encoderTask](cmd *cobra.Command, args []string, f *documentFlags,
	open func(context.Context, string, ...pipeline.Option) (Task, error), out *results,
	handle func(task Task, texts []string, first int) error,
) error {
	source, err := openTexts(cmd, args, f.file)
	if err != nil {
		return err
	}
	if source.args == nil && !f.byLine {
		whole, err := textfile.ReadVerbatim(source.in, source.name)
		if err = errors.Join(err, source.in.Close()); err != nil {
			return err
		}
		text := strings.TrimPrefix(whole, "\ufeff")
		source, f.skipped = textSource{args: []string{text}, in: io.NopCloser(nil)}, len(whole)-len(text)
	}
	return runOnTexts(cmd, source, f.encoderFlags, open, out, handle)
}
