package tests

import (
	"encoding/json"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/internal/testing/decodertest"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tensor"
)

// shortPhi3 returns the folder of a model whose original context is 100 tokens, as in reference/longrope.py.
func shortPhi3(t *testing.T) string {
	dir := copyCheckpoint(t, "tiny-phi3")
	config, _ := checkpointFiles(t, openCheckpoint(t, dir))
	config["original_max_position_embeddings"] = 100
	must(0, os.WriteFile(dir+"/config.json", must(json.Marshal(config)), 0o666))
	return dir
}

// The prompts start alike and lie on both sides of the original context, so each is offered a cache of the wrong kind.
func TestLongRoPEGoesPastTheOriginalContext(t *testing.T) {
	dir := shortPhi3(t)
	draft := must(pipeline.OpenGenerator(t.Context(), dir))
	defer draft.Close()
	for _, opts := range [][]pipeline.Option{nil, {pipeline.Draft(draft)}} {
		g := must(pipeline.OpenGenerator(t.Context(), dir, append(opts, pipeline.KVDType(tensor.F32))...))
		defer g.Close()
		cases := generationCases("testdata/longrope.json")
		generate := func(c generationCase, lookup bool) (tokens []pipeline.Token) {
			pieces := g.GenerateIDs(t.Context(), c.PromptIDs,
				pipeline.MaxTokens(len(c.IDs)), pipeline.StopIDs(), pipeline.LogProbs(0), pipeline.PromptLookup(lookup))
			for _, piece := range must(pipeline.Collect(pieces)).Pieces {
				tokens = append(tokens, piece.Token)
			}
			return tokens
		}
		together := make([][]pipeline.Token, len(cases))
		var requests sync.WaitGroup
		for i, c := range cases {
			requests.Go(func() { together[i] = generate(c, true) })
		}
		requests.Wait()
		for i, c := range cases {
			requireTokens(t, together[i], c.IDs, c.LogProbs, logitTolerance)
			requireTokens(t, generate(c, false), c.IDs, c.LogProbs, logitTolerance)
		}
	}
}

func TestACacheCannotChangeItsSetOfFrequencies(t *testing.T) {
	config, weights := checkpointFiles(t, openCheckpoint(t, shortPhi3(t)))
	r := decodertest.Reference{Model: must(loadDecoder(config, weights, device.CPU(), 0)), Device: device.CPU()}
	cache := nn.NewCache(tensor.F32)
	r.Forward(squareIDs(100), nn.Sequence{Tokens: 100, Cache: cache})
	err := tensor.Try(func() { r.Forward([]int{5}, nn.Sequence{Tokens: 1, Cache: cache}) })
	if err == nil || !strings.Contains(err.Error(), "grows past 100 tokens") {
		t.Errorf("got %v", err)
	}
}
