package jinja

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

func toString(c *call) any {
	if _, ok := asString(c.self); ok {
		return c.self
	}
	return c.str(c.self)
}

func markSafe(c *call) any    { return markup(c.str(c.self)) }
func escape(c *call) any      { return c.escapeHTML(c.self) }
func forceEscape(c *call) any { return c.escapeHTML(c.str(c.self)) }

// onText returns the filter that calls a string's method, on a subject of any type.
func onText(method string) builtin {
	return func(c *call) any { return stringMethods[method](c.on(toString(c))) }
}

// titleWords begins a word only after a space, a hyphen or a bracket. The method title does after any non-letter.
func titleWords(c *call) any {
	separates := func(c rune) bool { return isSpace(c) || strings.ContainsRune("-({[<", c) }
	return c.capitalizeWords(c.str(c.self), separates, upperCase)
}

func center(c *call) any {
	return like(c.self, c.centred(c.str(c.self), c.integer(0, "width", 80), " "))
}

func replaceFilter(c *call) any {
	return c.replace(c.str(c.self), c.str(c.required(0, "old")), c.str(c.required(1, "new")), c.integer(2, "count", -1))
}

// indentation returns a string as it is, and for a number that many spaces.
func (r *renderer) indentation(width any) string {
	if s, ok := asString(width); ok {
		return s
	}
	return r.repeatText(" ", integer(width))
}

func indent(c *call) any {
	margin, first, blank := c.indentation(c.optional(0, "width", 4)), c.flag(1, "first"), c.flag(2, "blank")
	lines := c.splitLines(c.concatenate(c.str(c.self), "\n").text, false)
	return like(c.self, c.capture(func() {
		for i, line := range lines {
			if i > 0 {
				c.write("\n")
			}
			if i == 0 && first || i > 0 && (blank || line != "") {
				c.write(margin)
			}
			c.write(c.text(line))
		}
	}))
}

// shorten is the filter truncate.
func shorten(c *call) any {
	size, limit, end := c.length(c.self), c.integer(0, "length", 255), c.optional(2, "end", "...")
	if limit < c.length(end) {
		fail("truncate needs a length of at least %d", c.length(end))
	}
	if size-limit <= max(c.integer(3, "leeway", 5), 0) {
		return c.self
	}
	kept := c.substring(c.text(c.self), 0, limit-c.length(end))
	if space := strings.LastIndexByte(kept, ' '); space >= 0 && !c.flag(1, "killwords") {
		kept = kept[:space]
	}
	return c.operate("+", like(c.self, kept), end)
}

func countWords(c *call) any {
	s, count := c.str(c.self), 0
	c.spend(len(s))
	for range strings.FieldsFuncSeq(s, func(c rune) bool { return !isAlphanumeric(c) && c != '_' }) {
		count++
	}
	return count
}

func isAlphanumeric(c rune) bool { return unicode.IsLetter(c) || unicode.IsNumber(c) }

func formatFilter(c *call) any {
	if len(c.named.entries) > 0 {
		return c.interpolate(c.str(c.self), &c.named)
	}
	return c.interpolate(c.str(c.self), c.newList(tuple, c.positional))
}

// centred pads s on both sides, as Python's center does.
func (r *renderer) centred(s string, width int, fill string) string {
	r.scan(s)
	missing := max(width, 0) - utf8.RuneCountInString(s)
	left := missing/2 + missing&width&1
	if missing <= 0 {
		return s
	}
	return r.padded(s, fill, left, missing-left)
}

func (r *renderer) padded(s, fill string, left, right int) string {
	return r.capture(func() {
		r.write(r.repeatText(fill, left))
		r.write(s)
		r.write(r.repeatText(fill, right))
	})
}
