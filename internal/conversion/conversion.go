// Package conversion spells the commands that messages suggest for a file in a format that Wick does not read.
package conversion

import (
	"path/filepath"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Arguments returns a converter's input and output, safe to paste into the shell of the given system whatever the path
// holds. The output has the given extension, or the other one if the input has that already.
func Arguments(path, extension, other, system string) string {
	unprintable := !utf8.ValidString(path) || strings.ContainsFunc(path, func(r rune) bool { return !unicode.IsPrint(r) })
	// cmd.exe and PowerShell have no quoting in common that disarms these.
	unquotable := system == "windows" && strings.ContainsAny(path, "\"%!$`“”„")
	if path == "" || unprintable || unquotable {
		return "INPUT OUTPUT" + extension
	}
	if !filepath.IsAbs(path) && (path[0] == '-' || strings.Contains(path, ":")) {
		path = "./" + path // or the converter would see an option or a protocol
	}
	if strings.EqualFold(filepath.Ext(path), extension) {
		extension = other
	}
	return quote(path, system) + " " + quote(strings.TrimSuffix(path, filepath.Ext(path))+extension, system)
}

var plainWord = regexp.MustCompile(`^[\w./-]+$`)

func quote(word, system string) string {
	switch {
	case plainWord.MatchString(word):
		return word
	case system == "windows":
		return `"` + word + `"`
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
