package tests

import (
	"math"
	"os"
	"slices"
	"testing"

	"github.com/wick/wick/loader"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tensor"
)

// Quantising may move the perplexity from transformers' by twice what docs/quantisation.md gives for llama.cpp,
// rounded up, since one window is a small sample.
func TestRealQuantization(t *testing.T) {
	requireRealModels(t)
	want := ggufAnswers("published")[0]
	for _, c := range []struct {
		mix   string
		types []tensor.DType
		loss  float64
	}{
		{"q8_0", []tensor.DType{tensor.Q8_0}, 0.01},
		{"q4_k_m", []tensor.DType{tensor.Q4_K, tensor.Q6_K}, 0.08},
	} {
		t.Run(c.mix, func(t *testing.T) {
			original := openCheckpoint(t, want.Checkpoint, loader.Quantize(c.mix))
			saved := must(saveAsGGUF(t, original))
			requireSameText(t, saved, original)
			texts, _ := tokenizerReference(t, "tiny")
			got, own := must(saved.Tokenizer(t.Context())), must(original.Tokenizer(t.Context()))
			for _, text := range texts {
				if !slices.Equal(got.Encode(text), own.Encode(text)) {
					t.Fatalf("%q:\n got %v\nwant %v", text, got.Encode(text), own.Encode(text))
				}
			}
			tensors := must(saved.Weights(t.Context())).Describe()
			for _, d := range c.types {
				if !slices.ContainsFunc(tensors, func(info loader.TensorInfo) bool { return info.DType == d }) {
					t.Errorf("no tensor is of type %v", d)
				}
			}
			g := must(pipeline.OpenGenerator(t.Context(), saved.Name()))
			defer g.Close()
			text := string(must(os.ReadFile("testdata/hermes.jinja"))) + string(must(os.ReadFile("../LICENSE")))
			perplexity := must(g.Perplexity(t.Context(), text, pipeline.PerplexityOptions{Window: 256})).Value
			t.Logf("the perplexity is %.3f, and transformers' %.3f", perplexity, want.Want[0])
			if !(math.Abs(perplexity/float64(want.Want[0])-1) < c.loss) {
				t.Errorf("they differ by more than %v of it", c.loss)
			}
		})
	}
}

func TestRealRerankerKeepsItsScoresInGGUF(t *testing.T) {
	requireRealModels(t)
	want := ggufAnswers("published")[1]
	saved := must(saveAsGGUF(t, openCheckpoint(t, want.Checkpoint, loader.Quantize("f16"))))
	want.check(t, saved.Name(), 2e-2) // logits of up to 11, from weights rounded to 11 bits
}
