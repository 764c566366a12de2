package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/wick/wick/pipeline"
)

func newPerplexityCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "perplexity FILE",
		Short: "Measure how well a model predicts a text",
		Long: `Measure how well a model predicts a text; lower is better.

The tokens of FILE ("-" for standard input) are cut into consecutive whole windows,
and all but the first token of each window are scored.`,
		Example: `  infer perplexity book.txt --ctx 512`,
		Args:    takes(1, 1),

		ValidArgsFunction: anyFile,
	}
	model := addGeneratorFlags(cmd, addModelFlags(cmd, defaultLanguageModel))
	window := cmd.Flags().Int("ctx", 512, "tokens in a window")
	asJSON := addJSONFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		text, err := readText(cmd, args[0])
		if err != nil {
			return err
		}
		g, err := model.open(cmd)
		if err != nil {
			return err
		}
		defer g.Close()
		bar := newProgress(cmd)
		result, err := g.Perplexity(cmd.Context(), text, pipeline.PerplexityOptions{
			Window:   *window,
			Progress: func(sofar pipeline.Perplexity, windows int) { bar.count("windows", sofar.Windows, windows) },
		})
		if bar.clear(); err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd, map[string]any{"perplexity": result.Value, "tokens": result.Tokens, "windows": result.Windows})
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "perplexity %.4f (%d tokens scored in %d windows)\n", result.Value, result.Tokens, result.Windows)
		return err
	}
	return cmd
}
