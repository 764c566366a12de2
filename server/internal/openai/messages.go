package openai

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/wick/wick/server/internal/api"
	"github.com/wick/wick/server/internal/generate"
)

type message struct {
	Role       string     `json:"role"`
	Content    []part     `json:"content"`
	Name       string     `json:"name"`
	Reasoning  string     `json:"reasoning_content"`
	Thought    string     `json:"reasoning"` // the same, as some servers name it
	Refusal    string     `json:"refusal"`
	ToolCalls  []toolCall `json:"tool_calls"`
	ToolCallID string     `json:"tool_call_id"`

	Audio        json.RawMessage `json:"audio"`
	FunctionCall json.RawMessage `json:"function_call"`
}

func conversation(given []message) (messages []generate.Message, err error) {
	if len(given) == 0 {
		return nil, api.BadParam("messages", "must have at least one message")
	}
	messages = make([]generate.Message, len(given))
	for i, m := range given {
		if messages[i], err = m.convert(fmt.Sprintf("messages[%d].", i)); err != nil {
			return nil, err
		}
	}
	return messages, nil
}

func (m message) convert(path string) (out generate.Message, err error) {
	out = generate.Message{
		Name: m.Name, Parts: convertParts(path+"content", m.Content), Reasoning: cmp.Or(m.Reasoning, m.Thought),
		ToolCallID: m.ToolCallID,
	}
	if out.Role, err = convertRole(path+"role", m.Role); err != nil {
		return out, err
	}
	if !api.IsNull(m.Audio) {
		return out, api.Unsupported(path+"audio", "send text")
	}
	if !api.IsNull(m.FunctionCall) {
		return out, api.Unsupported(path+"function_call", "use tool_calls")
	}
	for i, given := range m.ToolCalls {
		param := fmt.Sprintf("%stool_calls[%d].function", path, i)
		call, err := earlierCall(param, given.ID, given.Function.Name, given.Function.Arguments)
		if err != nil {
			return out, err
		}
		out.ToolCalls = append(out.ToolCalls, call)
	}
	if isEmpty := len(out.Parts) == 0 || out.Parts[0] == (generate.Part{}); isEmpty && m.Refusal != "" {
		out.Parts = []generate.Part{{Text: m.Refusal}}
	}
	return out, nil
}

func convertRole(param, role string) (string, error) {
	switch role {
	case "developer":
		return "system", nil
	case "system", "user", "assistant", "tool":
		return role, nil
	}
	return "", api.BadParam(param, "must be system, developer, user, assistant or tool, not %.40q", role)
}

// A part of a message's content has the types of chat completions and of the Responses API.
type part struct {
	Type     string   `json:"type"`
	Text     string   `json:"text"`
	Refused  string   `json:"refusal"`
	ImageURL imageURL `json:"image_url"`
	Detail   string   `json:"detail"`
}

type imageURL struct {
	URL    string `json:"url"`
	Detail string `json:"detail"`
}

func (u *imageURL) FromText(url string) { u.URL = url }

func (p *part) FromText(text string) { p.Type, p.Text = "text", text }

func (p *part) Refusal() string {
	switch p.Type {
	case "text", "refusal", "input_text", "output_text", "reasoning_text", "summary_text", "image_url", "input_image":
		return ""
	}
	return fmt.Sprintf("send parts of type text or images, not %.40q", p.Type)
}

func convertParts(param string, given []part) []generate.Part {
	parts := make([]generate.Part, len(given))
	for i, p := range given {
		parts[i].Text = p.Text + p.Refused
		if p.Type == "image_url" || p.Type == "input_image" || p.ImageURL.URL != "" {
			parts[i].Image = &generate.Image{Param: fmt.Sprintf("%s[%d].image_url", param, i), Source: p.ImageURL.URL}
		}
	}
	return parts
}
