package tests

import (
	"encoding/json"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/internal/testing/decodertest"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tensor"
)

// A generationCase is what transformers generated for a prompt.
type generationCase struct {
	Checkpoint, Model string
	Chat              bool
	Prompt, Text      string
	PromptIDs, IDs    []int
	LogProbs          []float64
	TopIDs            []int
	TopLogProbs       []float64
	Perplexity        float64
}

func generationCases(path string) (cases []generationCase) {
	must(0, json.Unmarshal(must(os.ReadFile(path)), &cases))
	return cases
}

func (c generationCase) check(t *testing.T, g *pipeline.Generator, tolerance float64, opts ...pipeline.GenerateOption) pipeline.Answer {
	t.Helper()
	opts = append(opts, pipeline.MaxTokens(len(c.IDs)), pipeline.LogProbs(len(c.TopIDs)))
	pieces := g.Generate(t.Context(), c.Prompt, opts...)
	if c.Chat {
		pieces = g.Chat(t.Context(), []pipeline.Message{{Role: "user", Content: c.Prompt}}, opts...)
	}
	answer := must(pipeline.Collect(pieces))
	var tokens []pipeline.Token
	for _, piece := range answer.Pieces {
		tokens = append(tokens, piece.Token)
	}
	if !slices.Equal(answer.PromptIDs, c.PromptIDs) || answer.Text != c.Text {
		t.Fatalf("got %q after %v, want %q after %v", answer.Text, answer.PromptIDs, c.Text, c.PromptIDs)
	}
	requireTokens(t, tokens, c.IDs, c.LogProbs, tolerance)
	return answer
}

func requireTokens(t *testing.T, tokens []pipeline.Token, wantIDs []int, wantLogProbs []float64, tolerance float64) {
	t.Helper()
	var ids []int
	var logProbs []float64
	for _, token := range tokens {
		ids, logProbs = append(ids, token.ID), append(logProbs, token.LogProb)
	}
	if !slices.Equal(ids, wantIDs) {
		t.Fatalf("got ids %v, want %v", ids, wantIDs)
	}
	requireWithin(t, "log-probabilities", logProbs, wantLogProbs, tolerance)
}

func init() {
	deviceChecks["generation"] = func(t *testing.T, dev *device.Device) {
		for _, c := range generationCases("testdata/generation.json") {
			t.Run(c.Checkpoint, func(t *testing.T) {
				g := must(pipeline.OpenGenerator(t.Context(), "../weights/"+c.Checkpoint, pipeline.Device(dev), pipeline.KVDType(tensor.F32)))
				defer g.Close()
				c.Chat = true
				for range 2 { // The second time, the prompt is cached.
					answer := c.check(t, g, logitTolerance, pipeline.RepetitionPenalty(1.3))
					requireTokens(t, answer.Pieces[0].Top, c.TopIDs, c.TopLogProbs, logitTolerance)
				}
				// Plain greedy decoding chooses on the device, and with log-probabilities on the host.
				greedy := func(opts ...pipeline.GenerateOption) string {
					return must(pipeline.Collect(g.GenerateIDs(t.Context(), c.PromptIDs, append(opts, pipeline.MaxTokens(8))...))).Text
				}
				if got, want := greedy(), greedy(pipeline.LogProbs(0)); got != want {
					t.Errorf("chosen on the device: got %q, want %q", got, want)
				}
				got := must(g.Perplexity(t.Context(), strings.Repeat(c.Prompt, 5), pipeline.PerplexityOptions{Window: 100}))
				requireWithin(t, "perplexity's ratio", []float64{got.Value / c.Perplexity}, []float64{1}, logitTolerance)
			})
		}
	}
}

func TestTheDefaultF16CacheGivesTheTokensOfTransformers(t *testing.T) {
	for _, c := range generationCases("testdata/generation.json") {
		g := must(pipeline.OpenGenerator(t.Context(), "../weights/"+c.Checkpoint))
		defer g.Close()
		c.Chat = true
		c.check(t, g, decodertest.F16Tolerance, pipeline.RepetitionPenalty(1.3))
	}
}

func TestOpticksWritesWhatItDoesInTransformers(t *testing.T) {
	c := generationCases("testdata/decoders/opticks.json")[0]
	g := must(pipeline.OpenGenerator(t.Context(), "../"+c.Model, pipeline.KVDType(tensor.F32)))
	defer g.Close()
	c.check(t, g, logitTolerance, pipeline.Temperature(0))
}

// Alone or in a batch, with or without a cached prefix or guessed tokens, the answer is transformers'.
func TestRealGeneration(t *testing.T) {
	requireRealModels(t)
	const name, tolerance = "HuggingFaceTB/SmolLM2-135M-Instruct", 1e-3
	cases := slices.DeleteFunc(generationCases("testdata/decoders/real.json"), func(c generationCase) bool { return c.Model != name })
	g := must(pipeline.OpenGenerator(t.Context(), name, pipeline.KVDType(tensor.F32)))
	t.Cleanup(func() { g.Close() })
	for _, c := range cases {
		c.check(t, g, tolerance)
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	cases[0].check(t, g, tolerance)
	runtime.ReadMemStats(&after)
	perToken := int(after.TotalAlloc-before.TotalAlloc) / len(cases[0].IDs)
	if t.Logf("a token allocates %d bytes", perToken); perToken > 256<<10 {
		t.Error("that is over 256 KB")
	}
	for _, c := range cases {
		for _, lookup := range []bool{false, true} {
			t.Run("batched", func(t *testing.T) {
				t.Parallel()
				if answer := c.check(t, g, tolerance, pipeline.PromptLookup(lookup)); answer.CachedTokens != len(c.PromptIDs)-1 {
					t.Errorf("%d of %d prompt tokens were cached", answer.CachedTokens, len(c.PromptIDs))
				}
			})
		}
	}
}
