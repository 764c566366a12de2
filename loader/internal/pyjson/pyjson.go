// Package pyjson makes standard JSON of what Python's json module writes.
package pyjson

import (
	"bytes"
	"regexp"
)

// standIns are the values that take the place of the numbers that JSON lacks. A setting that is read as a number
// refuses the string, and one that is not read does no harm.
var standIns = map[string]string{
	"Infinity": "1.7976931348623157e308", "-Infinity": "-1.7976931348623157e308", "NaN": `"NaN"`,
}

// tokens matches such a number as transformers 5 spells it, a string, to pass over it, or the bare number.
var tokens = regexp.MustCompile(`\{\s*"__float__"\s*:\s*"(-?Infinity|NaN)"\s*\}|"(?s:[^"\\]|\\.)*"|(-?Infinity|NaN)`)

// Standardize replaces Infinity and -Infinity by the extremes of float64, and NaN by a string. Lines keep their numbers.
func Standardize(data []byte) []byte {
	if !bytes.Contains(data, []byte("Infinity")) && !bytes.Contains(data, []byte("NaN")) {
		return data
	}
	return tokens.ReplaceAllFunc(data, func(token []byte) []byte {
		if token[0] == '"' {
			return token
		}
		match := tokens.FindSubmatch(token)
		lineEnds := bytes.Repeat([]byte("\n"), bytes.Count(token, []byte("\n")))
		return append([]byte(standIns[string(match[1])+string(match[2])]), lineEnds...)
	})
}
