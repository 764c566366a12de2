package tests

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/wick/wick/pipeline"
)

// GGUF cannot say that tiny-roberta adds a space and splits off digits, nor that tiny-xlm-roberta lowers the case.
var ggufTexts = []string{" why is the sky blue?", " unbelievable, café!"}

func embeddingsOf(t *testing.T, name string, opts ...pipeline.Option) (vectors []float32) {
	e := must(pipeline.OpenEmbedder(t.Context(), name, opts...))
	defer e.Close()
	for _, got := range must(e.Embed(t.Context(), ggufTexts, pipeline.Normalize())) {
		vectors = append(vectors, got.Vector...)
	}
	return vectors
}

// The files come from llama.cpp's converter, through reference/gguf_converted.py.
func TestGGUFEncodersAgreeWithSafetensors(t *testing.T) {
	for _, name := range []string{"tiny-bert", "tiny-xlm-roberta", "tiny-roberta"} {
		t.Run(name, func(t *testing.T) {
			dir := copyCheckpoint(t, name)
			if name == "tiny-xlm-roberta" { // GGUF cannot express its stages and prompts
				for _, settings := range []string{"modules.json", "config_sentence_transformers.json", "sentence_bert_config.json"} {
					must(0, os.Remove(filepath.Join(dir, settings)))
				}
			}
			file := "./testdata/gguf/" + name + ".gguf"
			requireWithin(t, "vectors", embeddingsOf(t, file), embeddingsOf(t, dir), 1e-5)
			pair := func(name string) [][]int {
				encoded := must(openCheckpoint(t, name).Tokenizer(t.Context())).EncodePair(ggufTexts[0], ggufTexts[1])
				return [][]int{encoded.IDs, encoded.SegmentIDs}
			}
			if got, want := pair(file), pair(dir); !slices.EqualFunc(got, want, slices.Equal) {
				t.Errorf("a pair:\n got %v\nwant %v", got, want)
			}
		})
	}
}

func TestSavedGGUFEncoders(t *testing.T) {
	saved := func(name string) string { return must(saveAsGGUF(t, openCheckpoint(t, name))).Name() }
	requireWithin(t, "vectors", embeddingsOf(t, saved("../weights/tiny-bert")), embeddingsOf(t, "../weights/tiny-bert"), 1e-5)

	scoresOf := func(name string) (scores []float32) {
		r := must(pipeline.OpenReranker(t.Context(), name))
		defer r.Close()
		for _, match := range must(r.Rerank(t.Context(), "the sky", ggufTexts)) {
			scores = append(scores, match.Score)
		}
		return scores
	}
	const reranker = "../weights/tiny-bert-reranker"
	requireWithin(t, "scores", scoresOf(saved(reranker)), scoresOf(reranker), 1e-5)
}
