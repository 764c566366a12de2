package transcript

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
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

// spoken returns a segment whose words, which "|" parts, each take the given time.
func spoken(text string, each time.Duration) (s pipeline.Segment) {
	for word := range strings.SplitSeq(text, "|") {
		s.Words = append(s.Words, pipeline.Word{Text: word, Start: s.End, End: s.End + each, Probability: 0.5})
		s.Text, s.End = s.Text+word, s.End+each
	}
	return s
}

func TestWordsInJSON(t *testing.T) {
	var out strings.Builder
	w, _ := NewWriter(&out, "json")
	w.ListWords()
	if err := errors.Join(w.Write(spoken(" Hi,", time.Second)), w.Finish(time.Second)); err != nil {
		t.Fatal(err)
	}
	const times = `"start":0,"end":1,"probability":0.5}]`
	if want := `"words":[{"word":" Hi,",` + times + `}],"words":[{"word":"Hi,",` + times; !strings.Contains(out.String(), want) {
		t.Errorf("got %s, want %s in it", out.String(), want)
	}
}

func TestCuesHaveTwoReadableLines(t *testing.T) {
	const quick = 100 * time.Millisecond
	words := strings.NewReplacer(" ", "| ", "-", "|-").Replace
	for _, c := range []struct {
		segment pipeline.Segment
		want    string
	}{
		{spoken(words("One line is enough."), quick), "0s-400ms One line is enough."},
		{
			spoken(words("And so, my fellow Americans, ask not what your country can do for you, ask what you can do."), quick),
			"0s-1.4s And so, my fellow Americans, ask not/what your country can do for you, 1.4s-1.9s ask what you can do.",
		},
		{
			spoken(words("It is a long way to the well-known house on the hill"), quick),
			"0s-1.3s It is a long way to the/well-known house on the hill",
		},
		{spoken(words("far too slow for one"), 2*time.Second), "0s-4s far too 4s-10s slow for one"},
		{spoken(words("Yes. No."), 0), "0s-300ms Yes. No."},
		{
			spoken(strings.Repeat("中文|", 11)+"字。", quick),
			"0s-1.2s " + strings.Repeat("中文", 6) + "/" + strings.Repeat("中文", 5) + "字。",
		},
	} {
		var got []string
		for _, cue := range cuesOf(c.segment, 0) {
			got = append(got, fmt.Sprintf("%v-%v %s", cue.start, cue.end, strings.Join(cue.lines, "/")))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("got %q, want %s", got, c.want)
		}
	}
}

func TestCuesKeepAllTheTextInOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := strings.Split(" a| word| extraordinarily|,|.|-like| |\n\n|中|文。|สวัส|ดี|์", "|")
	for range 300 {
		chosen := make([]string, 1+random.IntN(60))
		for i := range chosen {
			chosen[i] = pieces[random.IntN(len(pieces))]
		}
		s := spoken("x|"+strings.Join(chosen, "|"), time.Duration(random.IntN(900))*time.Millisecond)
		text, shown := "", time.Second
		for _, c := range cuesOf(s, shown) {
			isBad := func(line string) bool { return line == "" || widthOf(line) > lineWidth }
			if len(c.lines) > 2 || slices.ContainsFunc(c.lines, isBad) || c.start < shown || c.end <= c.start {
				t.Fatalf("%q: the cue %v follows one until %v", chosen, c, shown)
			}
			text, shown = text+strings.Join(c.lines, ""), c.end
		}
		if strings.ReplaceAll(text, " ", "") != strings.Join(strings.Fields(s.Text), "") {
			t.Fatalf("%q became %q", s.Text, text)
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
