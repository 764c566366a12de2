package toolcall

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/wick/wick/pipeline/internal/grammar"
	"github.com/wick/wick/tokenizer"
)

// Rule returns the grammar of a call to one of the tools, with arguments that fit its schema. If several is set and
// the syntax allows, more calls may follow.
func (s *Syntax) Rule(
	ctx context.Context, c *grammar.Compiler, tools []tokenizer.Tool, several bool,
) (*grammar.Rule, error) {
	var calls []*grammar.Rule
	size := 0
	for _, tool := range tools {
		schema := tool.Parameters
		if len(schema) == 0 || string(schema) == "null" {
			schema = []byte(`{"properties": {}}`)
		}
		if size += len(schema); size > grammar.MaxSchemaBytes {
			return nil, fmt.Errorf("the tools' schemas are larger than the limit of %d bytes", grammar.MaxSchemaBytes)
		}
		arguments, err := c.CompileArguments(ctx, tool.Name, schema, s.notation)
		if err != nil {
			return nil, fmt.Errorf("the schema of the tool %q: %w", tool.Name, err)
		}
		for _, form := range s.call {
			calls = append(calls, callRule(form, tool.Name, arguments))
		}
	}
	var openings []*grammar.Rule
	for _, open := range s.open {
		openings = append(openings, grammar.Text(open))
	}
	opening, call, closing := grammar.Choice(openings...), grammar.Choice(calls...), grammar.Text(s.close)
	oneOrMore := func(r *grammar.Rule, between string) *grammar.Rule {
		return grammar.Sequence(r, grammar.Repeat(grammar.Sequence(grammar.Text(between), r), 0, grammar.Unbounded))
	}
	switch {
	case !several || s.single:
		return grammar.Sequence(opening, call, closing), nil
	case s.separator != "":
		return grammar.Sequence(opening, oneOrMore(call, s.separator), closing), nil
	}
	return oneOrMore(grammar.Sequence(opening, call, closing), s.between), nil
}

func callRule(form, name string, arguments *grammar.Rule) *grammar.Rule {
	var rules []*grammar.Rule
	for _, part := range partsOf(form) {
		switch part {
		case "$name":
			rules = append(rules, grammar.Text(spell(form, name)))
		case "$arguments":
			rules = append(rules, arguments)
		case "$id":
			rules = append(rules, grammar.Repeat(grammar.OneOf(alphanumerics), shortID, shortID))
		case "$any":
			return nil
		default:
			rules = append(rules, grammar.Text(part))
		}
	}
	return grammar.Sequence(rules...)
}

// spell returns a tool's name as it stands in a form.
func spell(form, name string) string {
	if !strings.Contains(form, `"$name"`) {
		return name
	}
	quoted := grammar.Quote(name)
	return quoted[1 : len(quoted)-1]
}

// AfterText returns the grammar of an answer that is free until it opens a call, and then keeps to the given Rule.
// The free text has none of the further tags.
func (s *Syntax) AfterText(calls *grammar.Rule, tags ...string) *grammar.Rule {
	var bare []byte // the first bytes of calls without a tag
	for _, open := range s.open {
		if tag := tagOf(open); tag != "" {
			tags = append(tags, tag)
		} else {
			bare = append(bare, (open + s.call[0])[0])
		}
	}
	tagged := grammar.Starting(calls, func(b byte) bool {
		return slices.ContainsFunc(s.open, func(open string) bool { return tagOf(open) != "" && open[0] == b })
	})
	answer := grammar.Sequence(grammar.Avoiding(tags...), grammar.Repeat(tagged, 0, 1))
	if bare == nil {
		return answer
	}
	// One of those bytes at the start, even after white space, opens a call too.
	text := grammar.Starting(answer, func(b byte) bool { return !isSpace(b) && !slices.Contains(bare, b) })
	return grammar.Sequence(grammar.Repeat(grammar.OneOf(whiteSpace), 0, grammar.Unbounded), grammar.Choice(calls, text))
}
