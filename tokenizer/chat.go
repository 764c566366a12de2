package tokenizer

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/ardanlabs/jinja"
)

// A Message is one turn of a conversation.
type Message struct {
	Role       string     `json:"role"` // "system", "user", "assistant" or "tool"
	Content    string     `json:"content"`
	Reasoning  string     `json:"reasoning_content,omitempty"` // what the assistant thought first
	ToolCalls  []ToolCall `json:"tool_calls,omitempty"`        // the calls that the assistant made
	ToolCallID string     `json:"tool_call_id,omitempty"`      // the call that a tool's message answers
	Name       string     `json:"name,omitempty"`              // the tool or participant that speaks
}

// A ToolCall is the assistant's request to run a tool. Its JSON is flat, without the "function" object of OpenAI's API.
type ToolCall struct {
	ID        string          `json:"id,omitempty"`
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments,omitempty"` // an object; empty means {}
}

// A Tool is a function that the model may call.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters,omitempty"` // a JSON Schema; its keys reach the prompt in this order
}

// ChatOptions are the inputs of a chat template besides the messages. The zero value asks for the assistant's turn.
type ChatOptions struct {
	Tools []Tool

	// NoGenerationPrompt ends the text with the last message, instead of opening the assistant's next turn.
	NoGenerationPrompt bool

	// Variables are further names for the template, such as enable_thinking. Values are converted as by json.Marshal.
	Variables map[string]any

	// Now is the time for templates that print the date. The zero value means the present.
	Now time.Time
}

// A ChatTemplate writes a conversation as the text that its model was trained on.
type ChatTemplate struct {
	source   string
	compiled *jinja.Template
	globals  map[string]jinja.Value
}

// ParseChatTemplate compiles a Jinja chat template. specialTokens holds the variables that name tokens, such as
// "bos_token" and "eos_token".
func ParseChatTemplate(source string, specialTokens map[string]string) (*ChatTemplate, error) {
	adapted, globals := adaptTemplate(source)
	c := &ChatTemplate{source: source, globals: globals}
	for name, token := range specialTokens {
		c.globals[name] = jinja.NewString(token)
	}
	err := guardTemplate(func() (err error) {
		c.compiled, err = jinja.Compile(adapted)
		return err
	})
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Source returns the text that the template was parsed from.
func (c *ChatTemplate) Source() string { return c.source }

// Render returns the prompt for messages, as transformers' apply_chat_template does. The template writes any BOS
// itself, so encode the result [WithoutSpecialTokens]. If the template rejects the conversation, the error carries
// its message.
func (c *ChatTemplate) Render(messages []Message, opts ChatOptions) (string, error) {
	return c.RenderContext(context.Background(), messages, opts)
}

// RenderContext is [ChatTemplate.Render] with a context. Once that is done, the error matches the context's.
func (c *ChatTemplate) RenderContext(ctx context.Context, messages []Message, opts ChatOptions) (string, error) {
	if err := ctx.Err(); err != nil {
		return "", fmt.Errorf("chat template: %w", err)
	}
	if len(messages) == 0 {
		return "", errors.New("chat template: there are no messages")
	}
	variables, err := c.variables(messages, opts)
	if err != nil {
		return "", fmt.Errorf("chat template: %w", err)
	}
	var text string
	err = guardTemplate(func() (err error) {
		text, err = c.compiled.RenderValues(variables)
		return err
	})
	return text, err
}

// guardTemplate reports the engine's failures, which on a value of the wrong type can be panics.
func guardTemplate(run func() error) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("chat template: %v", r)
		}
	}()
	if err := run(); err != nil {
		return fmt.Errorf("chat template: %w", err)
	}
	return nil
}

func (c *ChatTemplate) variables(messages []Message, opts ChatOptions) (map[string]jinja.Value, error) {
	turns := make([]wireMessage, len(messages))
	for i, m := range messages {
		turns[i] = m.wire()
	}
	var tools []wireFunction
	for _, tool := range opts.Tools {
		if len(tool.Parameters) > 0 && !json.Valid(tool.Parameters) {
			return nil, fmt.Errorf("the parameters of the tool %q are not JSON", tool.Name)
		}
		tools = append(tools, wireFunction{Type: "function", Function: tool})
	}
	inputs := map[string]any{"documents": nil}
	maps.Copy(inputs, opts.Variables)
	inputs["messages"], inputs["tools"], inputs["add_generation_prompt"] = turns, tools, !opts.NoGenerationPrompt

	variables := maps.Clone(c.globals)
	variables["strftime_now"] = strftimeFunction(cmp.Or(opts.Now, time.Now()))
	for name, input := range inputs {
		value, err := templateValue(input)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		variables[name] = value
	}
	return variables, nil
}

// wireMessage is a Message in the shape that templates expect. They test for keys, so an empty field has none.
type wireMessage struct {
	Thinking   string         `json:"thinking,omitempty"` // what some templates call Reasoning
	Role       string         `json:"role"`
	Content    string         `json:"content"`
	Reasoning  string         `json:"reasoning_content,omitempty"`
	ToolCalls  []wireFunction `json:"tool_calls,omitempty"`
	ToolCallID string         `json:"tool_call_id,omitempty"`
	Name       string         `json:"name,omitempty"`
}

// wireFunction wraps a tool or a call of one.
type wireFunction struct {
	ID       string `json:"id,omitempty"`
	Type     string `json:"type"`
	Function any    `json:"function"`
}

type wireCall struct {
	Name      string `json:"name"`
	Arguments any    `json:"arguments"`
}

func (m Message) wire() wireMessage {
	w := wireMessage{
		Role: m.Role, Content: m.Content, Reasoning: m.Reasoning, Thinking: m.Reasoning, ToolCallID: m.ToolCallID, Name: m.Name,
	}
	for _, call := range m.ToolCalls {
		var arguments any = call.Arguments
		if len(call.Arguments) == 0 {
			arguments = struct{}{}
		} else if !json.Valid(call.Arguments) {
			arguments = string(call.Arguments) // a model may have written them, and the conversation must go on
		}
		w.ToolCalls = append(w.ToolCalls, wireFunction{ID: call.ID, Type: "function", Function: wireCall{call.Name, arguments}})
	}
	return w
}
