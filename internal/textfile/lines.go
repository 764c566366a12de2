package textfile

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
)

// Lines reads a text a line at a time.
type Lines struct {
	scanner *bufio.Scanner
	name    string
	limit   int // bytes of a line in UTF-8, without its end

	number   int // of the latest line
	searched int // how much of the next one is known to hold no line end
}

// NewLines reads lines of up to limitMiB from r. The name is for messages.
func NewLines(r io.Reader, name string, limitMiB int) *Lines {
	l := &Lines{scanner: bufio.NewScanner(decode(r)), name: name, limit: limitMiB << 20}
	l.scanner.Buffer(nil, l.limit+len("\r\n"))
	l.scanner.Split(l.split)
	return l
}

// Next returns a line without its end, or [io.EOF]. A line that a failure to read has cut short is never returned.
func (l *Lines) Next() (string, error) {
	l.number++
	more := l.scanner.Scan()
	line, err := l.scanner.Text(), l.scanner.Err()
	switch {
	case errors.Is(err, bufio.ErrTooLong) || len(line) > l.limit:
		return "", fmt.Errorf("line %d of %s is longer than %d MiB; put one text on each line",
			l.number, l.name, l.limit>>20)
	case !more || err != nil:
		return "", cmp.Or(err, io.EOF)
	case !utf8.ValidString(line):
		return "", notUTF8(l.name, l.number)
	case strings.Contains(line, "\x00"):
		return "", hasNUL(l.name, l.number)
	}
	return line, nil
}

// split is bufio.ScanLines for LF, CRLF and CR, which searches each byte of a long line only once.
func (l *Lines) split(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := len(data)
	if i := bytes.IndexAny(data[l.searched:], "\r\n"); i >= 0 {
		end = l.searched + i
	}
	rest := data[end:]
	if len(data) == 0 || !atEOF && (len(rest) == 0 || string(rest) == "\r") {
		l.searched = end
		return 0, nil, nil
	}
	l.searched = 0
	if bytes.HasPrefix(rest, []byte("\r\n")) {
		return end + 2, data[:end], nil
	}
	return min(end+1, len(data)), data[:end], nil
}
