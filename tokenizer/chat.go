package tokenizer

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/wick/wick/tokenizer/internal/jinja"
)

// A Message is one turn of a conversation.
type Message struct {
	Role       string     `json:"role"` // "system", "user", "assistant" or "tool"
	Content    string     `json:"content"`
	Reasoning  string     `json:"reasoning_content,omitempty"` // what the assistant thought first
	ToolCalls  []ToolCall `json:"tool_calls,omitempty"`        // the calls that the assistant made
	ToolCallID string     `json:"tool_call_id,omitempty"`      // the call that a tool's message answers
	Name       string     `json:"name,omitempty"`              // the tool or participant that speaks

	// Images are for a model that sees. They go before the text, unless Content has an [ImageMark] for each.
	Images []image.Image `json:"-"`
}

// ImageMark stands in the content of a [Message] where one of its images goes. It is Unicode's object replacement
// character.
const ImageMark = "\uFFFC"

// A ToolCall is the assistant's request to run a tool. Its JSON is flat, without the "function" object of OpenAI's API.
type ToolCall struct {
	ID        string          `json:"id,omitempty"`
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments,omitempty"` // an object, or whatever the model wrote; empty means {}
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

	// ContinueFinalMessage ends the text within the last message, after its content, for the model to go on from there.
	ContinueFinalMessage bool

	// Variables are further names for the template, such as enable_thinking. Values are converted as by json.Marshal.
	Variables map[string]any

	// Now is the time for templates that print the date. The zero value means the present.
	Now time.Time
}

// A ChatTemplate writes a conversation as the text that its model was trained on. Many goroutines may use it at once.
type ChatTemplate struct {
	source        string
	compiled      *jinja.Template
	specialTokens map[string]string
	needsParts    func() bool // worked out when it is first rendered
}

// ParseChatTemplate compiles a Jinja chat template. specialTokens holds the variables that name tokens, such as
// "bos_token" and "eos_token".
func ParseChatTemplate(source string, specialTokens map[string]string) (*ChatTemplate, error) {
	compiled, err := jinja.Parse(strings.TrimPrefix(source, "\ufeff"))
	if err != nil {
		return nil, fmt.Errorf("chat template: %w", err)
	}
	c := &ChatTemplate{source: source, compiled: compiled, specialTokens: maps.Clone(specialTokens)}
	c.needsParts = sync.OnceValue(c.dropsPlainText)
	return c, nil
}

// Source returns the text that the template was parsed from.
func (c *ChatTemplate) Source() string { return c.source }

// Render returns the prompt for messages, as transformers' apply_chat_template does. The template writes any BOS
// itself, so encode the result [WithoutSpecialTokens]. If the template rejects the conversation, the error carries
// its message. Depth, steps and memory are limited, so that no template can harm the process.
func (c *ChatTemplate) Render(messages []Message, opts ChatOptions) (string, error) {
	return c.RenderContext(context.Background(), messages, opts)
}

// RenderContext is [ChatTemplate.Render] with a context. Once that is done, the error matches the context's.
func (c *ChatTemplate) RenderContext(ctx context.Context, messages []Message, opts ChatOptions) (string, error) {
	text, err := c.render(ctx, messages, opts)
	if err != nil {
		return "", fmt.Errorf("chat template: %w", err)
	}
	return text, nil
}

func (c *ChatTemplate) render(ctx context.Context, messages []Message, opts ChatOptions) (string, error) {
	if len(messages) == 0 {
		return "", errors.New("there are no messages")
	}
	if opts.ContinueFinalMessage {
		return c.renderUnfinished(ctx, messages, opts)
	}
	variables, err := c.variables(opts)
	if err != nil {
		return "", err
	}
	now := cmp.Or(opts.Now, time.Now())
	var first error
	for _, s := range shapesFor(messages, opts.Tools) {
		variables["messages"], variables["tools"] = s.messages(messages, c.needsParts()), s.tools(opts.Tools)
		text, err := c.compiled.Render(ctx, variables, now)
		if err == nil || errors.Is(err, jinja.ErrLimit) || errors.Is(err, ctx.Err()) {
			return text, err
		}
		first = cmp.Or(first, err)
	}
	return "", first
}

// renderUnfinished marks the end of the last message's content, and cuts the text there.
func (c *ChatTemplate) renderUnfinished(ctx context.Context, messages []Message, opts ChatOptions) (string, error) {
	const mark = "WHERE_THE_MESSAGE_GOES_ON"
	messages = slices.Clone(messages)
	messages[len(messages)-1].Content += mark + " "
	opts.ContinueFinalMessage, opts.NoGenerationPrompt = false, true
	text, err := c.render(ctx, messages, opts)
	at := strings.LastIndex(text, mark)
	switch {
	case at < 0:
		return "", cmp.Or(err, errors.New("it leaves out the final message, which therefore cannot be continued"))
	case strings.HasPrefix(text[at:], mark+" "):
		return text[:at], nil
	}
	return strings.TrimRightFunc(text[:at], unicode.IsSpace), nil // The template trims its messages.
}

// variables returns all that the template is given, but the messages and the tools.
func (c *ChatTemplate) variables(opts ChatOptions) (map[string]any, error) {
	for _, tool := range opts.Tools {
		if len(tool.Parameters) > 0 && !json.Valid(tool.Parameters) {
			return nil, fmt.Errorf("the parameters of the tool %q are not JSON", tool.Name)
		}
	}
	variables := map[string]any{"documents": nil}
	for name, token := range c.specialTokens {
		variables[name] = token
	}
	for name, value := range opts.Variables {
		data, ok := value.(json.RawMessage)
		if !ok || !json.Valid(data) {
			var err error
			if data, err = json.Marshal(value); err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
		}
		variables[name] = data
	}
	variables["add_generation_prompt"] = !opts.NoGenerationPrompt
	return variables, nil
}
