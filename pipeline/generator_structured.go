package pipeline

import (
	"context"

	"github.com/wick/wick/internal/defaults"
	"github.com/wick/wick/pipeline/internal/grammar"
	"github.com/wick/wick/pipeline/internal/toolcall"
)

// JSONSchema makes the answer a JSON text that is valid under the schema, with the keys of its objects in the
// schema's order, unless a length limit or a stop text cuts it short. The model does not see the schema, so say in
// the prompt what you want.
//
// It enforces the keywords that pydantic, zod and their like write, and ignores annotations, such as description.
// A keyword that it cannot enforce, such as contains or not, is an [ErrInvalidInput] that names it.
func JSONSchema(schema []byte) GenerateOption {
	text := string(schema)
	return func(r *request) { r.schema, r.regex = &text, nil }
}

// Regex makes the answer a text that a regular expression matches from start to end, in place of any [JSONSchema].
// The syntax is what JavaScript and Python share, without lookbehind and backreferences.
func Regex(pattern string) GenerateOption {
	return func(r *request) { r.schema, r.regex = nil, &pattern }
}

// JSONObject makes the answer a JSON object, with any keys and values.
func JSONObject() GenerateOption { return JSONSchema([]byte(anyObject)) }

const anyObject = `{"type": "object"}`

// LenientSchema drops the keywords of the [JSONSchema] that cannot be enforced, instead of refusing them, so the
// answer may break those. Before the first piece, dropped is called with a note on each, unless it is nil. A note
// is printable ASCII, such as: "contains" at "#/properties/tags".
func LenientSchema(dropped func(note string)) GenerateOption {
	if dropped == nil {
		dropped = func(string) {}
	}
	return func(r *request) { r.compiler.Lenient = dropped }
}

// LenientTools is [LenientSchema] for the parameters of the named [Tools].
func LenientTools(dropped func(note string), names ...string) GenerateOption {
	if dropped == nil {
		dropped = func(string) {}
	}
	lenient := map[string]func(string){}
	for _, name := range names {
		lenient[name] = dropped
	}
	return func(r *request) { r.compiler.LenientTools = lenient }
}

// MaxSchemaDepth limits how deeply the subschemas of a [JSONSchema] or of a tool's parameters may nest.
// The default is 64.
func MaxSchemaDepth(n int) GenerateOption { return func(r *request) { r.compiler.MaxDepth = n } }

// CheckSchema returns the error that a request with this [JSONSchema] would fail with, without needing a model.
func CheckSchema(schema []byte) error {
	_, err := compileSchema(context.Background(), &grammar.Compiler{MaxDepth: defaults.MaxSchemaDepth}, schema)
	return err
}

// CheckRegex is [CheckSchema] for a [Regex].
func CheckRegex(pattern string) error {
	_, err := compileRegex(context.Background(), new(grammar.Compiler), pattern)
	return err
}

func compileRegex(ctx context.Context, c *grammar.Compiler, pattern string) (*grammar.Rule, error) {
	rule, err := c.CompileRegex(ctx, pattern)
	if err != nil {
		return nil, invalid("the regular expression: %w", err)
	}
	return rule, nil
}

func compileSchema(ctx context.Context, c *grammar.Compiler, schema []byte) (*grammar.Rule, error) {
	rule, err := c.Compile(ctx, schema)
	if err != nil {
		return nil, invalid("the schema: %w", err)
	}
	return rule, nil
}

// structure is the part of a request that gives its answer a form.
type structure struct {
	schema, regex *string
	compiler      grammar.Compiler
	toolChoice    ToolMode
	toolName      *string // the tool that must be called
	singleCall    bool
	strictTools   map[string]bool

	textRule *grammar.Rule    // for an answer that is no call; nil if that is free, or if a call is forced
	callRule *grammar.Rule    // or nil
	masks    *grammar.Masks   // of both
	syntax   *toolcall.Syntax // or nil
	calls    *toolcall.Parser // or nil; each answer takes a copy

	markers        map[int]string // special tokens that are text to the masks and the parsers
	thoughtMarkers []string       // those of them that mark thoughts
}

// bound reports whether the answer, after any thoughts, has no free text.
func (s *structure) bound() bool { return s.textRule != nil || s.toolChoice == ToolsRequired }

// constrain sets up the grammars and the tool-call parser that a request's options ask for.
func (g *Generator) constrain(ctx context.Context, r *request) (err error) {
	r.markers = map[int]string{}
	if r.schema != nil {
		if r.textRule, err = compileSchema(ctx, &r.compiler, []byte(*r.schema)); err != nil {
			return err
		}
	}
	if r.regex != nil {
		if r.textRule, err = compileRegex(ctx, &r.compiler, *r.regex); err != nil {
			return err
		}
	}
	return g.offerTools(ctx, r)
}

// indexVocabulary indexes the tokens that add to an answer's text.
func (g *Generator) indexVocabulary() *grammar.Vocabulary {
	tokens := make([][]byte, g.info.VocabSize)
	for id := range tokens {
		if !g.tokenizer.IsSpecial(id) {
			tokens[id] = g.tokenizer.TokenBytes(id)
		}
	}
	return grammar.NewVocabulary(tokens)
}
