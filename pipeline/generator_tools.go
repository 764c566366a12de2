package pipeline

import (
	"context"
	"maps"
	"slices"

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
// text. Where the template has no place for tools, a built-in prompt tells the model of them.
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

// offerTools prepares a request for its tools.
func (g *Generator) offerTools(ctx context.Context, r *request) error {
	tools, err := r.callableTools()
	if len(tools) == 0 {
		r.chat.Tools = nil
		return err
	}
	if g.templateErr != nil {
		return g.templateErr
	}
	adapter := g.toolAdapter()
	r.syntax = adapter.Syntax
	g.mark(r, r.syntax.Tags())
	if id, ok := g.tokenizer.ID(r.syntax.End); ok && r.syntax.End != "" && len(r.stopIDs) > 0 {
		r.stopIDs = append(slices.Clip(r.stopIDs), id)
	}
	r.calls = r.syntax.NewParser(tools)
	r.calls.Forced = r.toolChoice == ToolsRequired
	r.calls.Single = r.singleCall || r.toolName != nil || adapter.Taught // An untrained model would repeat its call.

	switch {
	case r.calls.Forced:
		r.textRule = nil
	case r.textRule != nil:
	case adapter.Taught: // A model that has only been told of the syntax needs the mask to keep to it.
		r.excuse(tools)
	case len(r.strictTools) == 0:
		return nil
	default:
		tools = slices.Clone(tools)
		for i, tool := range tools {
			if !r.strictTools[tool.Name] {
				tools[i].Parameters = []byte(anyObject)
			}
		}
	}
	if r.callRule, err = r.syntax.Rule(ctx, &r.compiler, tools, !r.calls.Single); err != nil {
		return invalid("%w", err)
	}
	return nil
}

// excuse lets the mask drop keywords from the schemas of the tools that are not strict, as nothing promised those.
func (r *request) excuse(tools []Tool) {
	lenient := map[string]func(string){}
	for _, tool := range tools {
		if !r.strictTools[tool.Name] {
			lenient[tool.Name] = func(string) {}
		}
	}
	maps.Copy(lenient, r.compiler.LenientTools)
	r.compiler.LenientTools = lenient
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

// extractCalls moves the calls in a piece out of its text, and corrects the reason, if any, why the answer ends there.
func extractCalls(parser *toolcall.Parser, piece *Piece, reason FinishReason) FinishReason {
	text, deltas := parser.Feed(piece.Text, reason != "")
	piece.Text = text
	for _, d := range deltas {
		piece.ToolCalls = append(piece.ToolCalls, ToolCallDelta(d))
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
