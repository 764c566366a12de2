package openai

import (
	"crypto/rand"
	"encoding/json"
	"net/http"

	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/server/internal/api"
	"github.com/wick/wick/server/internal/catalog"
)

// document is a string, or an object with a text.
type document string

func (d *document) UnmarshalJSON(data []byte) error {
	var fields struct{ Text *string }
	if json.Unmarshal(data, &fields) == nil && fields.Text != nil {
		*d = document(*fields.Text)
		return nil
	}
	return json.Unmarshal(data, (*string)(d))
}

// documents are counted before they are decoded.
type documents []document

func (list *documents) UnmarshalJSON(data []byte) error {
	if err := api.CheckLength("documents", data); err != nil {
		return err
	}
	return json.Unmarshal(data, (*[]document)(list))
}

// rerank has the shape of Cohere's and Jina's routes, since OpenAI has none.
func (s service) rerank(out *api.Response, r *http.Request) error {
	var request struct {
		Model           string    `json:"model"`
		Query           string    `json:"query"`
		Documents       documents `json:"documents"`
		TopN            int       `json:"top_n"`
		ReturnDocuments bool      `json:"return_documents"`
		MaxTokens       int       `json:"max_tokens_per_doc"`
	}
	if err := s.Bodies.ReadJSON(out, r, dialect, &request); err != nil {
		return err
	}
	if err := api.CheckCount("documents", len(request.Documents), api.MaxInputs); err != nil {
		return err
	}
	if request.Query == "" {
		return api.BadParam("query", "is missing")
	}
	if request.TopN < 0 {
		return api.BadParam("top_n", "must not be negative")
	}
	m, reranker, err := catalog.Enter[*pipeline.Reranker](r.Context(), s.Models, request.Model)
	if err != nil {
		return err
	}
	defer m.Leave()
	if most := reranker.MaxLength(); request.MaxTokens != 0 && request.MaxTokens < most {
		return api.BadParam("max_tokens_per_doc", "cannot be below the %d tokens that the model reads", most)
	}

	texts := make([]string, len(request.Documents))
	for i, d := range request.Documents {
		texts[i] = string(d)
	}
	matches, err := reranker.Rerank(r.Context(), request.Query, texts)
	if err != nil {
		return err
	}
	var read readingUsage
	results := make([]object, len(matches))
	for i, match := range matches {
		results[i] = object{"index": match.Index, "relevance_score": match.Score}
		if request.ReturnDocuments {
			results[i]["document"] = object{"text": texts[match.Index]}
		}
		read.add(match.Length, results[i])
	}
	if request.TopN > 0 {
		results = results[:min(len(results), request.TopN)]
	}
	m.CountTokens("prompt", read.Prompt)
	return out.JSON(object{"id": rand.Text(), "model": m.Name, "results": results, "usage": read})
}
