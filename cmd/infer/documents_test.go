package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/pipeline"
)

const (
	tinyTagger   = "../../weights/tiny-bert-tagger"
	tinyAnswerer = "../../weights/tiny-deberta-answerer"
	tinyEntailer = "../../weights/tiny-deberta"
)

func TestTagCountsTheBytesOfTheWholeInput(t *testing.T) {
	clean := strings.Repeat("Où est Ada?\nShe is at the hôtel.\n", 20)
	var counts []int
	for _, saved := range []string{clean, "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n")} {
		results := inferJSON[pipeline.Tagging](t, saved, "tag", "-m", tinyTagger)
		if len(results) != 1 || len(results[0].Entities) == 0 {
			t.Fatalf("got %+v", results)
		}
		for _, e := range results[0].Entities {
			if saved[e.Start:e.End] != e.Text {
				t.Errorf("%+v points to %q", e, saved[e.Start:e.End])
			}
		}
		counts = append(counts, len(results[0].Entities))
	}
	if counts[0] != counts[1] {
		t.Errorf("the clean text and the saved one have %v entities", counts)
	}
}

func TestAnswerTakesLinesOnRequest(t *testing.T) {
	texts := []string{"Ada was born in London.", "The fox jumps."}
	args := []string{"answer", "-m", tinyAnswerer, "--question", "Who?"}
	got := inferJSON[pipeline.Excerpt](t, strings.Join(texts, "\n\n"), append(args, "--lines")...)
	if want := inferJSON[pipeline.Excerpt](t, "", append(args, texts...)...); len(got) != 2 || !slices.Equal(got, want) {
		t.Errorf("got %+v from lines, and %+v from arguments", got, want)
	}
}

func TestClassifyTakesLabelsOrAPair(t *testing.T) {
	got := inferJSON[pipeline.Classification](t, "", "classify", "-m", tinyEntailer, "--labels", "a, b c", "text")[0].Labels
	if len(got) != 2 || !slices.ContainsFunc(got, func(l pipeline.Label) bool { return l.Name == "b c" }) {
		t.Errorf("got %+v", got)
	}
	paired := inferJSON[pipeline.Classification](t, "", "classify", "-m", tinyEntailer, "--pair", "another", "text")[0]
	if alone := inferJSON[pipeline.Classification](t, "", "classify", "-m", tinyEntailer, "text")[0]; paired.Tokens <= alone.Tokens {
		t.Errorf("read %d tokens of the pair, and %d of the first text", paired.Tokens, alone.Tokens)
	}
}

func TestTheLaterEncoderCommandsNameTheirFailures(t *testing.T) {
	requireFailure(t, "--question", "", "answer", "text")
	requireFailure(t, "UTF-8", "caf\xe9", "tag")
	requireFailure(t, "no token-classification", "", "tag", "-m", tinyBERT, "text")
	requireFailure(t, "--labels is empty", "", "classify", "--labels", "a,,b", "text")
	requireFailure(t, "give labels", "", "classify", "--multi-label", "text")
	requireFailure(t, "{}", "", "classify", "--labels", "a", "--template", "about", "text")
	requireFailure(t, "pair", "", "classify", "--labels", "a", "--pair", "b", "text")
}
