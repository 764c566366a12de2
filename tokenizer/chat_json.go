package tokenizer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/ardanlabs/jinja"
)

// templateValue converts a Go value by way of its JSON, which keeps the keys of structs and raw messages in order.
func templateValue(v any) (jinja.Value, error) {
	data, err := json.Marshal(v)
	if err != nil {
		return jinja.None(), err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return readValue(decoder)
}

func readValue(decoder *json.Decoder) (jinja.Value, error) {
	token, err := decoder.Token()
	if err != nil {
		return jinja.None(), err
	}
	switch token := token.(type) {
	case json.Number:
		if n, err := token.Int64(); err == nil {
			return jinja.NewInt(n), nil
		}
		f, err := token.Float64()
		return jinja.NewFloat(f), err
	case json.Delim:
		var items []jinja.Value // of an object, keys and values by turns
		for decoder.More() {
			item, err := readValue(decoder)
			if err != nil {
				return item, err
			}
			items = append(items, item)
		}
		if _, err := decoder.Token(); err != nil || token == '[' {
			return jinja.NewList(items), err
		}
		object := jinja.NewDict()
		for pair := range slices.Chunk(items, 2) {
			object.AsDict().Set(pair[0].AsString(), pair[1])
		}
		return object, nil
	}
	return jinja.FromGoValue(token), nil
}

// toJSON is the tojson filter as transformers defines it: Python's json.dumps, by default without ASCII escapes.
func toJSON(args []jinja.Value, named map[string]jinja.Value) (jinja.Value, error) {
	option := func(position int, name string) jinja.Value {
		if position < len(args) {
			return args[position]
		}
		if value, ok := named[name]; ok {
			return value
		}
		return jinja.None()
	}
	w := jsonWriter{ascii: option(1, "ensure_ascii").IsTruthy(), sorted: option(4, "sort_keys").IsTruthy(), comma: ", ", colon: ": "}
	if indent := option(2, "indent"); indent.IsInt() {
		w.comma, w.newline, w.indent = ",", "\n", strings.Repeat(" ", int(indent.AsInt()))
	} else if indent.IsString() {
		w.comma, w.newline, w.indent = ",", "\n", indent.AsString()
	}
	if separators := option(3, "separators"); separators.IsList() {
		w.comma, w.colon = separators.AsList().Get(0).AsString(), separators.AsList().Get(1).AsString()
	}
	err := w.value(args[0], w.newline)
	return jinja.NewString(w.String()), err
}

type jsonWriter struct {
	strings.Builder
	ascii, sorted   bool
	comma, colon    string
	newline, indent string
}

// value writes v. margin starts a line at its depth, and is empty when all goes on one line.
func (w *jsonWriter) value(v jinja.Value, margin string) error {
	switch {
	case v.IsNone():
		w.WriteString("null")
	case v.IsBool():
		w.WriteString(strconv.FormatBool(v.AsBool()))
	case v.IsInt():
		w.WriteString(strconv.FormatInt(v.AsInt(), 10))
	case v.IsFloat():
		w.WriteString(pythonFloat(v.AsFloat()))
	case v.IsString():
		w.quote(v.AsString())
	case v.IsList():
		items := v.AsList().Items
		return w.container("[]", len(items), margin, func(i int) error { return w.value(items[i], margin+w.indent) })
	case v.IsDict():
		keys := v.AsDict().Keys
		if w.sorted {
			keys = slices.Sorted(slices.Values(keys))
		}
		return w.container("{}", len(keys), margin, func(i int) error {
			w.quote(keys[i])
			w.WriteString(w.colon)
			return w.value(v.AsDict().Data[keys[i]], margin+w.indent)
		})
	default:
		return errors.New("tojson of an undefined value")
	}
	return nil
}

func (w *jsonWriter) container(brackets string, n int, margin string, item func(i int) error) error {
	w.WriteByte(brackets[0])
	for i := range n {
		if i > 0 {
			w.WriteString(w.comma)
		}
		w.WriteString(margin + w.indent)
		if err := item(i); err != nil {
			return err
		}
	}
	if n > 0 {
		w.WriteString(margin)
	}
	return w.WriteByte(brackets[1])
}

func (w *jsonWriter) quote(s string) {
	w.WriteByte('"')
	for _, r := range s {
		if i := strings.IndexRune("\"\\\b\f\n\r\t", r); i >= 0 {
			w.Write([]byte{'\\', `"\bfnrt`[i]})
		} else if r < ' ' || w.ascii && r > '~' {
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(w, `\u%04x`, unit)
			}
		} else {
			w.WriteRune(r)
		}
	}
	w.WriteByte('"')
}
