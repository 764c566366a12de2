package server

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/openai/openai-go/v3"

	"github.com/wick/wick/pipeline"
)

const embeddingsRoute = "POST /v1/embeddings"

func TestAnotherTokenizersIDsAreRefused(t *testing.T) {
	for _, model := range []string{"tiny-bert", "tiny-xlm-roberta"} {
		s := serve(t, nil, model)
		own := string(must(json.Marshal(s.models[0].Task.(*pipeline.Embedder).Tokenizer().Encode("the fox"))))
		// LangChain sends "hello world" and "a b" as cl100k_base encodes them. The second is within any vocabulary.
		for _, input := range []string{"[[15339, 1917]]", "[64, 293]", "[" + own + ", [64]]"} {
			got := s.call(t.Context(), embeddingsRoute, `{"input": `+input+`}`)
			got.expectError(t, 400, "check_embedding_ctx_length=False")
		}
		if got := s.call(t.Context(), embeddingsRoute, `{"input": `+own+`}`); got.status != 200 {
			t.Errorf("%s's own ids: %+v", model, got)
		}
	}
}

func TestTooManyInputsAreRefusedBeforeTheyAreDecoded(t *testing.T) {
	s := serve(t, nil, "tiny-bert", "tiny-bert-reranker")
	for _, c := range []struct{ route, format, item string }{
		{embeddingsRoute, `{"input": [%s true]}`, `"a",`},
		{embeddingsRoute, `{"input": [%s true]}`, `[1],`},
		{"POST /v1/rerank", `{"query": "q", "documents": [%s true]}`, `{"text": "a"},`},
	} {
		body := fmt.Sprintf(c.format, strings.Repeat(c.item, maxInputs))
		s.call(t.Context(), c.route, body).expectError(t, 400, "2048 items")
	}
}

func TestTheMostEmbeddingsArriveWhole(t *testing.T) {
	wide := pipeline.Pool(pipeline.PoolMean, pipeline.PoolMax) // so that the response is sent in several parts
	embedder := must(pipeline.OpenEmbedder(t.Context(), weights+"tiny-bert", wide))
	defer embedder.Close()
	s := listen(t, nil)
	must(0, s.Ready(Model{"wide", embedder}))
	input := openai.EmbeddingNewParamsInputUnion{OfArrayOfStrings: slices.Repeat([]string{"a"}, maxInputs)}
	got := must(s.client.Embeddings.New(t.Context(), openai.EmbeddingNewParams{Input: input}))
	if last := got.Data[len(got.Data)-1]; last.Index != maxInputs-1 || len(last.Embedding) != 64 {
		t.Errorf("the last of %d is %s", len(got.Data), last.RawJSON())
	}
}
