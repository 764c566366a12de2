package tokenizer

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/ardanlabs/jinja"
)

const stringLiteral = `"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`

var (
	templateTag = regexp.MustCompile(`(?s)\{#.*?#\}|\{%(?:` + stringLiteral + `|[^"'])*?%\}|\{\{(?:` + stringLiteral + `|[^"'])*?\}\}`)

	// misread matches what the engine would take differently from Jinja, and strings, so as to pass over them.
	misread = regexp.MustCompile(`(?s)` + stringLiteral + `|\|\s*(tojson|string)\b|\.([lr]?strip)\(\s*\)|\bsameas\s+(\w+)`)
)

// pythonSpace is what Python's str.strip removes.
const pythonSpace = " \t\n\v\f\r\x1c\x1d\x1e\x1f\u0085\u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007" +
	"\u2008\u2009\u200a\u2028\u2029\u202f\u205f\u3000"

// adaptTemplate rewrites a template so that the engine renders it as Jinja does in transformers, and returns the
// variables that the result needs. The text between tags moves into a variable, already trimmed, because the engine's
// own trimming reaches past neighbouring tags.
func adaptTemplate(source string) (string, map[string]jinja.Value) {
	source = strings.TrimSuffix(strings.ReplaceAll(strings.TrimPrefix(source, "\ufeff"), "\r\n", "\n"), "\n")
	var (
		adapted  strings.Builder
		texts    []jinja.Value
		previous string
	)
	tags := append(templateTag.FindAllString(source, -1), "")
	for i, text := range templateTag.Split(source, -1) {
		if strings.Contains(text, "{{") || strings.Contains(text, "{%") {
			adapted.WriteString(text) // an unclosed tag, for the engine to report
		} else if text = trimBetween(previous, text, tags[i]); text != "" {
			fmt.Fprintf(&adapted, "{{ python_texts[%d] }}", len(texts))
			texts = append(texts, jinja.NewString(text))
		}
		adapted.WriteString(adaptTag(tags[i]))
		previous = tags[i]
	}
	return adapted.String(), map[string]jinja.Value{
		"python_texts":  jinja.NewList(texts),
		"python_tojson": jinja.NewCallable("tojson", toJSON),
		"python_string": jinja.NewCallable("string", toString),
		"python_space":  jinja.NewString(pythonSpace),
	}
}

// trimBetween applies the minus signs of the tags around text, and Jinja's lstrip_blocks and trim_blocks.
// A tag is empty at either end of the template.
func trimBetween(before, text, after string) string {
	if after != "" && after[2] == '-' {
		text = strings.TrimRight(text, pythonSpace)
	} else if after != "" && after[1] != '{' && after[2] != '+' {
		if rest := strings.TrimRight(text, " \t"); strings.HasSuffix(rest, "\n") || rest == "" && before == "" {
			text = rest
		}
	}
	if n := len(before); n > 0 && before[n-3] == '-' {
		text = strings.TrimLeft(text, pythonSpace)
	} else if n > 0 && before[n-2] != '}' && before[n-3] != '+' {
		text = strings.TrimPrefix(text, "\n")
	}
	return text
}

// adaptTag gives a tag Python's meaning. The engine's built-in filters cannot be replaced, so their uses are renamed.
func adaptTag(tag string) string {
	if tag == "" || tag[1] == '#' {
		return ""
	}
	code := misread.ReplaceAllStringFunc(strings.Trim(tag[2:len(tag)-2], "-+"), func(match string) string {
		switch groups := misread.FindStringSubmatch(match); {
		case groups[1] != "":
			return "|python_" + groups[1]
		case groups[2] != "":
			return "." + groups[2] + "(python_space)"
		case groups[3] != "":
			return "sameas(" + groups[3] + ")"
		}
		return match
	})
	if tag[1] == '{' {
		return "{{ (" + code + ")|python_string }}"
	}
	return "{% " + code + " %}"
}

// timeLayouts maps C's strftime directives to Go's layouts.
var timeLayouts = map[string]string{
	"%Y": "2006", "%y": "06", "%m": "01", "%-m": "1", "%B": "January", "%b": "Jan", "%d": "02", "%-d": "2", "%e": "_2",
	"%j": "002", "%A": "Monday", "%a": "Mon", "%H": "15", "%I": "03", "%-I": "3", "%M": "04", "%S": "05", "%p": "PM",
	"%F": time.DateOnly, "%T": time.TimeOnly, "%R": "15:04", "%D": "01/02/06", "%%": "%",
}

var timeDirective = regexp.MustCompile(`%-?.`)

func strftimeFunction(now time.Time) jinja.Value {
	return jinja.NewCallable("strftime_now", func(args []jinja.Value, _ map[string]jinja.Value) (jinja.Value, error) {
		if len(args) != 1 || !args[0].IsString() {
			return jinja.None(), errors.New("strftime_now takes one string")
		}
		var err error
		text := timeDirective.ReplaceAllStringFunc(args[0].AsString(), func(directive string) string {
			layout, ok := timeLayouts[directive]
			if !ok {
				err = unsupportedError{"strftime directive", directive}
			}
			return now.Format(layout)
		})
		return jinja.NewString(text), err
	})
}
