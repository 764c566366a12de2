package pipeline_test

import (
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/wick/wick/models/t5"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tensor"
)

// countingT5 counts the tokens that it encodes.
type countingT5 struct {
	*t5.Model
	encoded *atomic.Int64
}

func (m countingT5) Encode(ids *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	m.encoded.Add(int64(ids.Len()))
	return m.Model.Encode(ids, step)
}

func TestAPromptIsEncodedOnce(t *testing.T) {
	var encoded atomic.Int64
	load := func(p nn.Params, c *t5.Config) countingT5 { return countingT5{t5.Load(p, c), &encoded} }
	g := openSeeded(t, "tiny-t5", pipeline.Architecture(t5.ParseConfig, load))
	prompts := []pipeline.Input{pipeline.IDInput([]int{5, 6, 7, 1}), pipeline.IDInput([]int{5, 6, 1})}
	succeed(pipeline.Collect(g.Answers(t.Context(), prompts, 3, pipeline.MaxTokens(4), pipeline.Temperature(1))))
	again := succeed(pipeline.Collect(g.Answers(t.Context(), prompts[1:], 1, pipeline.MaxTokens(4), pipeline.Beams(2))))
	if encoded.Load() != 7 || again.CachedTokens != 3 {
		t.Errorf("encoded %d tokens, and found %d cached", encoded.Load(), again.CachedTokens)
	}
	speed := succeed(g.Benchmark(t.Context(), pipeline.BenchmarkOptions{Prefill: 20, Decode: 4}))
	if speed.Prefill <= 0 {
		t.Errorf("got %+v", speed)
	}
}

func TestWhatAnEncoderDecoderRefuses(t *testing.T) {
	g, small := openSeeded(t, "tiny-bart"), openSeeded(t, "tiny-bart", pipeline.CacheBudget(170<<10))
	answer := func(g *pipeline.Generator, prompt pipeline.Input) error {
		_, err := pipeline.Collect(g.Answers(t.Context(), []pipeline.Input{prompt}, 1))
		return err
	}
	ids := func(n int) pipeline.Input { return pipeline.IDInput(slices.Repeat([]int{9}, n)) }
	_, scoreErr := g.Score(t.Context(), [][]int{{4, 5}}, 0)
	_, draftErr := pipeline.OpenGenerator(t.Context(), "../weights/tiny-bart", pipeline.Draft(g))
	for _, c := range []struct {
		got, kind error
		text      string
	}{
		{answer(g, ids(513)), pipeline.ErrTooLong, "513 tokens"},
		{answer(g, ids(1).WithPositions([]int{0})), pipeline.ErrInvalidInput, "positions"},
		{answer(small, ids(512)), pipeline.ErrCacheBudget, "do not fit"},
		{scoreErr, pipeline.ErrInvalidInput, "cannot score"},
		{draftErr, pipeline.ErrInvalidInput, "draft"},
	} {
		if !errors.Is(c.got, c.kind) || !strings.Contains(c.got.Error(), c.text) {
			t.Errorf("got %v, want %q", c.got, c.text)
		}
	}
	// A full encoder leaves the decoder all its room, and a prompt that was too large does not bar a smaller one.
	if err := errors.Join(answer(g, ids(512)), answer(small, pipeline.TextInput("a"))); err != nil {
		t.Error(err)
	}
}
