package toolcall

import (
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/wick/wick/pipeline/internal/grammar"
)

// A reader reads one call from a text that may not have arrived in full. Once it is no longer sound it does nothing.
type reader struct {
	rest     string
	state    state
	notation *grammar.Notation // or nil, for JSON

	tool      tool
	arguments []byte // in JSON; more text could only add to them
}

type state int

const (
	sound state = iota
	cutShort
	malformed
)

const (
	whiteSpace    = " \t\r\n"
	alphanumerics = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
)

func isSpace(b byte) bool { return strings.IndexByte(whiteSpace, b) >= 0 }

func (r *reader) fail(why state) {
	if r.state == sound {
		r.state = why
	}
}

// skipSpace reports whether there is more to read.
func (r *reader) skipSpace() bool {
	if r.rest = strings.TrimLeft(r.rest, whiteSpace); r.rest == "" {
		r.fail(cutShort)
	}
	return r.state == sound
}

func (r *reader) exactly(text string) {
	switch {
	case r.state != sound:
	case strings.HasPrefix(r.rest, text):
		r.rest = r.rest[len(text):]
	case strings.HasPrefix(text, r.rest):
		r.fail(cutShort)
	default:
		r.fail(malformed)
	}
}

// literal reads a text, give or take white space.
func (r *reader) literal(text string) {
	for i := range len(text) {
		if !isSpace(text[i]) && r.skipSpace() {
			r.exactly(text[i : i+1])
		}
	}
}

// accept reads a literal if it comes next.
func (r *reader) accept(text string) bool {
	ahead := *r
	if ahead.literal(text); ahead.state != malformed {
		*r = ahead
	}
	return ahead.state == sound
}

// until reads a text and its end, and returns the former.
func (r *reader) until(end string) string {
	text, rest, found := strings.Cut(r.rest, end)
	if r.rest = rest; !found {
		r.fail(cutShort)
	}
	return text
}

// words is until for a few words on one line.
func (r *reader) words(end string) string {
	const longest = 256
	text := r.rest[:min(len(r.rest), longest)]
	if text, _, _ = strings.Cut(text, end); len(text) == longest || strings.Contains(text, "\n") {
		r.fail(malformed)
		return ""
	}
	return r.until(end)
}

// form reads a call, part by part.
func (r *reader) form(parts []string, tools []tool) {
	for i := 0; i < len(parts) && r.state == sound; i++ {
		switch parts[i] {
		case "$name":
			r.name(strings.Join(parts, ""), tools)
		case "$id", "$any":
			i++
			r.words(parts[i])
		case "$arguments":
			switch {
			case r.notation == nil:
				r.arguments = []byte(r.jsonObject())
			case r.notation.Frame != nil:
				r.framed(parts[i+1])
			case r.accept("{"):
				r.object(0)
			default:
				r.fail(malformed)
			}
		default:
			r.literal(parts[i])
		}
	}
}

// name reads the longest name of a tool that the text starts with.
func (r *reader) name(form string, tools []tool) {
	r.skipSpace()
	length := 0
	for _, t := range tools {
		switch name := spell(form, t.name); {
		case strings.HasPrefix(name, r.rest):
			r.fail(cutShort)
		case len(name) > length && strings.HasPrefix(r.rest, name) &&
			strings.IndexByte(alphanumerics+"_-.", r.rest[len(name)]) < 0:
			r.tool, length = t, len(name)
		}
	}
	if r.rest = r.rest[length:]; length == 0 {
		r.fail(malformed)
	}
}

// jsonObject reads one, and returns as much of it as there is.
func (r *reader) jsonObject() string {
	if !r.skipSpace() || r.rest[0] != '{' {
		r.fail(malformed)
		return ""
	}
	var object json.RawMessage
	switch err := json.NewDecoder(strings.NewReader(r.rest)).Decode(&object); {
	case errors.Is(err, io.ErrUnexpectedEOF):
		r.fail(cutShort)
		return r.rest
	case err != nil:
		r.fail(malformed)
	}
	r.rest = r.rest[len(object):]
	return string(object)
}

// callObject reads a call that is a JSON object. Models mix up the two keys for the arguments, and some quote them.
func (r *reader) callObject(tools []tool) {
	object := r.jsonObject()
	if r.state != sound {
		return
	}
	var call struct {
		Name                  string
		Arguments, Parameters json.RawMessage
	}
	err := json.Unmarshal([]byte(object), &call)
	if call.Arguments == nil {
		call.Arguments = call.Parameters
	}
	arguments := "{}" // which null leaves as it is
	if call.Arguments != nil && json.Unmarshal(call.Arguments, &arguments) != nil {
		arguments = string(call.Arguments)
	}
	i := slices.IndexFunc(tools, func(t tool) bool { return t.name == call.Name })
	if err != nil || i < 0 || !strings.HasPrefix(arguments, "{") || !json.Valid([]byte(arguments)) {
		r.fail(malformed)
		return
	}
	r.tool, r.arguments = tools[i], []byte(arguments)
}
