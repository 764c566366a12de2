package grammar

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/wick/wick/internal/fair"
)

// Limits on a schema.
const (
	MaxSchemaBytes = 1 << 20
	maxParts       = 100_000 // subschemas, keywords, required names and listed values, in all rounds
	bytesPerPart   = 256     // of a long text
	maxCounting    = 256     // alternatives of one anyOf that limit a length: each is in every state of a string
)

// A Compiler compiles the schemas of one request, which share the limit on their parts.
type Compiler struct {
	MaxDepth int // to which subschemas may nest
	// Lenient, if set, hears of each keyword that Compile cannot enforce, which is then dropped instead of refused.
	Lenient func(note string)
	// LenientTools is the same for CompileArguments, by the tool's name.
	LenientTools map[string]func(note string)

	parts, words int
}

// Compile returns a rule for JSON texts that are valid under a schema. It refuses, by name, any keyword that it would
// not enforce.
func (c *Compiler) Compile(ctx context.Context, schema []byte) (*Rule, error) {
	return c.compile(ctx, schema, allTypes, c.Lenient)
}

// CompileArguments is Compile for the arguments of a tool, in a notation, where nil stands for JSON.
func (c *Compiler) CompileArguments(ctx context.Context, tool string, schema []byte, n *Notation) (*Rule, error) {
	if n != nil {
		return nil, errors.New("its arguments can be kept to it only in JSON")
	}
	var drop func(string)
	if report := c.LenientTools[tool]; report != nil {
		drop = func(note string) { report(fmt.Sprintf("%s of the tool %+.64q", note, tool)) }
	}
	return c.compile(ctx, schema, objectType, drop)
}

// Size measures the memory that the rules take, in parts. A listed text takes much less than other parts.
func (c *Compiler) Size() int { return c.parts - c.words*7/8 }

func (c *Compiler) compile(ctx context.Context, schema []byte, allowed types, drop func(string)) (*Rule, error) {
	if len(schema) > MaxSchemaBytes {
		return nil, fmt.Errorf("it is larger than the limit of %d bytes", MaxSchemaBytes)
	}
	if err := fair.Expect(ctx, fair.TimeFor(len(schema))); err != nil {
		return nil, err
	}
	root, err := parseDocument(schema)
	if err != nil {
		return nil, err
	}
	return (&compilation{Compiler: c, ctx: ctx, root: root, drop: drop, open: map[target]bool{}}).rule(allowed)
}

func (c *compilation) rule(allowed types) (*Rule, error) {
	var rule *Rule
	// Where a schema contains itself, each round puts in the previous round's rule, and the first puts in nothing.
	for round := 0; round == 0 || c.recursive && round < maxNesting; round++ {
		c.previous, c.done = c.done, map[target]*Rule{}
		if rule = c.schema(c.root, place{path: "#"}, allowed); c.err != nil {
			return nil, c.err
		}
	}
	if rule == nil && c.recursive {
		return nil, errors.New("no value satisfies it, or each would contain another without end; make a $ref optional")
	}
	if rule == nil && allowed == objectType {
		return nil, errors.New("no object satisfies it")
	} else if rule == nil {
		return nil, errors.New("no value satisfies it")
	}
	return rule, nil
}

// A compilation is the work on one schema.
type compilation struct {
	*Compiler
	ctx  context.Context
	root any
	drop func(note string)
	err  error // the first

	done, previous map[target]*Rule
	open           map[target]bool // the schemas being compiled
	recursive      bool
}

// A target is a schema, narrowed to the types that the schemas around it allow.
type target struct {
	schema  *object
	allowed types
}

// A place is where a subschema lies, for messages. It points to its parent so that long keys are not copied.
type place struct {
	parent *place
	path   string
	depth  int
}

func (p place) under(path string) place { return place{&p, path, p.depth + 1} }

func (p place) String() string {
	if p.parent == nil {
		return p.path
	}
	return p.parent.String() + "/" + p.path
}

func (c *compilation) fail(at place, format string, args ...any) *Rule {
	if c.err == nil {
		c.err = fmt.Errorf("at %q, %s", at, fmt.Sprintf(format, args...))
	}
	return nil
}

