package server

import (
	"encoding/binary"
	"net/http"

	"github.com/wick/wick/pipeline"
)

func (s *Server) embeddings(out *response, r *http.Request) error {
	var request struct {
		Model      string `json:"model"`
		Input      inputs `json:"input"`
		Format     string `json:"encoding_format"`
		Dimensions int    `json:"dimensions"`
		PromptName string `json:"prompt_name"`
	}
	if err := s.decode(out, r, &request); err != nil {
		return err
	}
	if err := checkCount("input", request.Input.count(), maxInputs); err != nil {
		return err
	}
	if request.Format != "" && request.Format != "float" && request.Format != "base64" {
		return badParam("encoding_format", "must be float or base64, not %.40q", request.Format)
	}
	if request.Input.ids != nil && request.PromptName != "" {
		return badParam("prompt_name", "needs input that is text")
	}
	m, embedder, err := enter[*pipeline.Embedder](s, request.Model)
	if err != nil {
		return err
	}
	defer m.leave()

	var embeddings []pipeline.Embedding
	if size := pipeline.Dimensions(request.Dimensions); request.Input.ids != nil {
		embeddings, err = embedder.EmbedIDs(r.Context(), request.Input.ids, size)
	} else {
		embeddings, err = embedder.Embed(r.Context(), request.Input.texts, size, pipeline.PromptName(request.PromptName))
	}
	if err != nil {
		return err
	}
	var read readingUsage
	data := make([]object, len(embeddings))
	for i, e := range embeddings {
		data[i] = object{"object": "embedding", "index": i, "embedding": e.Vector}
		if request.Format == "base64" { // which is how JSON writes bytes
			if data[i]["embedding"], err = binary.Append(nil, binary.LittleEndian, e.Vector); err != nil {
				return err
			}
		}
		read.add(e.Length, data[i])
	}
	s.metrics.countTokens(m, "prompt", read.Prompt)
	return out.json(object{"object": "list", "model": m.Name, "data": data, "usage": read})
}

// readingUsage is the usage of a request that generates nothing.
type readingUsage struct {
	Prompt int `json:"prompt_tokens"`
	Total  int `json:"total_tokens"`
}

// add counts a text, and notes in its result if it was cut.
func (u *readingUsage) add(length pipeline.Length, result object) {
	u.Prompt += length.Tokens
	u.Total += length.Tokens
	if length.Dropped > 0 {
		result["dropped_tokens"] = length.Dropped
	}
}
