package jinja

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// cut divides s around its first or last separator.
func cut(s, separator string, last bool) (before, after string, found bool) {
	if separator == "" {
		fail("a separator cannot be empty")
	}
	if !last {
		return strings.Cut(s, separator)
	}
	i := strings.LastIndex(s, separator)
	if i < 0 {
		return "", s, false
	}
	return s[:i], s[i+len(separator):], true
}

// cutWord takes the first or last word from s, which has no white space at that end, and the space next to it.
func cutWord(s string, last bool) (word, rest string) {
	inWord := func(c rune) bool { return !isSpace(c) }
	if last {
		rest = strings.TrimRightFunc(s, inWord)
		return s[len(rest):], strings.TrimRightFunc(rest, isSpace)
	}
	rest = strings.TrimLeftFunc(s, inWord)
	return s[:len(s)-len(rest)], strings.TrimLeftFunc(rest, isSpace)
}

// splitting returns the method split or, from the right, rsplit.
func splitting(fromRight bool) builtin {
	return func(c *call) any {
		s, limit := c.text(c.self), c.integer(1, "maxsplit", -1)
		var parts []any
		if separator := c.optional(0, "sep", nil); separator != nil {
			parts = c.splitAt(s, c.text(separator), limit, fromRight)
		} else {
			parts = c.splitWords(s, limit, fromRight)
		}
		if fromRight {
			slices.Reverse(parts)
		}
		return c.newList(plainList, parts)
	}
}

func (r *renderer) splitAt(s, separator string, limit int, fromRight bool) (parts []any) {
	for len(parts) != limit {
		part, rest, found := cut(s, separator, fromRight)
		if !found {
			break
		}
		if fromRight {
			part, rest = rest, part
		}
		parts, s = r.grow(parts, part), rest
	}
	return r.grow(parts, s)
}

func (r *renderer) splitWords(s string, limit int, fromRight bool) (parts []any) {
	r.spend(len(s) / 4)
	if fromRight {
		s = strings.TrimRightFunc(s, isSpace)
	} else {
		s = strings.TrimLeftFunc(s, isSpace)
	}
	for s != "" {
		if len(parts) == limit {
			return r.grow(parts, s)
		}
		word, rest := cutWord(s, fromRight)
		parts, s = r.grow(parts, word), rest
	}
	return parts
}

func partitioning(last bool) builtin {
	return func(c *call) any {
		separator := c.text(c.required(0, "sep"))
		before, after, found := cut(c.text(c.self), separator, last)
		if !found {
			separator = ""
		}
		return c.newList(tuple, c.grow(nil, before, separator, after))
	}
}

func splitLinesMethod(c *call) any {
	return c.newList(plainList, c.splitLines(c.text(c.self), c.flag(0, "keepends")))
}

func (r *renderer) splitLines(s string, keepEnds bool) (lines []any) {
	r.spend(len(s) / 2)
	for s != "" {
		end := strings.IndexAny(s, "\n\r\v\f\x1c\x1d\x1e\u0085\u2028\u2029")
		if end < 0 {
			return r.grow(lines, s)
		}
		_, size := utf8.DecodeRuneInString(s[end:])
		if strings.HasPrefix(s[end:], "\r\n") {
			size = 2
		}
		next := end + size
		if keepEnds {
			end = next
		}
		lines, s = r.grow(lines, s[:end]), s[next:]
	}
	return lines
}
