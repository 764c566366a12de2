package main

import (
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/rivo/uniseg"
	"golang.org/x/term"
)

// wrapped returns a writer that ends lines between words if out is a terminal, and otherwise out itself.
func wrapped(out io.Writer) io.Writer {
	if file, ok := out.(*os.File); ok {
		if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
			return &wordWrapper{out: out, width: width}
		}
	}
	return out
}

// A wordWrapper wraps text as it streams. It holds each word back until it is whole, so end the text with a newline.
// It adds no newline to fenced code, or inside a word that is wider than the line, so that these can be copied.
type wordWrapper struct {
	out   io.Writer
	width int

	ready        strings.Builder // what the current Write will pass on
	column       int
	spaces, word string // held back
	inLongWord   bool   // whether the start of the word has gone out already
	inCode       bool
}

func (w *wordWrapper) Write(text []byte) (int, error) {
	for _, c := range string(text) {
		w.add(c)
	}
	defer w.ready.Reset()
	_, err := io.WriteString(w.out, w.ready.String())
	return len(text), err
}

func (w *wordWrapper) add(c rune) {
	switch {
	case c == '\n':
		w.endWord()
		w.newLine()
	case c == ' ' || c == '\t':
		w.endWord()
		w.spaces += string(c)
	case breaksWithoutSpace(w.word, c):
		w.endWord()
		w.word = string(c)
	case utf8.RuneCountInString(w.word) >= w.width:
		w.endWord()
		w.word, w.inLongWord = string(c), true
	default:
		w.word += string(c)
	}
}

// breaksWithoutSpace reports whether a line may end between a word and a wide character, as in Chinese and Japanese.
func breaksWithoutSpace(word string, next rune) bool {
	if word == "" || uniseg.StringWidth(string(next)) < 2 {
		return false
	}
	_, rest, _, _ := uniseg.FirstLineSegmentInString(word+string(next), -1)
	return rest != ""
}

func (w *wordWrapper) endWord() {
	if w.word == "" {
		return
	}
	if w.column == 0 && strings.HasPrefix(w.word, "```") {
		w.inCode = !w.inCode
	}
	if w.column > 0 && w.end() > w.width && !w.inLongWord && !w.inCode {
		w.newLine()
	}
	w.ready.WriteString(w.spaces + w.word)
	w.column = w.end()
	if w.column > w.width { // The terminal has wrapped it.
		w.column = (w.column-1)%w.width + 1
	}
	w.spaces, w.word, w.inLongWord = "", "", false
}

// end returns the column at which the word would end.
func (w *wordWrapper) end() int {
	const tabStop = 8
	column := w.column
	for _, c := range w.spaces {
		column++
		if c == '\t' {
			column = (column + tabStop - 1) / tabStop * tabStop
		}
	}
	return column + uniseg.StringWidth(w.word)
}

func (w *wordWrapper) newLine() {
	w.ready.WriteByte('\n')
	w.column, w.spaces = 0, ""
}
