package pipeline_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/models"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tensor"
	"github.com/wick/wick/tokenizer"
)

// Agreement with transformers is tested in tests/encoder_tasks_test.go.

var bracketTokens = []string{"[UNK]", "[CLS]", "[SEP]", "é", "##é", "(", ")"}

const opening, closing = 5, 6

// brackets finds a phrase in brackets, and only if its window has both of them.
type brackets struct{ labels []string }

func (b brackets) Forward(ids, _ *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	var logits []float32
	for _, window := range step.Split(ids) {
		tokens := tensor.ToSlice[int](window)
		first, last := slices.Index(tokens, opening), slices.Index(tokens, closing)
		if first < 0 || last < first {
			first, last = 0, 0
		}
		for i := range tokens {
			holds := map[string]bool{"start": i == first, "end": i == last, "B-X": i == first, "I-X": first < i && i <= last}
			holds["O"] = last == 0 || i < first || i > last
			for _, label := range b.labels {
				logits = append(logits, map[bool]float32{true: 20}[holds[label]])
			}
		}
	}
	return tensor.FromSlice(ids, logits, ids.Dim(0), len(b.labels))
}

func (b brackets) Info() models.TokenClassifierInfo {
	info := models.EncoderInfo{VocabSize: len(bracketTokens), ContextLength: 64}
	return models.TokenClassifierInfo{EncoderInfo: info, Labels: b.labels}
}

func bracketTasks(t *testing.T) (*pipeline.Tagger, *pipeline.Answerer) {
	tok := succeed(tokenizer.New(tokenizer.Vocabulary{
		Algorithm: tokenizer.WordPiece, Tokens: bracketTokens, Prefix: []int{1}, Suffix: []int{2},
	}))
	tagger := succeed(pipeline.NewTagger(brackets{[]string{"O", "B-X", "I-X"}}, tok, device.CPU()))
	answerer := succeed(pipeline.NewAnswerer(brackets{[]string{"start", "end"}}, tok, device.CPU()))
	t.Cleanup(func() { tagger.Close(); answerer.Close() })
	return tagger, answerer
}

func TestNothingIsLostAtTheSeams(t *testing.T) {
	const phrase, word = "(é ééé éééé ééééé)", "é " // 15 tokens, and 1
	var texts []string
	for before := range 150 {
		texts = append(texts, strings.Repeat(word, before)+phrase+strings.Repeat(" é", 149-before))
	}
	// These put it across the end of the first piece that is tokenised.
	for _, before := range []int{65536/len(word) - 5, 65536/len(word) - 1} {
		texts = append(texts, strings.Repeat(word, before)+phrase+" é")
	}
	tagger, answerer := bracketTasks(t)
	taggings, answers := succeed(tagger.Tag(t.Context(), texts)), succeed(answerer.Answer(t.Context(), "é", texts))
	for i, text := range texts {
		start := strings.Index(text, phrase)
		want := pipeline.Entity{Text: phrase, Label: "X", Score: 1, Start: start, End: start + len(phrase)}
		if got := taggings[i].Entities; len(got) != 1 || got[0] != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
		if got := answers[i]; got.Text != phrase || got.Start != want.Start || got.End != want.End || got.Score < 0.99 {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestTextsWithoutTokens(t *testing.T) {
	tagger, answerer := bracketTasks(t)
	texts := []string{"", " \n", "(é)"}
	taggings, answers := succeed(tagger.Tag(t.Context(), texts)), succeed(answerer.Answer(t.Context(), "é", texts))
	for i := range 2 {
		if taggings[i].Entities == nil || len(taggings[i].Entities) > 0 || answers[i] != (pipeline.Excerpt{}) {
			t.Errorf("%q: got %+v and %+v", texts[i], taggings[i], answers[i])
		}
	}
	if answers[2].Text != texts[2] {
		t.Errorf("after them, got %+v", answers[2])
	}
}

func TestBadInputForTheLaterEncoderTasks(t *testing.T) {
	ctx, long := t.Context(), strings.Repeat("é ", 100)
	tagger, answerer := bracketTasks(t)
	zeroShot := func(model string, candidates pipeline.Candidates) error {
		c := succeed(pipeline.OpenClassifier(ctx, "../weights/"+model))
		defer c.Close()
		return failure(c.ZeroShot(ctx, []string{"a"}, candidates))
	}
	one := []string{"a"}
	for cause, err := range map[string]error{
		"index 1 is not UTF-8":          failure(tagger.Tag(ctx, []string{"", "\xff"})),
		"question is empty":             failure(answerer.Answer(ctx, " ", one)),
		"question is not UTF-8":         failure(answerer.Answer(ctx, "\xff", one)),
		"question leaves none":          failure(answerer.Answer(ctx, long, one)),
		"windows of at least 28 tokens": failure(answerer.Answer(ctx, long[:3*40], []string{long})),
		"answers questions":             failure(pipeline.OpenTagger(ctx, "../weights/tiny-deberta-answerer")),
		"tags texts":                    failure(pipeline.OpenAnswerer(ctx, "../weights/tiny-bert-tagger")),
		"judges entailment":             zeroShot("tiny-distilbert", pipeline.Candidates{Labels: one}),
		"no labels":                     zeroShot("tiny-deberta", pipeline.Candidates{}),
		"label at index 1 is empty":     zeroShot("tiny-deberta", pipeline.Candidates{Labels: []string{"a", " "}}),
		"one {}":                        zeroShot("tiny-deberta", pipeline.Candidates{Labels: one, Template: "a"}),
		"template leaves none":          zeroShot("tiny-deberta", pipeline.Candidates{Labels: []string{long}}),
	} {
		if !errors.Is(err, pipeline.ErrInvalidInput) || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want invalid input: %s", err, cause)
		}
	}
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	if _, err := tagger.Tag(cancelled, []string{long}); !errors.Is(err, context.Canceled) {
		t.Errorf("after cancelling: %v", err)
	}
}

func failure[T any](_ T, err error) error { return err }

func TestTheTasksOfTheLaterEncoders(t *testing.T) {
	for name, want := range map[string]string{
		"bert-tagger": "[tag embed]", "deberta-answerer": "[answer embed]", "bart-entailment": "[classify]",
		"modernbert": "[rerank classify embed]", "qwen3-reranker": "[rerank generate]", "qwen3-classifier": "[classify]",
		"qwen3-embedding": "[embed]", "embeddinggemma": "[embed]", "qwen3": "[generate]",
	} {
		checkpoint := succeed(loader.Open(t.Context(), "../weights/tiny-"+name))
		if got, err := pipeline.Tasks(t.Context(), checkpoint); fmt.Sprint(got) != want {
			t.Errorf("%s: got %v, %v; want %s", name, got, err, want)
		}
		checkpoint.Close()
	}
}
