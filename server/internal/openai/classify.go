package openai

import (
	"net/http"

	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/server/internal/api"
	"github.com/wick/wick/server/internal/catalog"
)

// classify takes texts as the route for embeddings does, and gives each the fields of infer classify.
func (s service) classify(out *api.Response, r *http.Request) error {
	var request struct {
		Model string    `json:"model"`
		Input api.Texts `json:"input"`
		TopN  int       `json:"top_n"`
	}
	if err := s.Bodies.ReadJSON(out, r, dialect, &request); err != nil {
		return err
	}
	if err := api.CheckCount("input", len(request.Input), api.MaxInputs); err != nil {
		return err
	}
	if request.TopN < 0 {
		return api.BadParam("top_n", "must not be negative")
	}
	m, classifier, err := catalog.Enter[*pipeline.Classifier](r.Context(), s.Models, request.Model)
	if err != nil {
		return err
	}
	defer m.Leave()

	results, err := classifier.Classify(r.Context(), request.Input, pipeline.TopN(request.TopN))
	if err != nil {
		return err
	}
	var read readingUsage
	data := make([]object, len(results))
	for i, result := range results {
		data[i] = object{"index": i, "label": result.Name, "score": result.Score, "labels": result.Labels}
		read.add(result.Length, data[i])
	}
	m.CountTokens("prompt", read.Prompt)
	return api.WithList(out, "data", data, object{"object": "list", "model": m.Name, "usage": read})
}
