package main

import (
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/wick/wick/internal/textfile"
)

// openInput opens a file, or standard input for "-", and returns the name to use in messages.
func openInput(cmd *cobra.Command, path string) (in io.ReadCloser, name string, err error) {
	if path == "-" {
		return io.NopCloser(cmd.InOrStdin()), "standard input", nil
	}
	in, err = os.Open(path)
	return in, path, err
}

// readText returns the text of a file or of "-", with Unix line ends.
func readText(cmd *cobra.Command, path string) (string, error) {
	in, name, err := openInput(cmd, path)
	if err != nil {
		return "", err
	}
	defer in.Close()
	return textfile.Read(in, name)
}
