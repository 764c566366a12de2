package jinja

import (
	"errors"
	"strconv"
	"strings"
	"unicode/utf8"
)

// quotedLength returns the length of the string literal that s begins with, quotes included.
func quotedLength(s string) int {
	for i := 1; i < len(s); i++ {
		switch s[i] {
		case '\\':
			i++
		case s[0]:
			return i + 1
		}
	}
	fail("unclosed string")
	return 0
}

// unescape resolves Python's escapes. A backslash that begins none stays.
func unescape(s string) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(s, `\`)
		out.WriteString(before)
		if !found || after == "" {
			return out.String()
		}
		s = after[1:]
		head := after[:min(3, len(after))]
		octal := len(head) - len(strings.TrimLeft(head, "01234567"))
		if i := strings.IndexByte(`abfnrtv\'"`, after[0]); i >= 0 {
			out.WriteByte("\a\b\f\n\r\t\v\\'\""[i])
		} else if i := strings.IndexByte("xuU", after[0]); i >= 0 {
			s = writeCode(&out, s, 2<<i, 16)
		} else if octal > 0 {
			s = writeCode(&out, after, octal, 8)
		} else if after[0] == 'N' {
			fail(`\N escapes are not supported; write the character itself`)
		} else if after[0] != '\n' {
			out.WriteByte('\\')
			s = after
		}
	}
}

// writeCode writes the character whose number is in the first digits of s, and returns the rest of s.
func writeCode(out *strings.Builder, s string, digits, base int) string {
	code, err := strconv.ParseUint(s[:min(digits, len(s))], base, 32)
	if err != nil || len(s) < digits || code > utf8.MaxRune {
		fail("a string has a malformed escape before %.10q", s)
	}
	out.WriteRune(rune(code))
	return s[digits:]
}

func intLiteral(text string) any {
	n, err := strconv.ParseInt(text, 0, 0)
	switch {
	case err == nil:
		return int(n)
	case text[0] == '0':
		overflow()
	}
	return bigInt(strings.ReplaceAll(text, "_", ""))
}

// parseFloat reads a decimal number as Python's float does.
func parseFloat(text string) (float64, bool) {
	f, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	return f, (err == nil || errors.Is(err, strconv.ErrRange)) && !strings.ContainsAny(text, "xX")
}
