package main

import (
	"errors"
	"io/fs"
	"iter"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A passage is a paragraph, or a part of a long one.
type passage struct {
	file string
	line int // where it starts, from 1
	text string
}

var extensions = []string{".txt", ".md", ".markdown"}

// readFolder returns the passages of the text and Markdown files in a folder and below it, apart from hidden ones.
// Every passage fits. What cannot be read is reported to skip.
func readFolder(folder fs.FS, fits func(text string) bool, skip func(file string, err error)) (passages []passage) {
	_ = fs.WalkDir(folder, ".", func(file string, entry fs.DirEntry, err error) error { // It meets no error but SkipDir.
		switch {
		case err != nil:
			skip(file, err)
		case file != "." && strings.HasPrefix(entry.Name(), "."):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case !entry.IsDir() && slices.Contains(extensions, strings.ToLower(path.Ext(file))):
			text, err := readText(folder, file)
			if err != nil {
				skip(file, err)
				break
			}
			for paragraph := range paragraphs(file, text) {
				passages = appendParts(passages, paragraph, fits)
			}
		}
		return nil
	})
	return passages
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// readText returns a file as UTF-8, without a byte-order mark and with \n at the ends of its lines.
func readText(folder fs.FS, file string) (string, error) {
	if info, err := fs.Stat(folder, file); err == nil && !info.Mode().IsRegular() {
		return "", errors.New("it is not a regular file") // Reading a pipe could wait for ever.
	}
	data, err := fs.ReadFile(folder, file)
	if err != nil {
		return "", err
	}
	data, _, err = transform.Bytes(textunicode.BOMOverride(transform.Nop), data)
	if err != nil || !utf8.Valid(data) || slices.Contains(data, 0) {
		return "", errors.New("it is binary or in another encoding; save it as UTF-8")
	}
	return lineEnds.Replace(string(data)), nil
}

// paragraphs yields the runs of lines between blank ones.
func paragraphs(file, text string) iter.Seq[passage] {
	return func(yield func(passage) bool) {
		var lines []string
		for i, line := range strings.Split(text+"\n", "\n") {
			if line = strings.TrimSpace(line); line != "" {
				lines = append(lines, line)
			} else if len(lines) > 0 {
				if !yield(passage{file, i + 1 - len(lines), strings.Join(lines, "\n")}) {
					return
				}
				lines = lines[:0]
			}
		}
	}
}

// appendParts halves a passage until its parts fit, because a model ignores whatever lies past its limit.
func appendParts(passages []passage, p passage, fits func(text string) bool) []passage {
	if fits(p.text) || utf8.RuneCountInString(p.text) == 1 {
		return append(passages, p)
	}
	cut := middle(p.text)
	first, second := strings.TrimRightFunc(p.text[:cut], unicode.IsSpace), strings.TrimLeftFunc(p.text[cut:], unicode.IsSpace)
	secondLine := p.line + strings.Count(p.text[:len(p.text)-len(second)], "\n")
	passages = appendParts(passages, passage{p.file, p.line, first}, fits)
	return appendParts(passages, passage{p.file, secondLine, second}, fits)
}

// middle returns a place near the middle of a text of two characters or more: after a sentence if it can, else
// between words, else between characters.
func middle(text string) int {
	half := len(text) / 2
	for _, gap := range []string{". ", "\n", " "} {
		if i := strings.Index(text[half:half+half/2], gap); i >= 0 {
			return half + i + len(gap)
		}
	}
	for !utf8.RuneStart(text[half]) {
		half--
	}
	_, size := utf8.DecodeRuneInString(text)
	return max(half, size)
}
