package main

import (
	"fmt"
	"strings"
	"testing"
)

func TestAnswersWrapBetweenWords(t *testing.T) {
	for text, want := range map[string]string{
		"one two three well-known ab cdefghi j":        "one two\nthree\nwell-known\nab cdefghi\nj",
		"  - é e\u0301 a\u00a0b c\n\n\tab c":           "  - é e\u0301\na\u00a0b c\n\n\tab\nc",
		"see https://a.example/long/path ok then":      "see\nhttps://a.example/long/path ok\nthen",
		"今日は晴れ。明日は雨です。":                                "今日は晴\nれ。明日は\n雨です。",
		"```go\nif a == b { c() }\n```\none two three": "```go\nif a == b { c() }\n```\none two\nthree",
	} {
		for _, pieces := range [][]string{{text}, strings.Split(text, "")} {
			var got strings.Builder
			w := &wordWrapper{out: &got, width: 10}
			for _, piece := range append(pieces, "\n") {
				fmt.Fprint(w, piece)
			}
			if got.String() != want+"\n" {
				t.Errorf("in %d pieces: got %q, want %q", len(pieces), got.String(), want)
			}
		}
	}
}
