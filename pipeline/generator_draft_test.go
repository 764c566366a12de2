package pipeline_test

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wick/wick/nn"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tensor"
)

// A timing gives the steps of a model their time on a fake clock, and counts them.
type timing struct{ steps, rows int }

func timed(m *spy, step, row time.Duration, wrong func(position int) bool) *timing {
	count := new(timing)
	m.after = func(ids []int, s *nn.Step, logits *tensor.Tensor) *tensor.Tensor {
		count.steps, count.rows = count.steps+1, count.rows+len(ids)
		time.Sleep(step + time.Duration(len(ids))*row)
		if wrong != nil && wrong(tensor.ToSlice[int](s.Positions())[len(ids)-1]) {
			return logits.MulScalar(-1)
		}
		return logits
	}
	return count
}

func TestDraftsAdaptAndChangeNoAnswer(t *testing.T) {
	const tokens, step = 200, 100 * time.Millisecond
	always, every := func(int) bool { return true }, func(n int) func(int) bool { return func(p int) bool { return p%n == 0 } }
	for name, c := range map[string]struct {
		wrong          func(position int) bool
		draftStep, row time.Duration
		sampled        bool
		speedUp        float64 // the least
	}{
		"right":       {draftStep: step / 20, row: step / 50, speedUp: 4},
		"partly":      {wrong: every(4), draftStep: step / 20, row: step / 50, speedUp: 2},
		"sampled":     {draftStep: step / 20, sampled: true, speedUp: 1.2},
		"wrong":       {wrong: always, draftStep: step / 4, row: step / 50, speedUp: 0.9},
		"slow":        {draftStep: 2 * step, speedUp: 0.9},
		"rows costly": {wrong: every(2), draftStep: step / 20, row: 10 * step, speedUp: 0.9},
	} {
		for _, family := range []string{"tiny-llama", "tiny-gemma3"} {
			synctest.Test(t, func(t *testing.T) {
				opts := []pipeline.GenerateOption{pipeline.LogProbs(0)}
				if c.sampled {
					opts = append(opts, pipeline.Temperature(0.4), pipeline.Seed(1))
				}
				plain, _ := openSpy(t, family)
				draft, small := openSpy(t, family)
				g, large := openSpy(t, family, pipeline.Draft(draft))
				timed(small, c.draftStep, 0, c.wrong)
				timed(large, step, c.row, nil)
				began := time.Now()
				checkSameAnswer(t, succeed(complete(t, g, []int{20}, tokens, opts...)), succeed(complete(t, plain, []int{20}, tokens, opts...)))
				if got := float64(tokens*(step+c.row)) / float64(time.Since(began)); got < c.speedUp {
					t.Errorf("%s, %s: drafts make it %.2f times as fast, want %v", name, family, got, c.speedUp)
				}
			})
		}
	}
}

func TestDraftsServeABatchAndReuseTheirCaches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		plain, _ := openSpy(t, "tiny-llama")
		draft, small := openSpy(t, "tiny-llama")
		g, large := openSpy(t, "tiny-llama", pipeline.Draft(draft))
		drafts, steps := timed(small, time.Millisecond, 0, nil), timed(large, time.Second, 0, nil)
		prompts := [][]int{randomIDs(0, 700), randomIDs(1, 20), randomIDs(2, 300)}
		inputs := []pipeline.Input{pipeline.IDInput(prompts[0]), pipeline.IDInput(prompts[1]), pipeline.IDInput(prompts[2])}
		got := make([]pipeline.Answer, len(prompts))
		for piece, err := range g.Answers(t.Context(), inputs, 1, pipeline.MaxTokens(100), pipeline.LogProbs(0)) {
			got[piece.Index].Pieces = append(got[piece.Index].Pieces, succeed(piece, err))
		}
		for i, prompt := range prompts {
			checkSameAnswer(t, got[i], succeed(complete(t, plain, prompt, 100, pipeline.LogProbs(0))))
		}
		before := drafts.rows
		succeed(complete(t, g, prompts[0], 10))
		if steps.steps > 60 || drafts.rows-before > 12 {
			t.Errorf("%d steps; for a prompt that it had read, the draft read %d tokens", steps.steps, drafts.rows-before)
		}
	})
}

func TestAnAnswerOutlivesItsDraft(t *testing.T) {
	plain, _ := openSpy(t, "tiny-llama")
	want := succeed(complete(t, plain, []int{20}, 120))
	failing, small := openSpy(t, "tiny-llama")
	small.after = func(_ []int, _ *nn.Step, logits *tensor.Tensor) *tensor.Tensor { return logits.Reshape(7, 7) }
	g, _ := openSpy(t, "tiny-llama", pipeline.Draft(failing))
	checkSameAnswer(t, succeed(complete(t, g, []int{20}, 120)), want)

	tight, _ := openSpy(t, "tiny-llama", pipeline.Draft(plain), pipeline.CacheBudget(plain.Stats().CacheBytes))
	checkSameAnswer(t, succeed(complete(t, tight, []int{20}, 120)), want)
}

func TestADraftWithOtherTokensIsRefused(t *testing.T) {
	draft, _ := openSpy(t, "tiny-llama")
	_, err := pipeline.OpenGenerator(t.Context(), "../weights/opticks", pipeline.Draft(draft))
	if !errors.Is(err, pipeline.ErrInvalidInput) || !strings.Contains(err.Error(), "same family") {
		t.Errorf("got %v", err)
	}
}
