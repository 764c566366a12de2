package generate

import (
	"strings"

	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/server/internal/api"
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

// conversation returns the messages as a chat template reads them.
func conversation(given []Message) ([]pipeline.Message, error) {
	messages := make([]pipeline.Message, len(given))
	for i, m := range given {
		for _, part := range m.Parts {
			if part.Image != nil {
				return nil, api.Unsupported(part.Image.Param, "this server reads no images, so send text alone")
			}
		}
		messages[i] = pipeline.Message{
			Role: m.Role, Name: m.Name, Content: JoinText(m.Parts), Reasoning: m.Reasoning,
			ToolCalls: m.ToolCalls, ToolCallID: m.ToolCallID,
		}
	}
	return messages, nil
}
