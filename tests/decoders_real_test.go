package tests

import (
	"testing"

	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tensor"
)

// With an f32 cache, published models give transformers' ids, greedy text and log-probabilities.
func TestRealDecoders(t *testing.T) {
	requireRealModels(t)
	for _, c := range generationCases("testdata/decoders/real.json") {
		t.Run(c.Model, func(t *testing.T) {
			g := must(pipeline.OpenGenerator(t.Context(), c.Model, pipeline.KVDType(tensor.F32)))
			defer g.Close()
			c.check(t, g, 1e-3)
		})
	}
}
