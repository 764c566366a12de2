package tests

import (
	"math"
	"os"
	"slices"
	"testing"

	"github.com/wick/wick/loader"
	"github.com/wick/wick/pipeline"
)

func TestRealQuantization(t *testing.T) {
	requireRealModels(t)
	const model = "HuggingFaceTB/SmolLM2-135M-Instruct"
	text := string(must(os.ReadFile("testdata/hermes.jinja"))) + string(must(os.ReadFile("../LICENSE")))
	perplexity := func(name string) float64 {
		g := must(pipeline.OpenGenerator(t.Context(), name))
		defer g.Close()
		return must(g.Perplexity(t.Context(), text, pipeline.PerplexityOptions{Window: 256})).Value
	}
	original := openCheckpoint(t, model, loader.Quantize("q8_0"))
	saved := must(saveAsGGUF(t, original))
	requireSameText(t, saved, original)
	texts, _ := tokenizerReference(t, "tiny")
	got, want := must(saved.Tokenizer(t.Context())), must(original.Tokenizer(t.Context()))
	for _, text := range texts {
		if !slices.Equal(got.Encode(text), want.Encode(text)) {
			t.Fatalf("%q:\n got %v\nwant %v", text, got.Encode(text), want.Encode(text))
		}
	}
	if exact, quantized := perplexity(model), perplexity(saved.Name()); !(math.Abs(quantized/exact-1) < 0.01) {
		t.Errorf("perplexity is %.3f in q8_0 and %.3f unquantised", quantized, exact)
	}
}
