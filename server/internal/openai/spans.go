package openai

import (
	"net/http"
	"strings"

	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/server/internal/api"
	"github.com/wick/wick/server/internal/catalog"
)

// This file has the routes that point to spans of texts. They take the texts as the route for embeddings does.

// tag gives each text the fields of infer tag.
func (s service) tag(out *api.Response, r *http.Request) error {
	var request struct {
		Model string    `json:"model"`
		Input api.Texts `json:"input"`
	}
	if err := s.Bodies.ReadJSON(out, r, dialect, &request); err != nil {
		return err
	}
	if err := api.CheckCount("input", len(request.Input), api.MaxInputs); err != nil {
		return err
	}
	m, tagger, err := catalog.Enter[*pipeline.Tagger](r.Context(), s.Models, request.Model)
	if err != nil {
		return err
	}
	defer m.Leave()

	results, err := tagger.Tag(r.Context(), request.Input)
	if err != nil {
		return err
	}
	var read readingUsage
	data := make([]object, len(results))
	for i, result := range results {
		data[i] = object{"index": i, "entities": result.Entities}
		read.add(pipeline.Length{Tokens: result.Tokens}, data[i])
	}
	m.CountTokens("prompt", read.Prompt)
	return api.WithList(out, "data", data, object{"object": "list", "model": m.Name, "usage": read})
}

// answer gives each text the fields of infer answer.
func (s service) answer(out *api.Response, r *http.Request) error {
	var request struct {
		Model    string    `json:"model"`
		Question string    `json:"question"`
		Input    api.Texts `json:"input"`
	}
	if err := s.Bodies.ReadJSON(out, r, dialect, &request); err != nil {
		return err
	}
	if err := api.CheckCount("input", len(request.Input), api.MaxInputs); err != nil {
		return err
	}
	if strings.TrimSpace(request.Question) == "" {
		return api.BadParam("question", "is missing")
	}
	m, answerer, err := catalog.Enter[*pipeline.Answerer](r.Context(), s.Models, request.Model)
	if err != nil {
		return err
	}
	defer m.Leave()

	results, err := answerer.Answer(r.Context(), request.Question, request.Input)
	if err != nil {
		return err
	}
	var read readingUsage
	data := make([]object, len(results))
	for i, e := range results {
		data[i] = object{"index": i, "answer": e.Text, "score": e.Score, "start": e.Start, "end": e.End}
		read.add(pipeline.Length{Tokens: e.Tokens}, data[i])
	}
	m.CountTokens("prompt", read.Prompt)
	return api.WithList(out, "data", data, object{"object": "list", "model": m.Name, "usage": read})
}
