// Package jinja renders templates in the dialect of Jinja that transformers uses for chats: a sandbox with
// trim_blocks, lstrip_blocks and loop controls, whose values behave as Python's do.
//
// Neither a template nor its variables are trusted. All work is counted against the limits in budget.go.
//
// Inside the package, a failure is a panic with an error, which [Parse] and [Template.Render] return.
package jinja

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

// A Template is a parsed template. Many goroutines may render it at once.
type Template struct {
	body  block
	names map[string]bool // every variable that it reads
}

// Parse compiles a template.
func Parse(source string) (_ *Template, err error) {
	if len(source) > maxSource {
		return nil, fmt.Errorf("%w: the template is longer than %d MiB", ErrLimit, maxSource>>20)
	}
	p := &parser{names: map[string]bool{}}
	defer catch(&err, &p.line)
	p.tokens = lex(source, &p.line)
	body, _ := p.block()
	return &Template{body, p.names}, nil
}

// Render runs the template. A variable is nil, a bool, a string, a valid [encoding/json.RawMessage], or an []any or
// [Object] of these. One that the template never names is not read. now is the time that strftime_now prints.
func (t *Template) Render(ctx context.Context, variables map[string]any, now time.Time) (_ string, err error) {
	r := &renderer{budget: budget{ctx: ctx}, now: now, out: new(strings.Builder)}
	defer catch(&err, &r.line)
	r.poll()
	r.scope = new(scope)
	for name, run := range globals {
		r.define(name, &function{name: name, run: run})
	}
	var in input
	for name, variable := range variables {
		if t.names[name] {
			r.define(name, in.value(r, variable))
		}
	}
	r.allow(in.size)
	r.run(t.body)
	return r.out.String(), nil
}

func fail(format string, args ...any) {
	panic(fmt.Errorf(format, args...))
}

// unsupported fails for a feature that this dialect lacks.
func unsupported(format string, args ...any) {
	fail("%w: %s", errors.ErrUnsupported, fmt.Sprintf(format, args...))
}

// A rejection is a template's own message, from raise_exception.
type rejection string

func (r rejection) Error() string { return string(r) }

// catch turns a failure into an error that names the template's line.
func catch(err *error, line *int) {
	switch failure := recover().(type) {
	case nil:
	case rejection:
		*err = failure
	case error:
		if *err = failure; *line > 0 {
			*err = fmt.Errorf("line %d: %w", *line, failure)
		}
	default:
		*err = fmt.Errorf("line %d: %v", *line, failure)
	}
}
