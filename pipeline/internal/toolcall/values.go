package toolcall

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/wick/wick/pipeline/internal/grammar"
)

// This file turns arguments in other notations into JSON.

const maxDepth = 200

// constants are read in JSON's spelling and in Python's, whatever the notation: templates mix them.
var constants = map[string]string{
	"true": "true", "false": "false", "null": "null", "True": "true", "False": "false", "None": "null",
}

func (r *reader) write(text string) {
	if r.state == sound {
		r.arguments = append(r.arguments, text...)
	}
}

// framed reads the arguments of a notation with a frame, which stop before end.
func (r *reader) framed(end string) {
	frame := r.notation.Frame
	r.write("{")
	for n := 0; r.state == sound; n++ {
		if n > 0 {
			r.accept(frame.Separator)
		}
		if ahead := *r; ahead.accept(end) || ahead.state == cutShort {
			r.fail(ahead.state)
			break
		}
		r.literal(frame.BeforeKey)
		r.skipSpace()
		key := strings.TrimSpace(r.words(strings.TrimSpace(frame.AfterKey)))
		if n > 0 {
			r.write(", ")
		}
		if r.write(grammar.Quote(key) + ": "); frame.RawStrings {
			r.raw(r.until(strings.TrimSpace(frame.AfterValue)), r.tool.types[key])
		} else if strings.ContainsAny(key, `()"'`) {
			r.fail(malformed)
		} else {
			r.value(0)
			r.literal(frame.AfterValue)
		}
	}
	r.write("}")
}

// raw writes an argument that has no quotes if it is a string. The kinds of its parameter tell; with none, any may be.
func (r *reader) raw(text string, allowed kinds) {
	text = strings.TrimSuffix(strings.TrimPrefix(text, "\n"), "\n")
	inner := reader{rest: text + "\n", notation: r.notation}
	inner.value(0)
	if inner.state == sound && strings.TrimSpace(inner.rest) == "" {
		kind := kindOf(inner.arguments[0])
		if allowed&stringKind == 0 && kind != stringKind || kind&allowed&^stringKind != 0 {
			r.write(string(inner.arguments))
			return
		}
	}
	r.write(grammar.Quote(text))
}

func (r *reader) value(depth int) {
	switch {
	case depth > maxDepth:
		r.fail(malformed)
	case !r.skipSpace():
	case r.accept("{"):
		r.object(depth)
	case r.accept("["):
		r.items("[]", func() { r.value(depth + 1) })
	case r.text():
	default:
		word := r.rest[:len(r.rest)-len(strings.TrimLeft(r.rest, alphanumerics+"+-."))]
		if r.rest = r.rest[len(word):]; r.rest == "" {
			r.fail(cutShort)
		} else if constant, known := constants[word]; known {
			word = constant
		} else if !json.Valid([]byte(word)) {
			r.fail(malformed)
		}
		r.write(word)
	}
}

// object reads what follows an opening brace.
func (r *reader) object(depth int) {
	r.items("{}", func() {
		if r.text() {
			r.literal(":")
		} else {
			r.write(grammar.Quote(strings.TrimSpace(r.words(":"))))
		}
		r.write(": ")
		r.value(depth + 1)
	})
}

// items reads what follows the first of a pair of brackets.
func (r *reader) items(brackets string, item func()) {
	r.write(brackets[:1])
	for n := 0; r.state == sound && !r.accept(brackets[1:]); n++ {
		if n > 0 {
			if r.literal(","); r.accept(brackets[1:]) {
				break
			}
			r.write(", ")
		}
		item()
	}
	r.write(brackets[1:])
}

// text reads a string if one comes next.
func (r *reader) text() bool {
	switch quote := r.notation.Quote; {
	case !r.skipSpace():
	case quote != "" && r.accept(quote):
		r.write(grammar.Quote(r.until(quote)))
	case r.state == sound && (r.rest[0] == '"' || r.rest[0] == '\''):
		r.quoted()
	default:
		return false
	}
	return true
}

// quoted reads a string of JSON or of Python. LFM2's templates escape nothing, so a quote ends the string only where a
// value may end.
func (r *reader) quoted() {
	for i := 1; i < len(r.rest); i++ {
		switch r.rest[i] {
		case '\\':
			i++
		case r.rest[0]:
			next := strings.TrimLeft(r.rest[i+1:], " ")
			if next != "" && strings.IndexByte(",:)]}\n", next[0]) >= 0 {
				r.write(`"` + escapes.ReplaceAllStringFunc(r.rest[1:i], escapeForJSON) + `"`)
				r.rest = r.rest[i+1:]
				return
			}
		}
	}
	r.fail(cutShort)
}

var escapes = regexp.MustCompile(`\\(["'\\/bfnrt]|u[[:xdigit:]]{4}|x[[:xdigit:]]{2})|["\\\x00-\x1f]`)

func escapeForJSON(text string) string {
	switch {
	case len(text) == 1:
		return spell(`"$name"`, text)
	case text[1] == '\'':
		return "'"
	case text[1] == 'x':
		return `\u00` + text[2:]
	}
	return text
}
