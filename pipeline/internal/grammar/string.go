package grammar

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/wick/wick/pipeline/internal/regex"
)

// A language is the strings that match all of some expressions and none of some others, and are long enough.
type language struct {
	all, none []*regex.Expression
	minLength int
}

// text matches the strings that satisfy the schemas.
func (c *compilation) text(all conjunction, in *style) *Rule {
	length := all.span(lengthOf)
	l := language{minLength: length.lo}
	for _, s := range all {
		l.all, l.none = append(l.all, s.patterns...), append(l.none, s.shuns...)
	}
	var formats []*regex.Expression
	for _, s := range all {
		// Beside a pattern, as zod writes them, an unknown format only names what the pattern says.
		if e, known := formatNamed(s.format, length); e != nil {
			formats = append(formats, e)
		} else if !known && len(l.all) == 0 {
			c.refuse(s.at, "format", "is not supported with the value %.40q; remove it, or add a pattern", s.format)
		}
	}
	if len(formats) > 0 {
		// Formats are read strictly. Where that leaves nothing of a pattern, the pattern says what is meant.
		rule, err := c.strings(language{slices.Concat(l.all, formats), l.none, l.minLength}, length.hi, in)
		if rule != nil || err == nil && len(l.all) == 0 {
			return rule
		} else if err != nil {
			c.refusePattern(all.find(func(s *schema) bool { return s.format != "" }).at, "format", err)
		}
	}
	rule, err := c.strings(l, length.hi, in)
	if s := all.find(func(s *schema) bool { return len(s.patterns) > 0 }); err != nil && s != nil {
		c.refusePattern(s.at, "pattern", err)
		rule, _ = c.strings(language{minLength: length.lo}, length.hi, in)
	} else if err != nil && len(l.none) == 0 {
		c.refusePattern(all[0].at, "minLength", err)
		rule, _ = c.strings(language{}, Unbounded, in)
	}
	return rule
}

// strings matches those of a language that are no longer than maxLength.
func (c *compilation) strings(l language, maxLength int, in *style) (*Rule, error) {
	if len(l.all)+len(l.none) == 0 {
		if (span{l.minLength, maxLength}) == anyCount {
			return in.anyString, nil
		} else if !in.raw {
			return stringOf(l.minLength, maxLength), nil
		}
	}
	if in.isName {
		l.all = append(slices.Clip(l.all), bareName())
	} else if in.banned != "" {
		l.none = append(slices.Clip(l.none), regex.Literals(in.banned))
	}
	m, err := c.machine(l, in.raw)
	if err != nil {
		return nil, err
	}
	return in.quoted(m.from(0, 0, maxLength)), nil
}

// A built machine is kept for all the schemas of a request, and so is the failure to build one.
type built struct {
	*machine
	err error
}

func (c *Compiler) machine(l language, raw bool) (*machine, error) {
	key := fmt.Sprintf("%q %q %d %t", l.all, l.none, l.minLength, raw)
	c.parts += len(key) / bytesPerPart
	b, known := c.machines[key]
	if known {
		return b.machine, b.err
	}
	spell := inJSONString
	if raw {
		spell = inUTF8
	}
	a, err := regex.Compile(l.all, l.none, l.minLength, &c.budget)
	if b.err = err; err == nil {
		var parts int
		if b.machine, parts = newMachine(a, spell, maxParts-c.parts); c.parts+parts > maxParts {
			b = built{nil, fmt.Errorf("%w: its automaton passes the limit of %d parts", regex.ErrTooLarge, maxParts)}
		}
		c.parts += parts
	}
	c.machines[key] = b
	return b.machine, b.err
}

// matches reports whether a text matches a schema's expression in every dialect, and mayMatch whether it does in any.

func (c *compilation) matches(s *schema, e *regex.Expression, text string) bool {
	return c.accepts(s, language{all: []*regex.Expression{e}}, text)
}

func (c *compilation) mayMatch(s *schema, e *regex.Expression, text string) bool {
	return !c.accepts(s, language{none: []*regex.Expression{e}}, text)
}

func (c *compilation) accepts(s *schema, l language, text string) bool {
	m, err := c.machine(l, true)
	if err != nil {
		c.refusePattern(s.at, "pattern", err)
		return true
	}
	return m.characters.Matches(text)
}

func (c *compilation) refusePattern(at place, keyword string, why error) {
	if c.err = cmp.Or(c.err, c.ctx.Err()); c.err == nil {
		c.refuse(at, keyword, "cannot be enforced: %v", why)
	}
}
