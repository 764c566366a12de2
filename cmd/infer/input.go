package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxInput bounds a text that is read whole, so that an endless pipe cannot take all memory.
const maxInput = 256 << 20

// openInput opens a file, or standard input for "-", and returns the name to use in messages.
func openInput(cmd *cobra.Command, path string) (in io.ReadCloser, name string, err error) {
	if path == "-" {
		return io.NopCloser(cmd.InOrStdin()), "standard input", nil
	}
	in, err = os.Open(path)
	return in, path, err
}

// decodeText drops a byte-order mark, and decodes UTF-16 if the mark says so. Other bytes pass unchanged.
func decodeText(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// readText returns the text of a file or of "-", with Unix line ends.
func readText(cmd *cobra.Command, path string) (string, error) {
	in, name, err := openInput(cmd, path)
	if err != nil {
		return "", err
	}
	defer in.Close()
	text, err := readUTF8(decodeText(in), name)
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	if before, _, found := strings.Cut(text, "\x00"); found {
		return "", hasNUL(name, 1+strings.Count(before, "\n"))
	}
	return text, err
}

// readUTF8 returns all the bytes of r, or an error that names the first line that is not UTF-8.
func readUTF8(r io.Reader, name string) (string, error) {
	var text strings.Builder
	if _, err := io.Copy(&text, io.LimitReader(r, maxInput+1)); err != nil {
		return "", err
	}
	if text.Len() > maxInput {
		return "", fmt.Errorf("%s is longer than %d MiB; give a part of it", name, maxInput>>20)
	}
	number := 0
	for line := range strings.Lines(text.String()) {
		if number++; !utf8.ValidString(line) {
			return "", notUTF8(name, number)
		}
	}
	return text.String(), nil
}

// checkLine refuses a line that is not UTF-8 text.
func checkLine(line, name string, number int) error {
	switch {
	case !utf8.ValidString(line):
		return notUTF8(name, number)
	case strings.Contains(line, "\x00"):
		return hasNUL(name, number)
	}
	return nil
}

func hasNUL(name string, line int) error {
	return fmt.Errorf("line %d of %s has a NUL byte, as UTF-16 does; save it as UTF-8", line, name)
}

func notUTF8(name string, line int) error {
	return fmt.Errorf("line %d of %s is not UTF-8; save it in that encoding", line, name)
}
