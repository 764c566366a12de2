package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/wick/wick/loader"
	"github.com/wick/wick/pipeline"
)

func newPullCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pull [MODEL]",
		Short: "Download a model, or bring a cached one up to date",
		Long: `Download a model, or bring a cached one up to date, and print where it lies.

Afterwards it runs without the network. The cache is the one that Python's
huggingface_hub uses, and an interrupted download carries on where it stopped.
A model that Wick cannot run gets a warning, and is downloaded all the same.`,
		Example: `  infer pull HuggingFaceTB/SmolLM2-1.7B-Instruct`,
	}
	model := addModelArgument(cmd)
	asJSON := addJSONFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		bar := newProgress(cmd)
		path, err := loader.Pull(cmd.Context(), *model, append(downloadOptions(cmd, bar), loader.Check(checkRuns))...)
		if bar.clear(); err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd, map[string]string{"model": *model, "path": path})
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), path)
		return err
	}
	return cmd
}

func checkRuns(ctx context.Context, checkpoint *loader.Checkpoint) error {
	_, err := pipeline.Tasks(ctx, checkpoint)
	return err
}

// addModelArgument lets a subcommand that is about a model take its name after -m or as the only argument.
func addModelArgument(cmd *cobra.Command) *string {
	name := new(string)
	addModelName(cmd, name, defaultLanguageModel)
	cmd.ValidArgsFunction = anyModel
	cmd.Args = cobra.MatchAll(takes(0, 1), func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return nil
		}
		if cmd.Flags().Changed("model") {
			return errors.New("two models are named; give either -m or an argument")
		}
		*name = args[0]
		return nil
	})
	return name
}
