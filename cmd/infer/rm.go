package main

import (
	"errors"
	"fmt"
	"io/fs"
	"math"

	"github.com/spf13/cobra"

	"github.com/wick/wick/loader"
)

func newRemoveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rm MODEL...",
		Short: "Remove models from the cache",
		Long: `Remove models from the cache, which Python's huggingface_hub shares.

owner/name removes all of a repository. :TYPE or /FILE.gguf keeps that to one GGUF
model, and @REVISION to one revision. What other models or revisions use stays,
and a repository that is being downloaded is left alone.`,
		Example: `  infer rm HuggingFaceTB/SmolLM2-1.7B-Instruct
  infer rm bartowski/SmolLM2-135M-Instruct-GGUF:Q4_K_M`,
		Args:              takes(1, math.MaxInt),
		SuggestFor:        []string{"remove", "delete"},
		ValidArgsFunction: cachedModels,
	}
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		for _, name := range names {
			freed, err := loader.Remove(cmd.Context(), name)
			switch {
			case errors.Is(err, fs.ErrNotExist):
				err = fmt.Errorf("%w; see 'infer list'", err)
			case err != nil:
			case *asJSON:
				err = printJSON(cmd, map[string]any{"model": name, "freed_bytes": freed})
			default:
				_, err = fmt.Fprintf(cmd.OutOrStdout(), "removed %s, which frees %s\n", name, describeBytes(int(freed)))
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	return cmd
}
