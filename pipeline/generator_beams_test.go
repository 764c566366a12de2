package pipeline_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tensor"
)

func openSeeded(t *testing.T, name string, opts ...pipeline.Option) *pipeline.Generator {
	opts = append(opts, pipeline.KVDType(tensor.F32), pipeline.Threads(1))
	g := succeed(pipeline.OpenGenerator(t.Context(), "../weights/"+name, opts...))
	t.Cleanup(func() { g.Close() })
	return g
}

func TestBeamsRefuseWhatTheyCannotDo(t *testing.T) {
	g := openSeeded(t, "tiny-llama")
	for want, opts := range map[string][]pipeline.GenerateOption{
		"from 1 to 64, not 0":   {pipeline.Beams(0)},
		"from 1 to 64, not 65":  {pipeline.Beams(65)},
		"length penalty":        {pipeline.LengthPenalty(math.NaN())},
		"minimum number":        {pipeline.MinTokens(-1)},
		"may not repeat":        {pipeline.NoRepeatNGram(-1)},
		"go with a temperature": {pipeline.Beams(3), pipeline.Temperature(0.5)},
		"go with a schema":      {pipeline.Beams(3), pipeline.JSONObject()},
		"cannot give 3 answers": {pipeline.Beams(2)},
	} {
		_, err := pipeline.Collect(g.Answers(t.Context(), []pipeline.Input{pipeline.TextInput("a")}, 3, opts...))
		if !errors.Is(err, pipeline.ErrInvalidInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAModelsOwnBeamsYieldToSamplingAndSchemas(t *testing.T) {
	g := openSeeded(t, "tiny-bart")
	answer := func(opts ...pipeline.GenerateOption) pipeline.Answer {
		return succeed(pipeline.Collect(g.Generate(t.Context(), "The maps.", append(opts, pipeline.Seed(1))...)))
	}
	searched, sampled := answer(), answer(pipeline.Temperature(1))
	if sampled.Text == searched.Text || sampled.Text != answer(pipeline.Temperature(1), pipeline.Beams(1)).Text {
		t.Errorf("sampled %q, and searched %q", sampled.Text, searched.Text)
	}
	if got := answer(pipeline.JSONSchema([]byte(`{"const": 12}`))); strings.TrimSpace(got.Text) != "12" {
		t.Errorf("got %q under a schema", got.Text)
	}
	if searched.Reason != pipeline.FinishLength {
		t.Errorf("an answer whose stop token was forced ended with %q", searched.Reason)
	}
}

func TestASearchStreamsWhatAllItsBeamsAgreeOn(t *testing.T) {
	g := openSeeded(t, "opticks")
	opts := []pipeline.GenerateOption{pipeline.Beams(3), pipeline.MaxTokens(400), pipeline.StopIDs()}
	for piece, err := range g.Generate(t.Context(), "The Rays of", opts...) {
		if succeed(piece, err); g.Stats().Running != 1 {
			t.Error("the first piece came only after the search")
		}
		break
	}
}

// Forks of state that cannot rewind, or that forgets, must give what one sequence gives.
func TestBeamsHaveTheLogProbsOfTheirTokens(t *testing.T) {
	for _, name := range []string{"tiny-mistral", "tiny-lfm2", "tiny-qwen35"} {
		g, prompt := openSeeded(t, name), randomIDs(1, 50)
		opts := []pipeline.GenerateOption{
			pipeline.Beams(4), pipeline.MaxTokens(30), pipeline.StopIDs(), pipeline.LogProbs(2),
		}
		pieces := succeed(pipeline.Collect(g.GenerateIDs(t.Context(), prompt, opts...))).Pieces
		whole := slices.Clone(prompt)
		for _, piece := range pieces {
			whole = append(whole, piece.Token.ID)
		}
		for i, want := range succeed(g.Score(t.Context(), [][]int{whole}, 2))[0][len(prompt)-1:] {
			got := pieces[i]
			if math.Abs(got.Token.LogProb-want.Token.LogProb) > 1e-3 || got.Top[1].ID != want.Top[1].ID {
				t.Fatalf("%s: token %d is %v among %v, want %v among %v",
					name, i, got.Token, got.Top, want.Token, want.Top)
			}
		}
	}
}
