package main

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wick/wick/loader"
)

// downloadOptions have the loader's downloads and waits shown on standard error.
func downloadOptions(cmd *cobra.Command, bar *progress) []loader.Option {
	return []loader.Option{loader.Progress(showDownloads(bar)), loader.Warnings(showWarnings(cmd.ErrOrStderr(), bar))}
}

func showDownloads(bar *progress) func(loader.Download) {
	if slices.Contains([]string{"1", "on", "yes", "true"}, strings.ToLower(os.Getenv("HF_HUB_DISABLE_PROGRESS_BARS"))) {
		return nil
	}
	return bar.download
}

// showWarnings prints each warning on a line of its own, terminal or not.
func showWarnings(stderr io.Writer, bar *progress) func(error) {
	return func(warning error) {
		bar.clear()
		fmt.Fprintln(stderr, "warning:", oneLine(warning.Error()))
	}
}
