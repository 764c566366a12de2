package generate

import (
	"context"
	"errors"
	"image"
	"slices"
	"strings"

	"github.com/wick/wick/loader"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/server/internal/api"
	"github.com/wick/wick/tokenizer"
)

// A Message is one turn of a conversation.
type Message struct {
	Role       string // "system", "user", "assistant" or "tool"
	Name       string
	Parts      []Part
	Reasoning  string
	ToolCalls  []pipeline.ToolCall
	ToolCallID string
}

// A Part of a message is a text or an image.
type Part struct {
	Text  string
	Image *Image
}

// An Image is as the request gave it.
type Image struct {
	Param  string // where it stands in the request
	Source string // a URL, which is never fetched, a data URL, or plain base64
}

// TextMessage returns a message that has only text.
func TextMessage(role, text string) Message { return Message{Role: role, Parts: []Part{{Text: text}}} }

// JoinText returns the texts of the parts, a line apart.
func JoinText(parts []Part) string {
	texts := make([]string, len(parts))
	for i, part := range parts {
		texts[i] = part.Text
	}
	return strings.Join(texts, "\n")
}

// EndsWithAssistant reports whether the last message is words of the assistant's. Some protocols go on from those.
func EndsWithAssistant(messages []Message) bool {
	last := len(messages) - 1
	return last >= 0 && messages[last].Role == "assistant" && messages[last].ToolCalls == nil
}

// FirstImage returns nil for a request that has none.
func (r *Request) FirstImage() *Image {
	for _, m := range r.Messages {
		if i := slices.IndexFunc(m.Parts, isImage); i >= 0 {
			return m.Parts[i].Image
		}
	}
	return nil
}

func isImage(p Part) bool { return p.Image != nil }

// checkVision refuses an image, unless it is nil, in words that name none of the server's files.
func checkVision(ctx context.Context, g *pipeline.Generator, image *Image) error {
	if image == nil {
		return nil
	}
	switch err := g.CheckVision(ctx); {
	case errors.Is(err, pipeline.ErrInvalidInput):
		return api.Unsupported(image.Param, "this model does not see images, so send text alone")
	case errors.Is(err, loader.ErrOffline):
		return api.Unsupported(image.Param, "the server lacks this model's files for images, which 'infer pull' gets")
	default:
		return err
	}
}

// conversation returns the messages as a chat template reads them.
func conversation(ctx context.Context, given []Message) (messages []pipeline.Message, err error) {
	messages = make([]pipeline.Message, len(given))
	for i, m := range given {
		messages[i] = pipeline.Message{
			Role: m.Role, Name: m.Name, Reasoning: m.Reasoning, ToolCalls: m.ToolCalls, ToolCallID: m.ToolCallID,
		}
		if !slices.ContainsFunc(m.Parts, isImage) {
			messages[i].Content = JoinText(m.Parts)
		} else if messages[i].Content, messages[i].Images, err = joinWithImages(ctx, m.Parts); err != nil {
			return nil, err
		}
	}
	return messages, nil
}

// joinWithImages is JoinText with a mark in the place of each image.
func joinWithImages(ctx context.Context, parts []Part) (string, []image.Image, error) {
	var text strings.Builder
	var images []image.Image
	for i, part := range parts {
		if part.Image == nil {
			if i > 0 && parts[i-1].Image == nil {
				text.WriteString("\n")
			}
			text.WriteString(strings.ReplaceAll(part.Text, tokenizer.ImageMark, ""))
			continue
		}
		file, err := api.ImageFile(ctx, part.Image.Param, part.Image.Source)
		if err != nil {
			return "", nil, err
		}
		text.WriteString(tokenizer.ImageMark)
		images = append(images, file)
	}
	return text.String(), images, nil
}
