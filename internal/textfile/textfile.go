// Package textfile reads text as people save it: in UTF-8, with or without a byte-order mark, or in UTF-16 with one,
// and with any line ends. Anything else is an error that names the line.
package textfile

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize bounds a text that is read whole, so that an endless pipe cannot take all memory.
const MaxSize = 256 << 20

// decode drops a byte-order mark, and decodes UTF-16 if the mark says so. Other bytes pass unchanged.
func decode(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// Read returns the text of r, with Unix line ends. The name is for messages.
func Read(r io.Reader, name string) (string, error) {
	text, err := ReadVerbatim(decode(r), name)
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	if before, _, found := strings.Cut(text, "\x00"); found {
		return "", hasNUL(name, 1+strings.Count(before, "\n"))
	}
	return text, err
}

// ReadVerbatim returns all the bytes of r, which must be UTF-8.
func ReadVerbatim(r io.Reader, name string) (string, error) {
	var text strings.Builder
	if _, err := io.Copy(&text, io.LimitReader(r, MaxSize+1)); err != nil {
		return "", err
	}
	if text.Len() > MaxSize {
		return "", fmt.Errorf("%s is longer than %d MiB; give a part of it", name, MaxSize>>20)
	}
	number := 0
	for line := range strings.Lines(text.String()) {
		number++
		if !utf8.ValidString(line) {
			return "", notUTF8(name, number)
		}
	}
	return text.String(), nil
}

func hasNUL(name string, line int) error {
	return fmt.Errorf("line %d of %s has a NUL byte, as UTF-16 does; save it as UTF-8", line, name)
}

func notUTF8(name string, line int) error {
	return fmt.Errorf("line %d of %s is not UTF-8; save it in that encoding", line, name)
}
