package pipeline

import (
	"github.com/wick/wick/internal/defaults"
	"github.com/wick/wick/pipeline/internal/grammar"
	"github.com/wick/wick/pipeline/internal/toolcall"
)

// JSONSchema makes the answer a JSON text that is valid under the schema, with the keys of its objects in the
// schema's order, unless a length limit or a stop text cuts it short. The model does not see the schema, so say in
// the prompt what you want.
//
// It enforces type, properties, required, additionalProperties, items, minItems, maxItems, minLength, maxLength,
// enum, const, anyOf, and $ref within the schema. It ignores annotations, such as description. Any other keyword is
// an [ErrInvalidInput] that names it.
func JSONSchema(schema []byte) GenerateOption {
	text := string(schema)
	return func(r *request) { r.schema = &text }
}

// JSONObject makes the answer a JSON object, with any keys and values.
func JSONObject() GenerateOption { return JSONSchema([]byte(anyObject)) }

const anyObject = `{"type": "object"}`

// MaxSchemaDepth limits how deeply the subschemas of a [JSONSchema] or of a tool's parameters may nest.
// The default is 64.
func MaxSchemaDepth(n int) GenerateOption { return func(r *request) { r.schemaDepth = n } }

// CheckSchema returns the error that a request with this [JSONSchema] would fail with, without needing a model.
func CheckSchema(schema []byte) error {
	_, err := compileSchema(schema, defaults.MaxSchemaDepth)
	return err
}

func compileSchema(schema []byte, maxDepth int) (*grammar.Rule, error) {
	rule, err := grammar.Compile(schema, maxDepth)
	if err != nil {
		return nil, invalid("the schema: %w", err)
	}
	return rule, nil
}

// structure is the part of a request that gives its answer a form.
type structure struct {
	schema      *string
	schemaDepth int
	toolChoice  ToolMode
	toolName    *string // the tool that must be called
	singleCall  bool
	strictTools map[string]bool

	matcher *grammar.Matcher // or nil
	calls   *toolcall.Parser // or nil
	markers map[int]string   // special tokens that are text to the tool-call parser
}

// impose sets up the mask and the tool-call parser that a request's options ask for.
func (g *Generator) impose(r *request) (err error) {
	var rule *grammar.Rule
	if r.schema != nil {
		if rule, err = compileSchema([]byte(*r.schema), r.schemaDepth); err != nil {
			return err
		}
	}
	if rule, err = g.offerTools(r, rule); rule != nil {
		r.matcher = grammar.NewMatcher(rule, g.vocabulary(), r.stopIDs, r.markers)
		r.sampling.Constraint = r.matcher
	}
	return err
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
