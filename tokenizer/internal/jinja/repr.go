package jinja

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

// str is Python's str, which is how a template prints a value.
func (r *renderer) str(v any) string {
	if s, ok := asString(v); ok || is[undefined](v) {
		return s
	}
	return r.repr(v)
}

// repr is Python's repr.
func (r *renderer) repr(v any) string { return r.capture(func() { r.writeRepr(v) }) }

func (r *renderer) writeRepr(v any) {
	r.descend()
	defer r.ascend()
	switch v := v.(type) {
	case nil:
		r.write("None")
	case undefined:
		r.write("Undefined")
	case bool:
		if v {
			r.write("True")
		} else {
			r.write("False")
		}
	case int:
		r.write(strconv.Itoa(v))
	case bigInt:
		r.write(string(v))
	case float64:
		r.write(formatFloat(v))
	case string, joined:
		r.writeQuoted(r.text(v))
	case markup:
		r.write("Markup(")
		r.writeQuoted(string(v))
		r.write(")")
	case *list:
		r.writeList(v)
	case *dict:
		r.write("{")
		for i, e := range v.entries {
			if i > 0 {
				r.write(", ")
			}
			r.writeRepr(e.key)
			r.write(": ")
			r.writeRepr(e.value)
		}
		r.write("}")
	case namespace:
		r.write("<Namespace ")
		r.writeRepr(v.dict)
		r.write(">")
	default: // Python prints an address.
		r.write("<" + describe(v) + ">")
	}
}

func (r *renderer) writeList(l *list) {
	opening, closing := l.kind.String()+"([", "])"
	switch l.kind {
	case plainList, generator, numberRange:
		opening, closing = "[", "]"
	case tuple, group:
		opening, closing = "(", ")"
		if len(l.items) == 1 {
			closing = ",)"
		}
	}
	r.write(opening)
	for i, item := range l.items {
		if i > 0 {
			r.write(", ")
		}
		r.writeRepr(item)
	}
	r.write(closing)
}

func (r *renderer) writeQuoted(s string) {
	quote := "'"
	if strings.Contains(s, "'") && !strings.Contains(s, `"`) {
		quote = `"`
	}
	r.write(quote)
	r.writeEscaped(s, func(c rune) string {
		switch {
		case c == '\\' || c == rune(quote[0]):
			return `\` + string(c)
		case strconv.IsPrint(c):
			return ""
		case c < 0x100 && c != '\t' && c != '\n' && c != '\r':
			return fmt.Sprintf(`\x%02x`, c)
		}
		return strings.Trim(strconv.QuoteRune(c), "'")
	})
	r.write(quote)
}

// writeEscaped writes s, with each character for which escape gives a text replaced by that text.
func (r *renderer) writeEscaped(s string, escape func(rune) string) {
	r.spend(len(s) / 4)
	done := 0
	for i, c := range s {
		if escaped := escape(c); escaped != "" {
			r.spend(1)
			r.write(s[done:i])
			r.write(escaped)
			_, size := utf8.DecodeRuneInString(s[i:])
			done = i + size
		}
	}
	r.write(s[done:])
}

var htmlEscapes = [utf8.RuneSelf]string{'&': "&amp;", '<': "&lt;", '>': "&gt;", '"': "&#34;", '\'': "&#39;"}

func (r *renderer) escapeHTML(v any) markup {
	if m, ok := v.(markup); ok {
		return m
	}
	s := r.str(v)
	return markup(r.capture(func() {
		r.writeEscaped(s, func(c rune) string { return htmlEscapes[min(c, utf8.RuneSelf-1)] })
	}))
}

// formatFloat is Python's repr of f.
func formatFloat(f float64) string {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return "nan"
	case math.IsInf(f, 0):
		return strings.ToLower(strings.TrimPrefix(fmt.Sprint(f), "+"))
	case size != 0 && (size < 1e-4 || size >= 1e16):
		return strconv.FormatFloat(f, 'e', -1, 64)
	case f == math.Trunc(f):
		return strconv.FormatFloat(f, 'f', -1, 64) + ".0"
	}
	return strconv.FormatFloat(f, 'f', -1, 64)
}
