package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wick/wick/internal/textfile"
	"github.com/wick/wick/loader"
)

func newTokenizeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tokenize [TEXT...]",
		Short: "Print the token ids of a text",
		Long: `Print the token ids of a text, with the special tokens that the tokenizer adds.

Without arguments the text is standard input, byte for byte. No weights are downloaded.`,
		Example: `  infer tokenize "Hello, world"
  infer tokenize -m openai-community/gpt2 < notes.txt | wc -w`,
	}
	var name string
	addModelName(cmd, &name, defaultLanguageModel)
	asJSON := addJSONFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		in, source := cmd.InOrStdin(), "standard input"
		if len(args) > 0 {
			in, source = strings.NewReader(strings.Join(args, " ")), "the text"
		} else if isTerminal(in) {
			return errors.New(`there is no text: give one, as in infer tokenize "Hello", or pipe it in`)
		}
		text, err := textfile.ReadVerbatim(in, source)
		if err != nil {
			return err
		}
		bar := newProgress(cmd)
		checkpoint, err := loader.Open(cmd.Context(), name, downloadOptions(cmd, bar)...)
		if err != nil {
			return err
		}
		defer checkpoint.Close()
		tok, err := checkpoint.Tokenizer(cmd.Context())
		if bar.clear(); err != nil {
			return err
		}
		ids := append([]int{}, tok.Encode(text)...)
		if *asJSON {
			return printJSON(cmd, map[string][]int{"ids": ids})
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), strings.Trim(fmt.Sprint(ids), "[]"))
		return err
	}
	return cmd
}
