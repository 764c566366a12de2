package openai

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/server/internal/api"
)

type message struct {
	Role       string          `json:"role"`
	Content    json.RawMessage `json:"content"`
	Name       string          `json:"name"`
	Reasoning  string          `json:"reasoning_content"`
	Thought    string          `json:"reasoning"` // the same, as some servers name it
	Refusal    string          `json:"refusal"`
	ToolCalls  []toolCall      `json:"tool_calls"`
	ToolCallID string          `json:"tool_call_id"`

	Audio        json.RawMessage `json:"audio"`
	FunctionCall json.RawMessage `json:"function_call"`
}

type toolCall struct {
	Index    *int   `json:"index,omitempty"`
	ID       string `json:"id,omitempty"`
	Type     string `json:"type,omitempty"`
	Function struct {
		Name      string `json:"name,omitempty"`
		Arguments string `json:"arguments"`
	} `json:"function"`
}

type tool struct {
	Type     string `json:"type"`
	Function struct {
		pipeline.Tool
		Strict bool `json:"strict"`
	} `json:"function"`
	Strict bool `json:"strict"` // where some clients put it
}

func conversation(ctx context.Context, given []message) ([]pipeline.Message, error) {
	if len(given) == 0 {
		return nil, api.BadParam("messages", "must have at least one message")
	}
	var messages []pipeline.Message
	for i, m := range given {
		converted, err := m.convert(ctx, fmt.Sprintf("messages[%d].", i))
		if err != nil {
			return nil, err
		}
		messages = append(messages, converted)
	}
	return messages, nil
}

func (m message) convert(ctx context.Context, path string) (out pipeline.Message, err error) {
	out = pipeline.Message{
		Role: m.Role, Name: m.Name, Reasoning: cmp.Or(m.Reasoning, m.Thought), ToolCallID: m.ToolCallID,
	}
	switch m.Role {
	case "developer":
		out.Role = "system"
	case "system", "user", "assistant", "tool":
	default:
		return out, api.BadParam(path+"role", "must be system, developer, user, assistant or tool, not %.40q", m.Role)
	}
	if !api.IsNull(m.Audio) {
		return out, api.Unsupported(path+"audio", "send text")
	}
	if !api.IsNull(m.FunctionCall) {
		return out, api.Unsupported(path+"function_call", "use tool_calls")
	}
	for i, call := range m.ToolCalls {
		arguments := json.RawMessage(cmp.Or(call.Function.Arguments, "{}"))
		if call.Function.Name == "" {
			return out, api.BadParam(fmt.Sprintf("%stool_calls[%d].function", path, i), "must have a name")
		}
		out.ToolCalls = append(out.ToolCalls,
			pipeline.ToolCall{ID: call.ID, Name: call.Function.Name, Arguments: arguments})
	}
	out.Content, err = contentText(ctx, path+"content", m.Content)
	out.Content = cmp.Or(out.Content, m.Refusal)
	return out, err
}

// contentText reads a string, a list of text parts or null.
func contentText(ctx context.Context, param string, content json.RawMessage) (text string, err error) {
	if api.IsNull(content) || json.Unmarshal(content, &text) == nil {
		return text, nil
	}
	var parts []struct {
		Type    string `json:"type"`
		Text    string `json:"text"`
		Refusal string `json:"refusal"`
	}
	if content[0] != '[' {
		return "", api.BadParam(param, "must be a string, a list of parts or null")
	}
	// A part of another type fails on a key of that type's, but the type is the better thing to name.
	err = dialect.DecodeValue(ctx, param, content, &parts)
	texts := make([]string, len(parts))
	for i, part := range parts {
		if part.Type != "text" && part.Type != "refusal" && (part.Type != "" || err == nil) {
			return "", api.Unsupported(fmt.Sprintf("%s[%d]", param, i),
				fmt.Sprintf("send parts of type text, not %.40q", part.Type))
		}
		texts[i] = part.Text + part.Refusal
	}
	return strings.Join(texts, "\n"), err
}

func toolOptions(ctx context.Context, given []tool, choice json.RawMessage) (options, error) {
	var tools []pipeline.Tool
	var strict []string
	for i, t := range given {
		if t.Type != "function" {
			return nil, api.Unsupported(fmt.Sprintf("tools[%d].type", i), "use function")
		}
		if api.IsNull(t.Function.Parameters) {
			t.Function.Parameters = nil
		}
		if tools = append(tools, t.Function.Tool); t.Function.Strict || t.Strict {
			strict = append(strict, t.Function.Name)
		}
	}
	opts := options{pipeline.Tools(tools...), pipeline.StrictTools(strict...)}

	var named tool
	mode := "auto"
	if !api.IsNull(choice) && json.Unmarshal(choice, &mode) != nil {
		if err := dialect.DecodeValue(ctx, "tool_choice", choice, &named); err != nil {
			return nil, err
		}
		if mode = ""; named.Type == "function" {
			return append(opts, pipeline.CallTool(named.Function.Name)), nil
		}
	}
	switch mode {
	case "auto":
		return opts, nil
	case "none":
		return append(opts, pipeline.ToolChoice(pipeline.ToolsNone)), nil
	case "required":
		return append(opts, pipeline.ToolChoice(pipeline.ToolsRequired)), nil
	}
	return nil, api.BadParam("tool_choice", "must be auto, none, required or a function")
}

func wholeMessage(answer pipeline.Answer) object {
	fields := object{"role": "assistant", "content": answer.Text, "refusal": nil}
	if len(answer.ToolCalls) == 0 {
		return fields
	}
	calls := make([]toolCall, len(answer.ToolCalls))
	for i, call := range answer.ToolCalls {
		calls[i] = newToolCall(call.ID, call.Name, string(call.Arguments))
	}
	if fields["tool_calls"] = calls; answer.Text == "" {
		fields["content"] = nil
	}
	return fields
}

func callDeltas(deltas []pipeline.ToolCallDelta) []toolCall {
	calls := make([]toolCall, len(deltas))
	for i, delta := range deltas {
		calls[i] = newToolCall(delta.ID, delta.Name, delta.Arguments)
		calls[i].Index = &delta.Index
	}
	return calls
}

func newToolCall(id, name, arguments string) toolCall {
	call := toolCall{ID: id}
	if call.Function.Name, call.Function.Arguments = name, arguments; id != "" {
		call.Type = "function"
	}
	return call
}
