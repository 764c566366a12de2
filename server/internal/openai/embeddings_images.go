package openai

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"image"
	"slices"

	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/server/internal/api"
)

// An embeddingItem is a text or a picture: a string, {"text"} or {"image"}, or a part as messages have them.
type embeddingItem struct {
	text, image *string
	isBare      bool
}

func (i *embeddingItem) UnmarshalJSON(data []byte) error {
	if i.isBare = data[0] == '"'; i.isBare {
		return json.Unmarshal(data, &i.text)
	}
	var fields struct {
		Type     string    `json:"type"`
		Text     *string   `json:"text"`
		Image    *string   `json:"image"`
		ImageURL *imageURL `json:"image_url"`
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&fields)
	if i.text, i.image = fields.Text, fields.Image; fields.ImageURL != nil {
		i.image = &fields.ImageURL.URL
	}
	if err != nil || (i.text == nil) == (i.image == nil) || fields.Image != nil && fields.ImageURL != nil {
		return api.BadParam("input", `must list strings, {"text": TEXT}, {"image": URL} or {"image_url": {"url": URL}}`)
	}
	return nil
}

// picture returns the item's source if it is a picture. A bare string is one only to a model that takes pictures.
func (i embeddingItem) picture(e *pipeline.Embedder) *string {
	if i.isBare && e.TakesImages() && api.IsImageURL(*i.text) {
		return i.text
	}
	return i.image
}

// embedItems embeds texts and pictures, and keeps their order.
func embedItems(ctx context.Context, e *pipeline.Embedder, in embeddingInputs, opts []pipeline.EmbedOption,
) ([]pipeline.Embedding, error) {
	items := in.items
	for i := range in.texts {
		items = append(items, embeddingItem{text: &in.texts[i], isBare: true})
	}
	var texts []string
	var textsAt, picturesAt []int
	for at, item := range items {
		if item.picture(e) != nil {
			picturesAt = append(picturesAt, at)
		} else {
			texts, textsAt = append(texts, *item.text), append(textsAt, at)
		}
	}
	results := make([]pipeline.Embedding, len(items))
	if len(texts) > 0 {
		embeddings, err := e.Embed(ctx, texts, opts...)
		if err != nil {
			return nil, err
		}
		for i, at := range textsAt {
			results[at] = embeddings[i]
		}
	}
	const atOnce = 64
	for batch := range slices.Chunk(picturesAt, atOnce) {
		pictures := make([]image.Image, len(batch))
		for i, at := range batch {
			var err error
			pictures[i], err = api.DecodeImage(ctx, fmt.Sprintf("input[%d]", at), *items[at].picture(e), e.Fit)
			if err != nil {
				return nil, err
			}
		}
		embeddings, err := e.EmbedImages(ctx, pictures, opts...)
		if err != nil {
			return nil, err
		}
		for i, at := range batch {
			results[at] = embeddings[i]
		}
	}
	return results, nil
}
