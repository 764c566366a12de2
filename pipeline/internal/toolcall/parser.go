package toolcall

import (
	"strings"

	"github.com/wick/wick/tokenizer"
)

// A Delta is the next part of a call.
type Delta struct {
	Index     int
	ID, Name  string // set in a call's first delta alone
	Arguments string // in JSON, whatever the syntax
}

// Parser separates the calls in an answer from its text, as the answer arrives. What looks like a call and turns out
// not to be one, or to be one to a tool that was not offered, is text. Only white space around calls is lost.
//
// A copy of a new Parser is another.
type Parser struct {
	// Forced says that the answer keeps to the syntax's Rule, so that arguments can be passed on as they come.
	// Otherwise a call is held back until it is known to be well formed.
	Forced bool
	// Single ends the answer with its first call.
	Single bool

	syntax *Syntax
	forms  [][]string // the parts of each way to write a call
	tools  []tool

	held    []byte // what may yet belong to a call
	retryAt int    // the length at which to read it again
	inGroup bool   // after a call, and before the closing
	spoken  bool   // there has been text since the start or the last call
	calls   int    // those that are complete
	sent    int    // bytes of the next one's arguments

	text   []byte
	deltas []Delta
}

// A tool is what the parser needs to know of one.
type tool struct {
	name  string
	types map[string]kinds // of its parameters, if the notation does not show which are strings
}

// NewParser returns a parser for calls to the tools.
func (s *Syntax) NewParser(tools []tokenizer.Tool) *Parser {
	p := &Parser{syntax: s}
	for _, form := range s.call {
		p.forms = append(p.forms, partsOf(form))
	}
	for _, t := range tools {
		p.tools = append(p.tools, tool{name: t.Name})
		if n := s.notation; n != nil && n.Frame != nil && n.Frame.RawStrings {
			p.tools[len(p.tools)-1].types = parameterKinds(t.Parameters)
		}
	}
	return p
}

// Feed takes the next piece of the answer, and returns the text and the parts of calls that are now certain.
func (p *Parser) Feed(piece string, last bool) (text string, deltas []Delta) {
	if p.held = append(p.held, piece...); len(p.held) < p.retryAt && !last {
		return "", nil
	}
	p.text, p.deltas = p.text[:0], nil
	rest := string(p.held)
	for more := true; more && !p.Done(); {
		if p.inGroup {
			rest, more = p.afterCall(rest, last)
		} else {
			rest, more = p.inText(rest, last)
		}
	}
	// An unfinished call is read again from its start. A long one waits until it has grown, so that the time stays linear.
	const long, growth = 4096, 16
	p.held, p.retryAt = append(p.held[:0], rest...), len(rest)+(len(rest)-long)/growth
	return string(p.text), p.deltas
}

// Called reports whether the answer has complete calls, and no call that has been passed on in part.
func (p *Parser) Called() bool { return p.calls > 0 && p.sent == 0 }

// Done reports whether the answer has had the single call that it may make.
func (p *Parser) Done() bool { return p.Single && p.calls > 0 }

// inText reads up to the end of the next call. It returns the rest, and whether that can be read without more.
func (p *Parser) inText(text string, last bool) (rest string, more bool) {
	if !p.spoken && p.calls > 0 {
		text = strings.TrimLeft(text, whiteSpace+";")
	}
	said := 0 // what lies between here and at is white space
	for at := range len(text) {
		if isSpace(text[at]) {
			continue
		}
		r := p.readGroup(text[at:], !p.spoken && said == 0)
		if r.state == malformed || r.state == cutShort && last && !p.Forced {
			said = at + 1
			continue
		}
		p.say(text[:said])
		if p.take(r) {
			return r.rest, true
		}
		return text[said:], false
	}
	if last {
		said = len(text)
	}
	p.say(text[:said])
	return text[said:], false
}

// afterCall is inText for what follows a call in its group. The closing is welcome but not needed.
func (p *Parser) afterCall(text string, last bool) (rest string, more bool) {
	if p.syntax.separator != "" {
		r := reader{rest: text}
		r.literal(p.syntax.separator)
		if r = p.readCall(r); p.take(r) {
			return r.rest, true
		} else if r.state == cutShort && (!last || p.Forced) {
			return text, false
		}
	}
	r := reader{rest: text}
	switch r.literal(p.syntax.close); r.state {
	case cutShort:
		return text, false
	case malformed: // A list may be closed without the tag after it.
		r = reader{rest: text}
		if trimmed := strings.TrimLeft(text, whiteSpace); p.syntax.separator != "" {
			r.rest = strings.TrimPrefix(trimmed, p.syntax.close[:1])
		}
	}
	p.inGroup = false
	return r.rest, true
}

func (p *Parser) say(text string) { p.text, p.spoken = append(p.text, text...), p.spoken || text != "" }

// take passes on what it may of a call, and reports whether that is complete.
func (p *Parser) take(r reader) bool {
	if len(r.arguments) > p.sent && (r.state == sound || r.state == cutShort && p.Forced) {
		delta := Delta{Index: p.calls, Arguments: string(r.arguments[p.sent:])}
		if p.sent == 0 {
			delta.ID, delta.Name = p.syntax.newID(), r.tool.name
		}
		p.deltas, p.sent = append(p.deltas, delta), len(r.arguments)
	}
	if r.state == sound {
		p.calls, p.sent, p.inGroup, p.spoken = p.calls+1, 0, true, false
	}
	return r.state == sound
}

// readGroup reads an opening and its first call.
func (p *Parser) readGroup(text string, atStart bool) reader {
	best := reader{state: malformed}
	for _, open := range p.syntax.open {
		tag := tagOf(open)
		if tag == "" && !atStart {
			continue
		}
		r := reader{rest: text}
		r.exactly(tag)
		r.literal(strings.TrimPrefix(strings.TrimSpace(open), tag))
		best = better(best, p.readCall(r))
	}
	return best
}

// readCall reads a call in whichever form fits.
func (p *Parser) readCall(from reader) reader {
	if from.state != sound {
		return from
	}
	best := reader{state: malformed}
	for _, form := range p.forms {
		r := from
		if r.notation = p.syntax.notation; form[0][0] == '{' && !p.Forced {
			r.callObject(p.tools)
		} else {
			r.form(form, p.tools)
		}
		best = better(best, r)
	}
	return best
}

// better returns the reading that has come further.
func better(a, b reader) reader {
	if b.state < a.state || b.state == cutShort && a.state == cutShort && len(b.arguments) > len(a.arguments) {
		return b
	}
	return a
}
