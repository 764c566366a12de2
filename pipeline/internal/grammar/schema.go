package grammar

import (
	"context"
	"errors"
	"fmt"

	"github.com/wick/wick/internal/fair"
	"github.com/wick/wick/pipeline/internal/regex"
)

// Limits on a schema.
const (
	MaxSchemaBytes = 1 << 20
	maxParts       = 100_000 // subschemas, keywords, required names and listed values, in all rounds
	bytesPerPart   = 256     // of a long text
	maxCombined    = 256     // subschemas that one value must satisfy at once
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
	budget       regex.Budget
	machines     map[string]built
	numbers      map[string]builtNumbers
	styles       map[*Notation]*style
}

// Compile returns a rule for JSON texts that are valid under a schema. It refuses, by name, any keyword that it would
// not enforce.
func (c *Compiler) Compile(ctx context.Context, schema []byte) (*Rule, error) {
	c.begin(ctx)
	return c.compileText(ctx, schema, allTypes, inJSON, c.Lenient)
}

// CompileArguments is Compile for the arguments of a tool, in a notation, where nil stands for JSON.
func (c *Compiler) CompileArguments(ctx context.Context, tool string, schema []byte, n *Notation) (*Rule, error) {
	if c.begin(ctx); c.styles[n] == nil {
		c.styles[n] = newStyle(n)
	}
	var drop func(string)
	if report := c.LenientTools[tool]; report != nil {
		drop = func(note string) { report(fmt.Sprintf("%s of the tool %+.64q", note, tool)) }
	}
	return c.compileText(ctx, schema, objectType, c.styles[n], drop)
}

// CompileRegex returns a rule for the texts that a regular expression matches from start to end.
func (c *Compiler) CompileRegex(ctx context.Context, source string) (*Rule, error) {
	c.begin(ctx)
	e, err := regex.Parse(source, &c.budget)
	if err != nil {
		return nil, err
	}
	m, err := c.machine(language{all: []*regex.Expression{e.Whole()}}, true)
	if err != nil {
		return nil, err
	}
	switch rule := m.from(0, 0, Unbounded); rule {
	case nil, empty:
		return nil, errors.New("no text matches it, or only the empty one")
	default:
		return rule, nil
	}
}

// Size measures the memory that the rules take, in parts. A listed text takes much less than other parts.
func (c *Compiler) Size() int { return c.parts - c.words*7/8 }

func (c *Compiler) begin(ctx context.Context) {
	if c.budget.Context = ctx; c.machines == nil {
		c.machines, c.numbers = map[string]built{}, map[string]builtNumbers{}
		c.styles = map[*Notation]*style{nil: inJSON}
	}
}

func (c *Compiler) compileText(
	ctx context.Context, text []byte, allowed types, in *style, drop func(string),
) (*Rule, error) {
	if len(text) > MaxSchemaBytes {
		return nil, fmt.Errorf("it is larger than the limit of %d bytes", MaxSchemaBytes)
	}
	if err := fair.Expect(ctx, fair.TimeFor(len(text))); err != nil {
		return nil, err
	}
	document, err := parseDocument(text)
	if err != nil {
		return nil, err
	}
	work := &compilation{
		Compiler: c, ctx: ctx, drop: drop, dropped: map[string]bool{},
		known: map[*object]*schema{}, absences: map[string]*schema{}, open: map[target]bool{},
	}
	work.nothing = work.newSchema(place{path: "#"}, 0)
	return work.rule(work.read(document, place{path: "#"}, document), allowed, in)
}

// A compilation is the work on one schema.
type compilation struct {
	*Compiler
	ctx     context.Context
	drop    func(note string)
	dropped map[string]bool
	err     error // the first
	steps   int

	known    map[*object]*schema
	schemas  int                // how many there are
	nothing  *schema            // which no value satisfies
	absences map[string]*schema // of objects that lack a key

	done, previous map[target]*Rule
	open           map[target]bool // those being compiled
	recursive      bool
	overlapping    *schema // a oneOf that may have lost some of its values
}

func (c *compilation) rule(root *schema, allowed types, in *style) (*Rule, error) {
	var rule *Rule
	c.done, c.overlapping = nil, nil
	// Where a schema contains itself, each round puts in the previous round's rule, and the first puts in nothing.
	for round := 0; c.err == nil && (round == 0 || c.recursive && round < maxNesting); round++ {
		c.previous, c.done = c.done, map[target]*Rule{}
		rule = c.value(in, allowed, root)
	}
	switch {
	case c.err != nil:
		return nil, c.err
	case rule != nil:
		return rule, nil
	case c.overlapping != nil && c.overlapping.exclusive:
		c.refuseOverlap(c.overlapping)
		return c.rule(root, allowed, in)
	case c.recursive:
		return nil, errors.New("no value satisfies it, or each would contain another without end; make a $ref optional")
	case allowed == objectType:
		return nil, errors.New("no object satisfies it")
	}
	return nil, errors.New("no value satisfies it")
}

// A place is where a subschema lies, for messages. It points to its parent so that long keys are not copied.
type place struct {
	parent *place
	path   string
	depth  int
}

func (p place) under(path string) place { return place{&p, path, p.depth + 1} }

func (p place) bytes() int {
	if p.parent == nil {
		return len(p.path)
	}
	return p.parent.bytes() + len(p.path)
}

func (p place) String() string {
	if p.parent == nil {
		return p.path
	}
	return p.parent.String() + "/" + p.path
}

func (c *compilation) fail(at place, format string, args ...any) {
	if c.err == nil {
		c.err = fmt.Errorf("at %q, %s", at, fmt.Sprintf(format, args...))
	}
}

// refuse fails for a keyword that cannot be enforced or, if the compilation is lenient, reports it once.
func (c *compilation) refuse(at place, keyword, format string, args ...any) {
	if c.drop == nil {
		c.fail(at, "the keyword %q %s", keyword, fmt.Sprintf(format, args...))
		return
	}
	note := fmt.Sprintf("%+.40q at %+.100q", keyword, at)
	if !c.dropped[note] && c.spend(1+at.bytes()/bytesPerPart) {
		c.dropped[note] = true
		c.drop(note)
	}
}

// pause counts a step of work that keeps no memory, and reports whether to go on.
func (c *compilation) pause() bool {
	const stepsPerPart = 16
	if c.steps++; c.steps%stepsPerPart == 0 {
		return c.spend(1)
	}
	return c.err == nil
}

// spend counts parts of the schema, and reports whether to go on.
func (c *compilation) spend(parts int) bool {
	before := c.parts
	switch c.parts += parts; {
	case c.err != nil:
	case c.parts > maxParts:
		c.err = fmt.Errorf("it has more than the limit of %d subschemas, keywords and values, "+
			"with any recursion unrolled", maxParts)
	case c.parts/yieldEvery > before/yieldEvery:
		c.err = fair.Yield(c.ctx)
	}
	return c.err == nil
}
