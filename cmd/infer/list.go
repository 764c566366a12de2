package main

import (
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/wick/wick/loader"
)

func newListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List the models in the cache",
		Long: `List the models in the cache, which Python's huggingface_hub shares, with their sizes.

Each revision has a line, and so has each GGUF model of a repository. A name is
what -m and 'infer rm' take. The total counts shared files once.`,
		Example: `  infer list
  infer list --json`,
		Args: takes(0, 0),
	}
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		models, total, err := loader.Cached()
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printCachedJSON(cmd, models)
		case len(models) == 0:
			fmt.Fprintln(cmd.ErrOrStderr(), "The cache has no models; 'infer pull NAME' downloads one.")
			return nil
		}
		err = printCached(cmd.OutOrStdout(), models)
		fmt.Fprintln(cmd.ErrOrStderr(), describeBytes(int(total)), "in all")
		return err
	}
	return cmd
}

func printCachedJSON(cmd *cobra.Command, models []loader.CachedModel) error {
	for _, m := range models {
		err := printJSON(cmd, map[string]any{
			"model": m.Name, "commit": m.Commit, "path": m.Path, "bytes": m.Bytes, "unfinished_bytes": m.Unfinished,
			"modified": m.Modified.Format(time.RFC3339), "has_weights": m.HasWeights,
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func printCached(out io.Writer, models []loader.CachedModel) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tSIZE\tMODIFIED")
	for _, m := range models {
		note := ""
		if m.Unfinished > 0 {
			note = "  and " + describeBytes(int(m.Unfinished)) + " unfinished"
		} else if !m.HasWeights {
			note = "  no weights"
		}
		fmt.Fprintf(table, "%s\t%s\t%s%s\n",
			printable(m.Name), describeBytes(int(m.Bytes)), m.Modified.Format(time.DateOnly), note)
	}
	return table.Flush()
}