// spend counts parts of the schema, and reports whether to go on.
func (c *compilation) spend(parts int) bool {
	before := c.parts
	switch c.parts += parts; {
	case c.err != nil:
	case c.parts > maxParts:
		c.err = fmt.Errorf("it has more than the limit of %d subschemas, keywords and values, with any recursion unrolled", maxParts)
	case c.parts/yieldEvery > before/yieldEvery:
		c.err = fair.Yield(c.ctx)
	}
	return c.err == nil
}

func (c *compilation) schema(value any, at place, allowed types) *Rule {
	s, isObject := value.(*object)
	switch {
	case !c.spend(1) || value == false:
		return nil
	case value == true:
		s = &object{}
	case !isObject:
		return c.fail(at, "a schema must be an object, true or false")
	}
	if at.depth >= c.MaxDepth {
		return c.fail(at, "it nests deeper than the limit of %d", c.MaxDepth)
	}
	t := target{s, allowed}
	if rule, done := c.done[t]; done {
		return rule
	}
	if c.open[t] {
		c.recursive = true
		return c.previous[t]
	}
	c.open[t] = true
	c.spend(len(s.keys))
	rule := c.keywords(s, at, allowed)
	delete(c.open, t)
	c.done[t] = rule
	return rule
}

func (c *compilation) keywords(s *object, at place, allowed types) *Rule {
	var whole, other string
	var implied types
	for _, key := range s.keys {
		switch {
		case key == "type" || isAnnotation(key):
		case whole == "" && slices.Contains(wholeKeywords, key):
			whole = key
		case typeKeywords[key] != 0 || slices.Contains(wholeKeywords, key):
			other, implied = key, implied|typeKeywords[key]
		case c.drop != nil:
			if c.previous == nil {
				c.drop(fmt.Sprintf("%+.40q at %+.100q", key, at))
			}
		default:
			return c.fail(at, "the keyword %q is not supported; remove it", key)
		}
	}
	if s.has("type") {
		allowed &= c.types(s.values["type"], at)
	} else if allowed&implied != 0 { // Nobody who lists properties wants a number, valid though it would be.
		allowed &= implied
	}
	switch {
	case whole == "":
		return c.byType(s, at, allowed)
	case other == "":
		return c.whole(whole, s.values[whole], at, allowed)
	}
	return c.fail(at, "the keyword %q is not supported beside %q; remove one", other, whole)
}

func (c *compilation) types(value any, at place) (set types) {
	names, isList := value.([]any)
	if !isList {
		names = []any{value}
	}
	for _, value := range names {
		name, _ := value.(string)
		if set |= typesByName[name]; typesByName[name] == 0 {
			c.fail(at, "the type %q is not one of object, array, string, number, integer, boolean and null", name)
		}
	}
	return set
}

func (c *compilation) whole(keyword string, value any, at place, allowed types) *Rule {
	if keyword == "$ref" {
		ref, _ := value.(string)
		schema, found := resolve(c.root, ref)
		if !found {
			return c.fail(at, "the $ref %q names nothing in this schema; use one such as #/$defs/name", ref)
		}
		return c.schema(schema, place{path: ref, depth: at.depth + 1}, allowed)
	}
	values, isList := value.([]any)
	switch {
	case keyword == "const":
		values = []any{value}
	case !isList || len(values) == 0:
		return c.fail(at, "%s must be an array that is not empty", keyword)
	case keyword == "allOf" && len(values) > 1: // Older generators wrap a lone $ref in it.
		return c.fail(at, `the keyword "allOf" is not supported with several schemas; merge them`)
	case keyword == "anyOf" && counting(values) > maxCounting:
		return c.fail(at, "anyOf has %d alternatives with a limit on their length, and may have %d; merge them",
			counting(values), maxCounting)
	}
	rules := make([]*Rule, len(values))
	for i, value := range values {
		if keyword == "anyOf" || keyword == "allOf" {
			rules[i] = c.schema(value, at.under(keyword+"/"+strconv.Itoa(i)), allowed)
		} else if typeOf(value)&allowed != 0 {
			rules[i] = c.exactly(value)
		}
	}
	return anyOf(rules)
}

// counting returns how many of the schemas count characters or items.
func counting(schemas []any) (n int) {
	for _, schema := range schemas {
		if s, ok := schema.(*object); ok && slices.ContainsFunc(lengthKeywords, s.has) {
			n++
		}
	}
	return n
}
