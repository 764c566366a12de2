package anthropic

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/server/internal/api"
	"github.com/wick/wick/server/internal/generate"
)

type message struct {
	Role    string  `json:"role"`
	Content []block `json:"content"`
}

// A part is a block of text, or an image.
type part struct {
	Type   string          `json:"type"`
	Text   string          `json:"text"`
	Source json.RawMessage `json:"source"`
}

func (p *part) FromText(text string) { p.Type, p.Text = "text", text }

func (p *part) Refusal() string {
	if p.Type != "text" && p.Type != "image" {
		return fmt.Sprintf("send blocks of type text or image, not %.40q", p.Type)
	}
	return ""
}

func (p *part) convert(param string, index int) generate.Part {
	if p.Type == "text" {
		return generate.Part{Text: p.Text}
	}
	var source struct{ Data, URL string }
	_ = json.Unmarshal(p.Source, &source) // Whatever is malformed is no image.
	image := &generate.Image{Param: fmt.Sprintf("%s[%d]", param, index), Source: source.Data + source.URL}
	return generate.Part{Image: image}
}

func convertParts(param string, given []part) (parts []generate.Part) {
	for i, p := range given {
		parts = append(parts, p.convert(param, i))
	}
	return parts
}

// A block is a part, thoughts, a call or its result.
type block struct {
	part
	Thinking string `json:"thinking"`
	Redacted string `json:"data"` // another model's thoughts, which no one here can read

	ID    string          `json:"id"`
	Name  string          `json:"name"`
	Input json.RawMessage `json:"input"`

	CallID  string `json:"tool_use_id"`
	Result  []part `json:"content"`
	IsError bool   `json:"is_error"`
}

func (b *block) Refusal() string {
	if slices.Contains([]string{"thinking", "redacted_thinking", "tool_use", "tool_result"}, b.Type) {
		return ""
	}
	return b.part.Refusal()
}

func conversation(system []part, given []message) (messages []generate.Message, err error) {
	if len(given) == 0 {
		return nil, api.BadParam("messages", "must have at least one message")
	}
	if parts := convertParts("system", system); len(parts) > 1 || len(parts) == 1 && parts[0] != (generate.Part{}) {
		messages = append(messages, generate.Message{Role: "system", Parts: parts})
	}
	for i, m := range given {
		if messages, err = m.appendTo(messages, fmt.Sprintf("messages[%d]", i)); err != nil {
			return nil, err
		}
	}
	return messages, nil
}

// appendTo adds a message to a conversation. Each result of a call is a message of its own, before the user's words,
// and messages in a row from one role are one turn.
func (m message) appendTo(messages []generate.Message, param string) ([]generate.Message, error) {
	if !slices.Contains([]string{"user", "assistant", "system"}, m.Role) {
		return nil, api.BadParam(param+".role", "must be user or assistant, not %.40q", m.Role)
	}
	turn, hasResults := generate.Message{Role: m.Role}, false
	if last := len(messages) - 1; last >= 0 && messages[last].Role == m.Role {
		turn, messages = messages[last], messages[:last]
	}
	param += ".content"
	for i, b := range m.Content {
		switch b.Type {
		case "text", "image":
			turn.Parts = append(turn.Parts, b.convert(param, i))
		case "thinking":
			turn.Reasoning = b.Thinking
		case "tool_use":
			if b.Name == "" || m.Role != "assistant" {
				return nil, api.BadParam(fmt.Sprintf("%s[%d]", param, i), "must have a name, and be the assistant's")
			}
			if api.IsNull(b.Input) {
				b.Input = json.RawMessage("{}")
			}
			turn.ToolCalls = append(turn.ToolCalls, pipeline.ToolCall{ID: b.ID, Name: b.Name, Arguments: b.Input})
		case "tool_result":
			parts := convertParts(fmt.Sprintf("%s[%d].content", param, i), b.Result)
			if b.IsError { // Chat templates have no other place for it.
				parts = slices.Insert(parts, 0, generate.Part{Text: "Error:"})
			}
			messages = append(messages, generate.Message{Role: "tool", ToolCallID: b.CallID, Parts: parts})
			hasResults = true
		}
	}
	if hasResults && turn.Parts == nil && turn.ToolCalls == nil {
		return messages, nil
	}
	return append(messages, turn), nil
}
