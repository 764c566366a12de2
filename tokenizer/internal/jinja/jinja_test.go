package jinja

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"
)

// A snippet is a template with what Jinja2 made of it. tests/reference/jinja_snippets.py records them.
type snippet struct{ Template, Text, Error string }

func readSnippets(t testing.TB) (snippets []snippet, variables map[string]any) {
	decode := func(data []byte, to any) {
		if err := json.Unmarshal(data, to); err != nil {
			t.Fatal(err)
		}
	}
	read := func(name string) []byte {
		data, err := os.ReadFile("testdata/" + name)
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	for line := range bytes.Lines(read("snippets.jsonl")) {
		var s snippet
		decode(line, &s)
		snippets = append(snippets, s)
	}
	var raw map[string]json.RawMessage
	decode(read("variables.json"), &raw)
	variables = map[string]any{}
	for name, value := range raw {
		variables[name] = value
	}
	return snippets, variables
}

func render(ctx context.Context, source string, variables map[string]any) (string, error) {
	template, err := Parse(source)
	if err != nil {
		return "", err
	}
	return template.Render(ctx, variables, time.Time{})
}

// isBug reports whether an error is a fault of the interpreter, such as an index out of range.
func isBug(err error) bool {
	_, ok := errors.AsType[runtime.Error](err)
	return ok
}

func TestSnippetsRenderAsInJinja2(t *testing.T) {
	snippets, variables := readSnippets(t)
	for _, want := range snippets {
		got, err := render(t.Context(), want.Template, variables)
		if got != want.Text || (err != nil) != (want.Error != "") || isBug(err) {
			t.Errorf("%s\n got %q, %v\nwant %q, %s", want.Template, got, err, want.Text, want.Error)
		}
	}
}

func TestWhatJinja2RefusesButTemplatesRelyOn(t *testing.T) {
	for _, c := range [][2]string{
		{`{{ 'a' + none + missing + 1 + [true] }} {{ missing + 1 }}`, "a1[True] 1"},
		{`{{ missing.a[0][1:] is defined }} {{ none | length }} {{ missing | int }}`, "False 0 0"},
		{`{{ none | list }} {{ missing | dictsort }}`, "[] []"},
		{`{{ ['a' in none, none in 'a', missing > 0, none <= 0] | select | list }}`, "[]"},
		{`{% set l = [1] %}{{ l.append(2) or l.insert(0, 3) or l.extend([4]) or l.pop(1) }} {{ l }}`, "1 [3, 2, 4]"},
		{`{% set d = {'a': 1} %}{{ d.update(b=2) or d.pop('a') }} {{ d }}`, "1 {'b': 2}"},
		{`{{ '{"b": 1.0, "a": [null]}' | from_json }}`, "{'b': 1.0, 'a': [None]}"},
	} {
		if got, err := render(t.Context(), c[0], nil); got != c[1] || err != nil {
			t.Errorf("%s: got %q, %v; want %q", c[0], got, err, c[1])
		}
	}
}

func TestErrorsNameTheLine(t *testing.T) {
	for source, want := range map[string]string{
		"a\n{{ x":            "line 2: unclosed {{",
		"{# \n #}\n{% if %}": "line 3: expected an expression",
		"{% if true %}\n\n{{ user.name.strip() }}{% endif %}": `line 3: cannot call the undefined "user"`,
		"\n{{ raise_exception('My words') }}":                 "My words",
	} {
		if _, err := render(t.Context(), source, nil); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", source, err, want)
		}
	}
}

func FuzzTemplate(f *testing.F) {
	snippets, variables := readSnippets(f)
	for _, s := range snippets {
		f.Add(s.Template)
	}
	f.Fuzz(func(t *testing.T, source string) {
		if _, err := render(t.Context(), source, variables); isBug(err) {
			t.Fatal(err)
		}
	})
}

// FuzzJSON checks that JSON means the same to encoding/json after a template has read and written it.
func FuzzJSON(f *testing.F) {
	for _, seed := range []string{
		`{"a": [1, -2.5e3, {"b": null}, [], {}], "a": "\u00e9\ud83d\ude00\ud800\"", "]": ","}`,
		" [ [ ] ,true\n]", "-0", "\"\xff\"", "123456789012345678901234567890",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var got, want any
		if json.Unmarshal(data, &want) != nil {
			return
		}
		text, err := render(t.Context(), "{{ x | tojson }}", map[string]any{"x": json.RawMessage(data)})
		if errors.Is(err, ErrLimit) {
			return
		}
		if err = errors.Join(err, json.Unmarshal([]byte(text), &got)); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%q became %q, %v", data, text, err)
		}
	})
}
