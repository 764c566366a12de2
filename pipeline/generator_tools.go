package pipeline

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"

	"github.com/wick/wick/pipeline/internal/grammar"
	"github.com/wick/wick/pipeline/internal/toolcall"
	"github.com/wick/wick/tokenizer"
)

// Tool is a function that the model may call.
type Tool = tokenizer.Tool

// ToolCall is the model's request to run a tool. To give it the result, add the assistant's message with its calls to
// the conversation, and then a message with the role "tool" and the call's ID.
type ToolCall = tokenizer.ToolCall

// ToolCallDelta is what a [Piece] adds to one of an answer's calls.
type ToolCallDelta struct {
	Index     int    // of the call within the answer
	ID, Name  string // set in the call's first delta alone
	Arguments string // the next part of a JSON object
}

// Tools offers tools to [Generator.Chat], through the chat template, and has calls to them taken out of the answer's
// text. The template must use the syntax of Hermes and Qwen or that of Llama 3, unless the call is forced.
func Tools(tools ...Tool) GenerateOption { return func(r *request) { r.chat.Tools = tools } }

// ToolMode says whether the model calls its [Tools].
type ToolMode int

// The modes. Where a call is forced, its arguments keep to the tool's parameters as to a [JSONSchema].
const (
	ToolsAuto     ToolMode = iota // the model decides; the default
	ToolsNone                     // the model is not told of the tools
	ToolsRequired                 // a call is forced, to a tool that the model chooses
)

// ToolChoice sets whether the model calls its [Tools].
func ToolChoice(mode ToolMode) GenerateOption {
	return func(r *request) { r.toolChoice, r.toolName = mode, nil }
}

// CallTool forces one call, to the named one of the [Tools].
func CallTool(name string) GenerateOption {
	return func(r *request) { r.toolChoice, r.toolName = ToolsRequired, &name }
}

// StrictTools keeps the arguments of the named [Tools] to their schemas even where no call is forced.
func StrictTools(names ...string) GenerateOption {
	strict := map[string]bool{}
	for _, name := range names {
		strict[name] = true
	}
	return func(r *request) { r.strictTools = strict }
}

// ParallelToolCalls sets whether an answer may go on after its first call. By default it may.
func ParallelToolCalls(on bool) GenerateOption { return func(r *request) { r.singleCall = !on } }

// offerTools prepares a request for its tools. Given the rule for an answer without a call, where nil stands for any
// text, it returns the rule for the whole answer.
func (g *Generator) offerTools(ctx context.Context, r *request, plain *grammar.Rule) (*grammar.Rule, error) {
	tools, err := r.callableTools()
	if err != nil {
		return nil, err
	}
	if len(tools) == 0 {
		r.chat.Tools = nil
		return plain, nil
	}
	forced := r.toolChoice == ToolsRequired
	syntax, err := g.toolSyntax(forced)
	if err != nil {
		return nil, err
	}
	r.markers = map[int]string{}
	for _, tag := range []string{syntax.Open, syntax.Close} {
		if id, ok := g.tokenizer.ID(tag); ok && g.tokenizer.IsSpecial(id) && id < g.info.VocabSize {
			r.markers[id] = tag
		}
	}
	parser := &toolcall.Parser{Syntax: syntax, Tools: tools, Forced: forced, Single: r.singleCall || r.toolName != nil}
	r.calls = parser
	if !forced && plain == nil {
		if len(r.strictTools) == 0 {
			return nil, nil
		}
		tools = slices.Clone(tools)
		for i, tool := range tools {
			if !r.strictTools[tool.Name] {
				tools[i].Parameters = []byte(anyObject)
			}
		}
	}

	calls, err := syntax.Rule(ctx, &r.compiler, tools, !parser.Single)
	switch {
	case err != nil:
		return nil, invalid("%w", err)
	case forced:
		return calls, nil
	case plain == nil:
		return syntax.AfterText(calls), nil
	}
	return grammar.Choice(plain, calls), nil
}

// callableTools returns the tools that the request's choice leaves.
func (r *request) callableTools() ([]Tool, error) {
	tools, named := r.chat.Tools, map[string]Tool{}
	for _, tool := range tools {
		if _, taken := named[tool.Name]; taken || tool.Name == "" {
			return nil, invalid("each tool needs a name of its own, which %q is not", tool.Name)
		}
		named[tool.Name] = tool
	}
	for name := range r.strictTools {
		if _, found := named[name]; !found {
			return nil, invalid("the strict tool %q is not among the tools", name)
		}
	}
	switch {
	case r.toolChoice < ToolsAuto || r.toolChoice > ToolsRequired:
		return nil, invalid("%d is not a tool choice", r.toolChoice)
	case r.toolChoice == ToolsNone:
		return nil, nil
	case r.toolName != nil:
		tool, found := named[*r.toolName]
		if !found {
			return nil, invalid("the chosen tool %q is not among the tools", *r.toolName)
		}
		return []Tool{tool}, nil
	case r.toolChoice == ToolsRequired && len(tools) == 0:
		return nil, invalid("a tool call is required, but there are no tools")
	}
	return tools, nil
}

func (g *Generator) toolSyntax(forced bool) (*toolcall.Syntax, error) {
	if g.templateErr != nil {
		return nil, g.templateErr
	}
	source := g.template.Source()
	switch syntax := toolcall.Detect(source); {
	case syntax != nil:
		return syntax, nil
	case !strings.Contains(source, "tools"):
		return nil, invalid("the model's chat template has no place for tools; give it a template that has")
	case forced: // The mask supplies the syntax.
		return toolcall.Hermes, nil
	}
	return nil, invalid("the chat template's tool-call syntax is neither Hermes' nor Llama 3's; force a call, or give another template")
}

// extractCalls moves the calls in a piece out of its text, and corrects the reason, if any, why the answer ends there.
func extractCalls(parser *toolcall.Parser, piece *Piece, reason FinishReason) FinishReason {
	text, deltas := parser.Feed(piece.Text, reason != "")
	piece.Text = text
	for _, d := range deltas {
		delta := ToolCallDelta{Index: d.Index, Name: d.Name, Arguments: d.Arguments}
		if d.Name != "" {
			delta.ID = "call_" + rand.Text()
		}
		piece.ToolCalls = append(piece.ToolCalls, delta)
	}
	if parser.Done() || reason == FinishStop && parser.Called() {
		return FinishToolCalls
	}
	return reason
}

// joinCalls adds the deltas of a piece to the calls so far.
func joinCalls(calls []ToolCall, deltas []ToolCallDelta) []ToolCall {
	for _, d := range deltas {
		if d.Index == len(calls) {
			calls = append(calls, ToolCall{ID: d.ID, Name: d.Name})
		}
		calls[d.Index].Arguments = append(calls[d.Index].Arguments, d.Arguments...)
	}
	return calls
}
