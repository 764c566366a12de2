package jinja

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"
)

// toJSON is the filter tojson as transformers defines it: Python's json.dumps, by default without ASCII escapes.
func toJSON(c *call) any {
	w := jsonWriter{renderer: c.renderer, comma: ", ", colon: ": "}
	w.ascii, w.sorted = c.flag(0, "ensure_ascii"), c.flag(3, "sort_keys")
	if indent := c.optional(1, "indent", nil); indent != nil {
		w.comma, w.multiline, w.indent = ",", true, c.indentation(indent)
	}
	if separators := c.optional(2, "separators", nil); separators != nil {
		pair := c.iterate(separators)
		if len(pair) != 2 {
			fail("tojson needs two separators, not %d", len(pair))
		}
		w.comma, w.colon = c.text(pair[0]), c.text(pair[1])
	}
	return c.capture(func() { w.value(c.self, 0) })
}

type jsonWriter struct {
	*renderer
	ascii, sorted, multiline bool
	comma, colon, indent     string
}

func (w *jsonWriter) value(v any, level int) {
	w.descend()
	defer w.ascend()
	switch v := v.(type) {
	case string, joined, markup:
		w.quote(w.text(v))
	case *dict:
		entries := v.entries
		if w.sorted {
			w.reserve(len(entries) * itemSize)
			entries = slices.Clone(entries)
			slices.SortFunc(entries, func(a, b entry) int { return w.order(a.key, b.key) })
		}
		w.container("{}", len(entries), level, func(i int) {
			key, ok := asString(entries[i].key)
			if !ok {
				key = jsonScalar(entries[i].key)
			}
			w.quote(key)
			w.write(w.colon)
			w.value(entries[i].value, level+1)
		})
	case *list:
		w.container("[]", len(v.items), level, func(i int) { w.value(v.items[i], level+1) })
	default:
		w.write(jsonScalar(v))
	}
}

var nonFinite = strings.NewReplacer("nan", "NaN", "inf", "Infinity")

func jsonScalar(v any) string {
	switch v := v.(type) {
	case nil:
		return "null"
	case bool, int, bigInt:
		return fmt.Sprint(v)
	case float64:
		return nonFinite.Replace(formatFloat(v))
	}
	fail("cannot write %s as JSON", describe(v))
	return ""
}

func (w *jsonWriter) container(brackets string, n, level int, item func(i int)) {
	w.write(brackets[:1])
	for i := range n {
		if i > 0 {
			w.write(w.comma)
		}
		w.newLine(level + 1)
		item(i)
	}
	if n > 0 {
		w.newLine(level)
	}
	w.write(brackets[1:])
}

func (w *jsonWriter) newLine(level int) {
	if !w.multiline {
		return
	}
	w.spend(level)
	w.write("\n")
	for range level {
		w.write(w.indent)
	}
}

var jsonEscapes = map[rune]string{'"': `\"`, '\\': `\\`, '\b': `\b`, '\f': `\f`, '\n': `\n`, '\r': `\r`, '\t': `\t`}

func (w *jsonWriter) quote(s string) {
	w.write(`"`)
	w.writeEscaped(s, func(c rune) string {
		if c >= ' ' && c != '"' && c != '\\' && (c <= '~' || !w.ascii) {
			return ""
		}
		if escaped, ok := jsonEscapes[c]; ok {
			return escaped
		}
		if c > 0xffff {
			high, low := utf16.EncodeRune(c)
			return fmt.Sprintf(`\u%04x\u%04x`, high, low)
		}
		return fmt.Sprintf(`\u%04x`, c)
	})
	w.write(`"`)
}
