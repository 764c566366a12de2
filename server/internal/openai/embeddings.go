package openai

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/server/internal/api"
	"github.com/wick/wick/server/internal/catalog"
	"github.com/wick/wick/tokenizer"
)

func (s service) embeddings(out *api.Response, r *http.Request) error {
	var request struct {
		Model      string          `json:"model"`
		Input      embeddingInputs `json:"input"`
		Format     string          `json:"encoding_format"`
		Dimensions int             `json:"dimensions"`
		PromptName string          `json:"prompt_name"`
		Task       string          `json:"task"`
	}
	if err := s.Bodies.ReadJSON(out, r, dialect, &request); err != nil {
		return err
	}
	if err := api.CheckCount("input", request.Input.count(), api.MaxInputs); err != nil {
		return err
	}
	if request.Format != "" && request.Format != "float" && request.Format != "base64" {
		return api.BadParam("encoding_format", "must be float or base64, not %.40q", request.Format)
	}
	if request.Input.ids != nil && request.PromptName != "" {
		return api.BadParam("prompt_name", "needs input that is text")
	}
	m, embedder, err := catalog.Enter[*pipeline.Embedder](r.Context(), s.Models, request.Model)
	if err != nil {
		return err
	}
	defer m.Leave()

	if err := checkFrames(request.Input.ids, embedder.Tokenizer()); err != nil {
		return err
	}
	var embeddings []pipeline.Embedding
	opts := []pipeline.EmbedOption{
		pipeline.Dimensions(request.Dimensions), pipeline.PromptName(request.PromptName),
		pipeline.EmbedAs(request.Task),
	}
	if request.Input.ids != nil {
		embeddings, err = embedder.EmbedIDs(r.Context(), request.Input.ids, opts...)
	} else {
		embeddings, err = embedItems(r.Context(), embedder, request.Input, opts)
	}
	if err != nil {
		return err
	}
	var read readingUsage
	data := make([]object, len(embeddings))
	for i, e := range embeddings {
		data[i] = object{"object": "embedding", "index": i, "embedding": e.Vector}
		if request.Format == "base64" {
			data[i]["embedding"] = packedVector(e.Vector)
		}
		read.add(e.Length, data[i])
	}
	m.CountTokens("prompt", read.Prompt)
	return api.WithList(out, "data", data, object{"object": "list", "model": m.Name, "usage": read})
}

// embeddingInputs are inputs that are counted before they are decoded.
type embeddingInputs struct {
	inputs
	items []embeddingItem // in place of those, if any is an object
}

func (in *embeddingInputs) count() int { return in.inputs.count() + len(in.items) }

func (in *embeddingInputs) UnmarshalJSON(data []byte) error {
	if bytes.ContainsAny(data[1:], `"[`) { // A flat list of ids is one input.
		if err := api.CheckLength("input", data); err != nil {
			return err
		}
	}
	*in = embeddingInputs{}
	err := in.inputs.UnmarshalJSON(data)
	if err != nil && bytes.ContainsRune(data, '{') {
		in.inputs = inputs{}
		if data[0] == '{' {
			data = slices.Concat([]byte("["), data, []byte("]"))
		}
		return json.Unmarshal(data, &in.items)
	}
	return err
}

// checkFrames refuses ids without the special tokens that the model puts around a text, as another tokenizer's are.
func checkFrames(rows [][]int, tok *tokenizer.Tokenizer) error {
	if len(rows) == 0 || tok == nil {
		return nil
	}
	frame, sample, n := tok.Encode(""), tok.Encode("a"), 0
	for n < len(frame) && frame[n] == sample[n] {
		n++
	}
	start, end := frame[:n], frame[n:]
	for i, row := range rows {
		isFramed := len(row) >= len(frame) && slices.Equal(row[:n], start) && slices.Equal(row[len(row)-len(end):], end)
		if len(row) > 0 && !isFramed {
			return api.BadParam("input", "at index %d has ids that do not start with this model's %v "+
				"and end with its %v, so they seem to be another tokenizer's; send text, which LangChain's "+
				"OpenAIEmbeddings does with check_embedding_ctx_length=False", i, start, end)
		}
	}
	return nil
}

// A packedVector is written as the base64 of its elements.
type packedVector []float32

func (v packedVector) MarshalText() ([]byte, error) {
	data, err := binary.Append(nil, binary.LittleEndian, []float32(v))
	return base64.StdEncoding.AppendEncode(nil, data), err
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
