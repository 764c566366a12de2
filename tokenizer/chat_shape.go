package tokenizer

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/wick/wick/tokenizer/internal/jinja"
)

// A shape is a way to present messages and tools to a template.
type shape int

const (
	// asGiven is how transformers presents them. Templates test for keys, so an empty field has none.
	asGiven shape = iota

	// completed is for a template that has failed on them, as many do on what OpenAI's API allows. Each tool has
	// a description and parameters, and the arguments of each call are an object.
	completed

	// argumentsAsText is completed, but for a template that wants the arguments of calls as their JSON text.
	argumentsAsText
)

// shapesFor returns the shapes to try, in order. They differ only in tools and calls.
func shapesFor(messages []Message, tools []Tool) []shape {
	switch {
	case slices.ContainsFunc(messages, func(m Message) bool { return len(m.ToolCalls) > 0 }):
		return []shape{asGiven, completed, argumentsAsText}
	case len(tools) > 0:
		return []shape{asGiven, completed}
	}
	return []shape{asGiven}
}

func (s shape) messages(messages []Message, inParts bool) []any {
	turns := make([]any, len(messages))
	for i, m := range messages {
		turn := withText(nil, "thinking", m.Reasoning) // what some templates call it
		turn = with(with(turn, "role", m.Role), "content", m.content(inParts))
		turn = withText(turn, "reasoning_content", m.Reasoning)
		if len(m.ToolCalls) > 0 {
			turn = with(turn, "tool_calls", s.calls(m.ToolCalls))
		}
		turns[i] = withText(withText(turn, "tool_call_id", m.ToolCallID), "name", m.Name)
	}
	return turns
}

func (s shape) calls(calls []ToolCall) []any {
	wrapped := make([]any, len(calls))
	for i, call := range calls {
		function := with(with(nil, "name", call.Name), "arguments", s.arguments(call.Arguments))
		wrapped[i] = withFunction(withText(nil, "id", call.ID), function)
	}
	return wrapped
}

// arguments accepts any text, because a model may have written it, and the conversation must go on.
func (s shape) arguments(text json.RawMessage) any {
	trimmed, valid := bytes.TrimSpace(text), json.Valid(text)
	switch {
	case len(trimmed) == 0:
		return s.arguments([]byte("{}"))
	case s == argumentsAsText, s == asGiven && !valid:
		return string(text)
	case s == asGiven, valid && trimmed[0] == '{':
		return text
	}
	return with(nil, "arguments", string(text))
}

func (s shape) tools(tools []Tool) any {
	if len(tools) == 0 {
		return nil
	}
	wrapped := make([]any, len(tools))
	for i, tool := range tools {
		function := with(nil, "name", tool.Name)
		if tool.Description != "" || s != asGiven {
			function = with(function, "description", tool.Description)
		}
		if len(tool.Parameters) > 0 {
			function = with(function, "parameters", tool.Parameters)
		} else if s != asGiven {
			function = with(function, "parameters", json.RawMessage(`{"type": "object", "properties": {}}`))
		}
		wrapped[i] = withFunction(nil, function)
	}
	return wrapped
}

func with(o jinja.Object, key string, value any) jinja.Object {
	return append(o, jinja.Field{Key: key, Value: value})
}

// withText adds a field unless its text is empty.
func withText(o jinja.Object, key, text string) jinja.Object {
	if text == "" {
		return o
	}
	return with(o, key, text)
}

func withFunction(o, function jinja.Object) jinja.Object {
	return with(with(o, "type", "function"), "function", function)
}
