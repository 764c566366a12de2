package openai

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/server/internal/api"
	"github.com/wick/wick/server/internal/catalog"
)

// maxJudgements is the most texts times labels in a request, each of which is a pass of the model.
const maxJudgements = 16 * api.MaxInputs

type classifyRequest struct {
	Model string    `json:"model"`
	Input api.Texts `json:"input"`
	TopN  int       `json:"top_n"`

	Pair secondTexts `json:"text_pair"` // one for all, or one for each

	Labels     candidateLabels `json:"labels"`
	Template   string          `json:"template"`
	MultiLabel bool            `json:"multi_label"`
}

// These lists are counted before they are decoded.
type (
	secondTexts     []string
	candidateLabels []string
)

func (list *secondTexts) UnmarshalJSON(data []byte) error {
	if err := api.CheckLength("text_pair", data); err != nil {
		return err
	}
	return (*api.OneOrMany[string])(list).UnmarshalJSON(data)
}

func (list *candidateLabels) UnmarshalJSON(data []byte) error {
	if err := api.CheckLength("labels", data); err != nil {
		return err
	}
	return json.Unmarshal(data, (*[]string)(list))
}

func (c *classifyRequest) check() error {
	switch err := api.CheckCount("input", len(c.Input), api.MaxInputs); {
	case err != nil:
		return err
	case c.TopN < 0:
		return api.BadParam("top_n", "must not be negative")
	case c.Pair != nil && c.Labels != nil:
		return api.BadParam("text_pair", "cannot be given with labels")
	case c.Pair != nil && len(c.Pair) != 1 && len(c.Pair) != len(c.Input):
		return api.BadParam("text_pair", "must be one text, or as many as the input has")
	case c.Labels != nil || c.Template != "" || c.MultiLabel:
		return api.CheckCount("labels", len(c.Labels), min(api.MaxInputs, maxJudgements/len(c.Input)))
	}
	return nil
}

func (c *classifyRequest) run(ctx context.Context, classifier *pipeline.Classifier) ([]pipeline.Classification, error) {
	top := pipeline.TopN(c.TopN)
	switch {
	case c.Labels != nil:
		candidates := pipeline.Candidates{Labels: c.Labels, Template: c.Template, Independent: c.MultiLabel}
		return classifier.ZeroShot(ctx, c.Input, candidates, top)
	case c.Pair != nil:
		pairs := make([]pipeline.Pair, len(c.Input))
		for i, text := range c.Input {
			pairs[i] = pipeline.Pair{First: text, Second: c.Pair[i%len(c.Pair)]}
		}
		return classifier.ClassifyPairs(ctx, pairs, top)
	}
	return classifier.Classify(ctx, c.Input, top)
}

// classify takes texts as the route for embeddings does, and gives each the fields of infer classify.
func (s service) classify(out *api.Response, r *http.Request) error {
	var request classifyRequest
	if err := s.Bodies.ReadJSON(out, r, dialect, &request); err != nil {
		return err
	}
	if err := request.check(); err != nil {
		return err
	}
	m, classifier, err := catalog.Enter[*pipeline.Classifier](r.Context(), s.Models, request.Model)
	if err != nil {
		return err
	}
	defer m.Leave()

	results, err := request.run(r.Context(), classifier)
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
