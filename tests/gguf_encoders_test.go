package tests

import (
	"encoding/json"
	"os"
	"slices"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tensor"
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
func TestConvertedGGUFEncodersMatchSentenceTransformers(t *testing.T) {
	for _, a := range ggufAnswers("encoders") {
		t.Run(a.Checkpoint, func(t *testing.T) {
			file, dir := "./testdata/gguf/"+a.Checkpoint+".gguf", "../weights/"+a.Checkpoint
			want := tensor.FromSlice(device.CPU(), a.Want).Reshape(len(ggufTexts), -1)
			want = want.Div(want.Square().Sum(-1).Sqrt().Unsqueeze(-1))
			requireWithin(t, "vectors", embeddingsOf(t, file), tensor.ToSlice[float32](want), 1e-5)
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

// The files come from reference/gguf_encoders.py, and the folders are held to their references by checkEncoders.
func TestConvertedGGUFOfTheLaterEncodersMatchTheirFolders(t *testing.T) {
	for _, name := range []string{"tiny-modernbert", "tiny-nomic", "tiny-embeddinggemma", "tiny-qwen3-embedding"} {
		file := "./testdata/gguf/" + name + ".gguf"
		requireWithin(t, name, embeddingsOf(t, file), embeddingsOf(t, "../weights/"+name), 1e-5)
	}
	requireWithin(t, "ModernBERT's scores", rerankScores(t, "./testdata/gguf/tiny-modernbert.gguf", " why", ggufTexts),
		rerankScores(t, "../weights/tiny-modernbert", " why", ggufTexts), 1e-5)
}

func TestConvertedGGUFQwenRerankerMatchesTransformers(t *testing.T) {
	var want struct {
		Query  string
		Texts  []string
		Scores []float32
	}
	must(0, json.Unmarshal(must(os.ReadFile("testdata/gguf/reranker.json")), &want))
	got := rerankScores(t, "./testdata/gguf/tiny-qwen3-reranker.gguf", want.Query, want.Texts)
	requireWithin(t, "scores", got, want.Scores, 1e-5)
}

// rerankScores returns them in the texts' order. It lets the model choose its task.
func rerankScores(t *testing.T, name, query string, texts []string) []float32 {
	task := must(pipeline.Open(t.Context(), name))
	defer task.Close()
	scores := make([]float32, len(texts))
	for _, match := range must(task.(*pipeline.Reranker).Rerank(t.Context(), query, texts)) {
		scores[match.Index] = match.Score
	}
	return scores
}
