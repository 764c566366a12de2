package transcript

import (
	"strings"
	"testing"
	"time"

	"github.com/wick/wick/pipeline"
)

func written(t *testing.T, format string, segments ...pipeline.Segment) string {
	t.Helper()
	var out strings.Builder
	w, err := NewWriter(&out, format)
	for i := 0; err == nil && i < len(segments); i++ {
		err = w.Write(segments[i])
	}
	if err != nil || w.Finish(2*time.Second) != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestFormats(t *testing.T) {
	segments := []pipeline.Segment{
		{Start: 20 * time.Millisecond, End: 1500 * time.Millisecond, Text: " Grüß", IDs: []int{7}, Language: "de", LogProb: -0.5},
		{Start: 61 * time.Second, End: 100*time.Hour + time.Second, Text: " Gott.", IDs: []int{8}, Language: "de", Temperature: 0.2, WindowStart: time.Minute},
	}
	for format, want := range map[string][2]string{ // with and without speech
		"text": {"Grüß\nGott.\n", ""},
		"srt":  {"1\n00:00:00,020 --> 00:00:01,500\nGrüß\n\n2\n00:01:01,000 --> 100:00:01,000\nGott.\n\n", ""},
		"vtt":  {"WEBVTT\n\n00:00:00.020 --> 00:00:01.500\nGrüß\n\n00:01:01.000 --> 100:00:01.000\nGott.\n\n", "WEBVTT\n\n"},
		"json": {
			`{"text":"Grüß Gott.","language":"de","duration":2,"segments":[` +
				`{"id":0,"seek":0,"start":0.02,"end":1.5,"text":" Grüß","tokens":[7],"temperature":0,"avg_logprob":-0.5,"compression_ratio":0,"no_speech_prob":0},` +
				`{"id":1,"seek":6000,"start":61,"end":360001,"text":" Gott.","tokens":[8],"temperature":0.2,"avg_logprob":0,"compression_ratio":0,"no_speech_prob":0}]}` + "\n",
			`{"text":"","language":"","duration":2,"segments":[]}` + "\n",
		},
	} {
		if got := [2]string{written(t, format, segments...), written(t, format)}; got != want {
			t.Errorf("%s:\ngot  %q\nwant %q", format, got, want)
		}
	}
}

func TestTextStaysText(t *testing.T) {
	hostile := pipeline.Segment{Text: "a\r\n\n<i>b & {\\an8}\x1b --> c"}
	for format, want := range map[string]string{
		"text": "a <i>b & {\\an8} --> c",
		"vtt":  "a &lt;i&gt;b &amp; {\\an8} --&gt; c",
		"srt":  "a <\u2060i>b & {\u2060\\\u2060an8} --\u2060> c",
	} {
		if got := written(t, format, hostile); !strings.HasSuffix(strings.TrimSpace("\n"+got), want) {
			t.Errorf("%s: got %q, want %q", format, got, want)
		}
	}
}
