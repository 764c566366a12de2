package tests

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tokenizer"
)

// variantAnswers returns what reference/gguf_variants.py recorded for one of its files.
func variantAnswers(name string) []float32 {
	var answers map[string][]float32
	must(0, json.Unmarshal(must(os.ReadFile("testdata/gguf/variants.json")), &answers))
	return answers[name]
}

func TestFusedAndOllamaGGUFMatchTransformers(t *testing.T) {
	for _, name := range []string{"fused-tiny-llama", "fused-tiny-qwen2", "ollama-gemma3"} {
		t.Run(name, func(t *testing.T) {
			file := openCheckpoint(t, "./testdata/gguf/"+name+".gguf")
			for _, c := range []*loader.Checkpoint{file, must(saveAsGGUF(t, file))} {
				config, weights := checkpointFiles(t, c)
				got := lastLogits(config, weights, device.CPU(), squareIDs(40))
				requireWithin(t, "logits", got[:100], variantAnswers(name), logitTolerance)
			}
		})
	}
}

func TestOllamasGemmaHasItsVocabularyAndChatFormat(t *testing.T) {
	c := openCheckpoint(t, "./testdata/gguf/ollama-gemma3.gguf")
	if _, ok := must(c.Tokenizer(t.Context())).ID("<image_soft_token>"); ok {
		t.Error("a token lies past the embedding")
	}
	messages := []tokenizer.Message{
		{Role: "system", Content: "S"}, {Role: "user", Content: " U "}, {Role: "assistant", Content: "A"}, {Role: "user", Content: "V"},
	}
	const want = "<start_of_turn>user\nS\n\nU<end_of_turn>\n<start_of_turn>model\nA<end_of_turn>\n" +
		"<start_of_turn>user\nV<end_of_turn>\n<start_of_turn>model\n"
	if got := must(must(c.ChatTemplate(t.Context())).Render(messages, tokenizer.ChatOptions{})); !strings.HasSuffix(got, ">"+want) {
		t.Errorf("got %q", got)
	}
}

// scoresInOrder reranks two texts.
func scoresInOrder(t *testing.T, name string, opts ...pipeline.Option) []float32 {
	r := must(pipeline.OpenReranker(t.Context(), name, opts...))
	defer r.Close()
	scores := make([]float32, 2)
	for _, match := range must(r.Rerank(t.Context(), "the sky", []string{"why is the sky blue?", "unbelievable, café!"})) {
		scores[match.Index] = match.Score
	}
	return scores
}

func TestRerankerWithoutPoolerMatchesLlamaCpp(t *testing.T) {
	const name = "fused-tiny-bert-reranker"
	const tolerance = 5e-3 // llama.cpp approximates GELU, from a table in f16
	requireWithin(t, "scores", scoresInOrder(t, "./testdata/gguf/"+name+".gguf"), variantAnswers(name), tolerance)
}

// The files were written by the first release's `infer quantize`, and must never be written again. This is a round
// trip: each must give what its model gives when it is quantised as it loads.
func TestFilesOfTheFirstReleaseKeepTheirResults(t *testing.T) {
	const released, weights = "./testdata/gguf/released/", "../weights/"
	for name, mix := range map[string]string{"tiny-llama": "q4_0", "tiny-gemma3": "q8_0"} {
		file, original := openCheckpoint(t, released+name+"."+mix+".gguf"), openCheckpoint(t, weights+name, loader.Quantize(mix))
		logits := func(c *loader.Checkpoint) []float32 {
			config, weights := checkpointFiles(t, c)
			return lastLogits(config, weights, device.CPU(), squareIDs(20))
		}
		requireWithin(t, name, logits(file), logits(original), logitTolerance)
		requireSameText(t, file, original)
		if got := must(file.GenerationConfig(t.Context())); got.Sample || !slices.Equal(got.StopIDs, []int{0, 2}) {
			t.Errorf("%s: got %+v", name, got) // 0 is <|endoftext|>, and 2 the model's own
		}
	}
	q8 := pipeline.Quantize("q8_0")
	requireWithin(t, "vectors", embeddingsOf(t, released+"tiny-bert.q8_0.gguf"), embeddingsOf(t, weights+"tiny-bert", q8), 1e-5)
	requireWithin(t, "scores",
		scoresInOrder(t, released+"tiny-bert-reranker.q8_0.gguf"), scoresInOrder(t, weights+"tiny-bert-reranker", q8), 1e-5)
}
