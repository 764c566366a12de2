// Package regex turns regular expressions into deterministic automata over characters.
//
// It reads what JavaScript, Python and Rust have in common, and lookahead, which zod and pydantic both write. Those
// dialects disagree on a few classes, such as whether \d has digits beyond ASCII. So an expression has a narrow
// reading, whose matches are matches in all of them, and a wide one, for when a text must match in none.
package regex

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Limits on an expression.
const (
	maxBytes   = 1 << 16
	maxNesting = 100
)

// An Expression is a parsed regular expression.
type Expression struct {
	source       string
	narrow, wide *node
}

type node struct {
	op     op
	set    set
	parts  []*node
	lo, hi int
}

type op uint8

const (
	oneOf       op = iota // a character of set
	sequence              // parts
	choice                // parts
	repeat                // parts[0], from lo to hi times; a negative hi is no limit
	ahead                 // parts[0] matches next
	notAhead              // it does not
	atStart               // of the text
	atEnd                 // of the text
	atBoundary            // of a word
	notBoundary           // of a word
)

// Parse reads an expression, which matches a text if it matches any part of it.
func Parse(source string, budget *Budget) (*Expression, error) {
	if len(source) > maxBytes {
		return nil, fmt.Errorf("it is longer than the limit of %d bytes", maxBytes)
	} else if !utf8.ValidString(source) {
		return nil, errors.New("it is not UTF-8 text")
	}
	var readings [2]*node
	for i := range readings {
		p := parser{rest: source, budget: budget, flags: flags{wide: i == 1}}
		if readings[i] = p.alternatives(0); p.rest != "" {
			p.fail("a ) closes nothing")
		}
		if p.err != nil {
			return nil, p.err
		}
	}
	return &Expression{source, readings[0], readings[1]}, nil
}

// Whole returns the expression that matches a text only if e matches all of it.
func (e *Expression) Whole() *Expression {
	anchor := func(n *node) *node { return &node{op: sequence, parts: []*node{{op: atStart}, n, {op: atEnd}}} }
	return &Expression{"^(?:" + e.source + ")$", anchor(e.narrow), anchor(e.wide)}
}

// Literals returns the expression that matches any of the texts.
func Literals(texts ...string) *Expression {
	all, sources := &node{op: choice}, make([]string, len(texts))
	for i, text := range texts {
		word := &node{op: sequence}
		for _, c := range text {
			word.parts = append(word.parts, &node{set: set{{c, c}}})
		}
		all.parts, sources[i] = append(all.parts, word), regexp.QuoteMeta(text)
	}
	if len(texts) == 0 {
		sources = []string{"(?!)"}
	}
	return &Expression{strings.Join(sources, "|"), all, all}
}

func (e *Expression) String() string { return e.source }

type parser struct {
	rest   string
	budget *Budget
	err    error // the first
	flags
}

// flags last to the end of a group.
type flags struct {
	wide, ignoreCase, dotAll bool
}

func (p *parser) fail(format string, args ...any) {
	if p.rest = ""; p.err == nil {
		p.err = fmt.Errorf(format, args...)
	}
}

func (p *parser) accept(text string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, text)
	return found
}

// match reads what an anchored expression matches, and returns its groups, or nil.
func (p *parser) match(e *regexp.Regexp) []string {
	groups := e.FindStringSubmatch(p.rest)
	if groups != nil {
		p.rest = p.rest[len(groups[0]):]
	}
	return groups
}

func (p *parser) alternatives(depth int) *node {
	all := &node{op: choice}
	for more := true; more; more = p.accept("|") {
		branch := &node{op: sequence}
		for p.rest != "" && p.rest[0] != '|' && p.rest[0] != ')' {
			branch.parts = append(branch.parts, p.repeated(p.atom(depth)))
		}
		all.parts = append(all.parts, branch)
	}
	return all
}

var (
	quantifier = regexp.MustCompile(`^(?:[*+?]|\{(\d+)(,?)(\d*)\})\??`) // Laziness changes nothing about what matches.
	groupName  = regexp.MustCompile(`^\?P?<\w+>`)
	groupFlags = regexp.MustCompile(`^\?([isu]*)([:)])`)
)

func (p *parser) repeated(atom *node) *node {
	q := p.match(quantifier)
	if q == nil {
		return atom
	}
	n := &node{op: repeat, parts: []*node{atom}, hi: -1}
	switch q[0][0] {
	case '+':
		n.lo = 1
	case '?':
		n.hi = 1
	case '{': // Atoi gives the largest int for a larger number, which the budget then refuses.
		if n.lo, _ = strconv.Atoi(q[1]); q[2] == "" {
			n.hi = n.lo
		} else if q[3] != "" {
			n.hi, _ = strconv.Atoi(q[3])
		}
		if n.hi >= 0 && n.hi < n.lo {
			p.fail("the numbers in %s are out of order", q[0])
		}
	}
	return n
}

func (p *parser) atom(depth int) *node {
	switch {
	case p.accept("("):
		return p.group(depth + 1)
	case p.accept("^") || p.accept(`\A`):
		return &node{op: atStart}
	case p.accept("$") || p.accept(`\z`) || p.accept(`\Z`):
		return &node{op: atEnd}
	case p.accept(`\b`):
		return &node{op: atBoundary}
	case p.accept(`\B`):
		return &node{op: notBoundary}
	case quantifier.MatchString(p.rest) || strings.HasPrefix(p.rest, "{,"):
		p.fail("the %c repeats nothing, or lacks its least count", p.rest[0])
		return &node{}
	}
	return &node{set: p.characters()}
}

func (p *parser) group(depth int) *node {
	outer, n := p.flags, &node{op: sequence}
	switch {
	case depth > maxNesting:
		p.fail("its groups nest deeper than the limit of %d", maxNesting)
	case p.accept("?="):
		n.op = ahead
	case p.accept("?!"):
		n.op, p.wide = notAhead, !p.wide
	case p.accept("?<=") || p.accept("?<!"):
		p.fail("lookbehind is not supported")
	case p.match(groupName) != nil || !strings.HasPrefix(p.rest, "?"):
	default:
		f := p.match(groupFlags)
		if f == nil {
			p.fail("(%.3s is not supported; the flags are i, s and u", p.rest)
			break
		}
		p.ignoreCase, p.dotAll = p.ignoreCase || strings.Contains(f[1], "i"), p.dotAll || strings.Contains(f[1], "s")
		if f[2] == ")" {
			return n
		}
	}
	if n.parts = []*node{p.alternatives(depth)}; !p.accept(")") {
		p.fail("a ( is not closed")
	}
	p.flags = outer
	return n
}
