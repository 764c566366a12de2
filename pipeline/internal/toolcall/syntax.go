// Package toolcall reads and forces the ways in which models write a call to a tool.
package toolcall

import (
	"context"
	"fmt"
	"strings"

	"github.com/wick/wick/pipeline/internal/grammar"
	"github.com/wick/wick/tokenizer"
)

// A Syntax is a way to write calls. In each, a call is a JSON object with the tool's name and its arguments.
type Syntax struct {
	Open, Close  string // the tags around a call
	argumentsKey string
	bare         bool // an answer may start with a call that has no tag
}

var (
	// Hermes is also Qwen's: <tool_call>{"name": "f", "arguments": {}}</tool_call>, any number of times.
	Hermes = &Syntax{Open: "<tool_call>", Close: "</tool_call>", argumentsKey: "arguments"}
	// Llama3 is {"name": "f", "parameters": {}}, at the start of the answer or after <|python_tag|>.
	Llama3 = &Syntax{Open: "<|python_tag|>", argumentsKey: "parameters", bare: true}
)

// Detect returns the syntax that a chat template teaches, or nil.
func Detect(template string) *Syntax {
	has := func(text string) bool { return strings.Contains(template, text) }
	switch {
	case has("<function=") || has("<arg_key>"): // These put XML between Hermes' tags.
		return nil
	case has(Hermes.Open):
		return Hermes
	case has(Llama3.Open) || has(`"parameters":`) && has(`"name":`):
		return Llama3
	}
	return nil
}

// Rule returns the grammar of a call to one of the tools, with arguments that fit its schema. If several is set and
// the syntax allows, more calls may follow.
func (s *Syntax) Rule(ctx context.Context, c *grammar.Compiler, tools []tokenizer.Tool, several bool) (*grammar.Rule, error) {
	calls, size := make([]*grammar.Rule, len(tools)), 0
	for i, tool := range tools {
		schema := tool.Parameters
		if len(schema) == 0 || string(schema) == "null" {
			schema = []byte(`{"properties": {}}`)
		}
		if size += len(schema); size > grammar.MaxSchemaBytes {
			return nil, fmt.Errorf("the tools' schemas are larger than the limit of %d bytes", grammar.MaxSchemaBytes)
		}
		arguments, err := c.CompileObject(ctx, schema)
		if err != nil {
			return nil, fmt.Errorf("the schema of the tool %q: %w", tool.Name, err)
		}
		head := fmt.Sprintf(`{"name": %s, %q: `, grammar.Quote(tool.Name), s.argumentsKey)
		calls[i] = grammar.Sequence(grammar.Text(head), arguments, grammar.Text("}"))
	}
	call := grammar.Choice(calls...)
	if s.bare { // Llama 3's templates refuse a turn with more than one call.
		return grammar.Sequence(grammar.Repeat(grammar.Text(s.Open), 0, 1), call), nil
	}
	call = grammar.Sequence(grammar.Text(s.Open+"\n"), call, grammar.Text("\n"+s.Close))
	if !several {
		return call, nil
	}
	return grammar.Sequence(call, grammar.Repeat(grammar.Sequence(grammar.Text("\n"), call), 0, grammar.Unbounded)), nil
}

// AfterText returns the grammar of an answer that is free until it opens a call, and then keeps to the given Rule.
func (s *Syntax) AfterText(calls *grammar.Rule) *grammar.Rule {
	tagged := grammar.Starting(calls, func(b byte) bool { return b == s.Open[0] })
	answer := grammar.Sequence(grammar.Avoiding(s.Open), grammar.Repeat(tagged, 0, 1))
	if !s.bare {
		return answer
	}
	// A brace at the start, even after white space, opens a call too.
	return grammar.Sequence(
		grammar.Repeat(grammar.OneOf(whiteSpace), 0, grammar.Unbounded),
		grammar.Choice(calls, grammar.Starting(answer, func(b byte) bool { return b != '{' && !isSpace(b) })),
	)
}
