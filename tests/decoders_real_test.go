package tests

import (
	"os"
	"testing"

	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tensor"
)

// requireRealModels skips a test that needs models from the hub, unless they are asked for.
func requireRealModels(t testing.TB) {
	t.Helper()
	if os.Getenv("WICK_TEST_REAL") != "1" {
		t.Skip("set WICK_TEST_REAL=1 to download and run real models")
	}
}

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
