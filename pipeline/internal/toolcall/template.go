package toolcall

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"image"
	"slices"
	"strings"
	"time"

	"github.com/wick/wick/pipeline/internal/grammar"
	"github.com/wick/wick/tokenizer"
)

// An Adapter makes up for what a chat template leaves out of a conversation with tools.
type Adapter struct {
	Syntax *Syntax
	// Taught says that the template has no syntax that is known, so that a prompt teaches one to the model.
	Taught bool

	showsTools, showsCalls, showsResults, showsSystem bool
}

// Adapt finds out what a template shows, by trying it.
func Adapt(template *tokenizer.ChatTemplate) *Adapter {
	now := time.Now()
	render := func(tools []tokenizer.Tool, messages ...tokenizer.Message) string {
		text, _ := template.Render(messages, tokenizer.ChatOptions{Tools: tools, Now: now}) // A refusal shows nothing.
		return text
	}
	const mark, id = "xq7marked", "call00001"
	tools := []tokenizer.Tool{{
		Name: "f", Description: "Finds.",
		Parameters: []byte(`{"type": "object", "properties": {"a": {"type": "string", "description": "What"}}}`),
	}}
	user := tokenizer.Message{Role: "user", Content: "Hello"}
	exchange := func(argument, result string) string {
		call := tokenizer.ToolCall{ID: id, Name: "f", Arguments: fmt.Appendf(nil, `{"a": %q}`, argument)}
		return render(tools, user, tokenizer.Message{Role: "assistant", ToolCalls: []tokenizer.ToolCall{call}},
			tokenizer.Message{Role: "tool", Name: "f", ToolCallID: id, Content: result})
	}
	a := &Adapter{
		Syntax:       detect(template.Source()),
		showsTools:   render(tools, user) != render(nil, user),
		showsCalls:   strings.Contains(exchange(mark, "b"), mark),
		showsResults: strings.Contains(exchange("b", mark), mark),
		showsSystem:  strings.Contains(render(nil, tokenizer.Message{Role: "system", Content: mark}, user), mark),
	}
	if render(nil, user) == "" { // It wants variables, or another kind of conversation, so only its text can tell.
		all := strings.Contains(template.Source(), "tools")
		a.showsTools, a.showsCalls, a.showsResults, a.showsSystem = all, all, all, true
	}
	if a.Syntax == nil || !a.showsTools && a.Syntax.prompt == "" {
		a.Syntax, a.showsTools = hermes, false
	}
	a.Taught = a.Syntax == hermes && !a.showsTools
	return a
}

// Present returns the messages and the tools to give to the template, so that all of them reach the model.
func (a *Adapter) Present(
	messages []tokenizer.Message, tools []tokenizer.Tool,
) ([]tokenizer.Message, []tokenizer.Tool, error) {
	teaching := a.Taught && (len(tools) > 0 || !a.showsCalls)
	var shown []tokenizer.Message
	for i := 0; i < len(messages); i++ {
		m := a.conform(messages[i])
		if len(m.ToolCalls) > 0 && (teaching || !a.showsCalls) {
			m.Content, m.ToolCalls = strings.TrimSpace(m.Content+"\n"+a.Syntax.write(m.ToolCalls)), nil
		}
		if m.Role == "tool" && (teaching || !a.showsResults) {
			var results []string // Many templates want the user and the assistant to take turns.
			var images []image.Image
			for ; i < len(messages) && messages[i].Role == "tool"; i++ {
				results = append(results, "The tool's result:\n"+messages[i].Content)
				images = append(images, messages[i].Images...)
			}
			if i < len(messages) && messages[i].Role == "user" {
				results, images = append(results, messages[i].Content), append(images, messages[i].Images...)
			} else {
				results = append(results, "Use it to answer my question in plain words.") // Or a small model calls again.
				i--
			}
			m = tokenizer.Message{Role: "user", Content: strings.Join(results, "\n\n"), Images: images}
		}
		shown = append(shown, m)
	}
	if len(tools) == 0 || a.showsTools {
		return shown, tools, nil
	}
	shown, err := a.tellOf(tools, shown)
	return shown, nil, err
}

// conform changes what the family's templates would refuse in a message.
func (a *Adapter) conform(m tokenizer.Message) tokenizer.Message {
	if a.Syntax.shortIDs {
		m.ToolCalls = slices.Clone(m.ToolCalls)
		for i, call := range m.ToolCalls {
			m.ToolCalls[i].ID = shorten(call.ID)
		}
		if m.Role == "tool" {
			m.ToolCallID = shorten(m.ToolCallID)
		}
	}
	if a.Syntax == harmony && len(m.ToolCalls) > 0 && m.Content != "" && m.Reasoning != "" {
		m.Content, m.Reasoning = "", m.Reasoning+"\n"+m.Content // It has one place for both.
	}
	return m
}

// tellOf adds the syntax's prompt to the system's message or, if the template has none, to the user's first.
func (a *Adapter) tellOf(tools []tokenizer.Tool, messages []tokenizer.Message) ([]tokenizer.Message, error) {
	entries := make([]string, len(tools))
	for i, tool := range tools {
		var parameters bytes.Buffer
		if json.Indent(&parameters, []byte(cmp.Or(string(tool.Parameters), "{}")), "", "") != nil {
			return nil, fmt.Errorf("the parameters of the tool %q are not JSON", tool.Name)
		}
		entries[i] = fmt.Sprintf(`{"name": %s, "description": %s, "parameters": %s}`,
			grammar.Quote(tool.Name), grammar.Quote(tool.Description), oneLine.Replace(parameters.String()))
	}
	prompt := strings.Replace(a.Syntax.prompt, "$tools", strings.Join(entries, ", "), 1)
	const preamble = "You are a helpful assistant with some tools."
	switch first := &messages[0]; {
	case first.Role == "system":
		first.Content += prompt
	case a.showsSystem:
		return slices.Insert(messages, 0, tokenizer.Message{Role: "system", Content: preamble + prompt}), nil
	default:
		first.Content = preamble + prompt + "\n\n" + first.Content
	}
	return messages, nil
}

// oneLine joins the lines of a JSON text, which is then spaced as Python writes it and as models have seen it.
var oneLine = strings.NewReplacer(",\n", ", ", "\n", "")
