package tokenizer

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/ardanlabs/jinja"
)

// toString is Python's str, which is how Jinja prints a value.
func toString(args []jinja.Value, _ map[string]jinja.Value) (jinja.Value, error) {
	switch v := args[0]; {
	case v.IsString():
		return v, nil
	case v.IsUndefined():
		return jinja.NewString(""), nil
	default:
		return jinja.NewString(pythonRepr(v)), nil
	}
}

func pythonRepr(v jinja.Value) string {
	var items []string
	switch {
	case v.IsFloat():
		return pythonFloat(v.AsFloat())
	case v.IsString():
		return pythonQuote(v.AsString())
	case v.IsList():
		for _, item := range v.AsList().Items {
			items = append(items, pythonRepr(item))
		}
		return "[" + strings.Join(items, ", ") + "]"
	case v.IsDict():
		for _, key := range v.AsDict().Keys {
			items = append(items, pythonQuote(key)+": "+pythonRepr(v.AsDict().Data[key]))
		}
		return "{" + strings.Join(items, ", ") + "}"
	}
	return v.String()
}

func pythonQuote(s string) string {
	quote := '\''
	if strings.Contains(s, "'") && !strings.Contains(s, `"`) {
		quote = '"'
	}
	out := []byte{byte(quote)}
	for _, r := range s {
		switch {
		case r == quote:
			out = append(out, '\\', byte(r))
		case r == '\'':
			out = append(out, '\'')
		case r < 0x100 && !strconv.IsPrint(r) && !strings.ContainsRune("\t\n\r", r):
			out = fmt.Appendf(out, `\x%02x`, r)
		default:
			escaped := strconv.QuoteRune(r)
			out = append(out, escaped[1:len(escaped)-1]...)
		}
	}
	return string(append(out, byte(quote)))
}

// pythonFloat is Python's repr of f.
func pythonFloat(f float64) string {
	if size := math.Abs(f); size != 0 && (size < 1e-4 || size >= 1e16) {
		return strconv.FormatFloat(f, 'e', -1, 64)
	}
	text := strconv.FormatFloat(f, 'f', -1, 64)
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return text
}
