package ollama

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/server/internal/api"
	"github.com/wick/wick/server/internal/catalog"
)

// embedding holds the parameters that /api/embed and /api/embeddings share.
type embedding struct {
	Model     string    `json:"model"`
	KeepAlive keepAlive `json:"keep_alive"`
	Truncate  *bool     `json:"truncate"`
	Options   options   `json:"options"` // none of which changes a vector
}

// embed gives vectors of unit length, as Ollama does whatever the model.
func (s service) embed(out *api.Response, r *http.Request) error {
	var request struct {
		embedding
		Input      api.Texts `json:"input"`
		Dimensions int       `json:"dimensions"`
	}
	if err := s.Bodies.ReadJSON(out, r, dialect, &request); err != nil {
		return err
	}
	if len(request.Input) == 1 && request.Input[0] == "" { // It only loads the model.
		request.Input = nil
	}
	vectors, fields, err := s.vectors(r.Context(), request.embedding, request.Input,
		pipeline.Dimensions(request.Dimensions), pipeline.Normalize())
	if err != nil {
		return err
	}
	return api.WithList(out, "embeddings", vectors, fields)
}

// embedOne is the older route, whose vector is as long as the model makes it.
func (s service) embedOne(out *api.Response, r *http.Request) error {
	var request struct {
		embedding
		Prompt string `json:"prompt"`
	}
	if err := s.Bodies.ReadJSON(out, r, dialect, &request); err != nil {
		return err
	}
	vectors, _, err := s.vectors(r.Context(), request.embedding, []string{request.Prompt})
	if err != nil {
		return err
	}
	return out.JSON(object{"embedding": vectors[0]})
}

func (s service) vectors(
	ctx context.Context, request embedding, texts []string, opts ...pipeline.EmbedOption,
) (vectors [][]float32, fields object, _ error) {
	began := time.Now()
	m, embedder, err := catalog.Enter[*pipeline.Embedder](ctx, s.Models, request.Model)
	if err != nil {
		return nil, nil, err
	}
	defer m.Leave()
	m.KeepAlive(request.KeepAlive.duration)
	embeddings, err := embedder.Embed(ctx, texts, opts...)
	if err != nil {
		return nil, nil, err
	}
	tokens := 0
	for i, e := range embeddings {
		if e.Dropped > 0 && request.Truncate != nil && !*request.Truncate {
			return nil, nil, api.BadParam("input", "at index %d is longer than the %d tokens that the model reads, "+
				"and truncate is false", i, embedder.MaxLength())
		}
		vectors, tokens = append(vectors, e.Vector), tokens+e.Tokens
	}
	m.CountTokens("prompt", tokens)
	return vectors, object{
		"model": cmp.Or(request.Model, m.Name), "prompt_eval_count": tokens,
		"total_duration": time.Since(began), "load_duration": m.LoadTime,
	}, nil
}
