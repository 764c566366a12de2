package pyjson

import (
	"bytes"
	"encoding/json"
	"testing"
)

var examples = map[string]string{
	`{"a": [0.0, Infinity], "b": -Infinity}`: `{"a": [0.0, 1.7976931348623157e308], "b": -1.7976931348623157e308}`,
	`{"NaN": NaN, "s": "\"Infinity\\"}`:      `{"NaN": "NaN", "s": "\"Infinity\\"}`,
	"[{\n\"__float__\": \"Infinity\"\n}]":    "[1.7976931348623157e308\n\n]",
}

func TestStandardize(t *testing.T) {
	for python, want := range examples {
		if got := Standardize([]byte(python)); string(got) != want {
			t.Errorf("%s became %s", python, got)
		}
	}
}

func FuzzStandardize(f *testing.F) {
	for python, standard := range examples {
		f.Add([]byte(python))
		f.Add([]byte(standard))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		got := Standardize(data)
		changed := json.Valid(data) && !bytes.Contains(data, []byte("__float__")) && !bytes.Equal(got, data)
		if changed || bytes.Count(got, []byte("\n")) != bytes.Count(data, []byte("\n")) {
			t.Errorf("%q became %q", data, got)
		}
	})
}
