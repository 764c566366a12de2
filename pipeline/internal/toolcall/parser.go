package toolcall

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/wick/wick/tokenizer"
)

// A Delta is the next part of a call.
type Delta struct {
	Index     int
	Name      string // set in a call's first delta alone
	Arguments string
}

// Parser separates the calls in an answer from its text, as the answer arrives. What looks like a call and turns out
// not to be one is text, so nothing is lost but the white space around calls.
type Parser struct {
	Syntax *Syntax
	Tools  []tokenizer.Tool
	// Forced says that the answer keeps to the syntax's Rule, so that arguments can be passed on as they come.
	// Otherwise a call is held back until it is known to be well formed.
	Forced bool
	// Single ends the answer with its first call.
	Single bool

	mode    mode
	held    []byte // what may yet belong to a call
	start   int    // where the call's object starts in held
	tagged  bool   // an opening tag came before it
	nesting nesting
	calls   int  // those that are complete
	spoken  bool // there has been text since the start or the last call

	text   []byte
	deltas []Delta
}

type mode int

const (
	inText mode = iota
	afterOpen
	inObject
	afterObject
)

const whiteSpace = " \t\r\n"

func isSpace(b byte) bool { return strings.IndexByte(whiteSpace, b) >= 0 }

// Feed takes the next piece of the answer, and returns the text and the parts of calls that are now certain.
func (p *Parser) Feed(piece string, last bool) (text string, deltas []Delta) {
	p.text, p.deltas = p.text[:0], nil
	for i := 0; i < len(piece) && !p.Done(); i++ {
		p.next(piece[i])
	}
	if last && !p.Forced && p.mode != afterObject {
		p.release()
	}
	return string(p.text), p.deltas
}

// Called reports whether the answer has complete calls, and no call that has been passed on in part.
func (p *Parser) Called() bool { return p.calls > 0 && (!p.Forced || p.mode != inObject) }

// Done reports whether the answer has had the single call that it may make.
func (p *Parser) Done() bool { return p.Single && p.calls > 0 }

func (p *Parser) next(b byte) {
	switch p.mode {
	case inText:
		p.inText(b)
	case afterOpen:
		switch {
		case b == '{':
			p.open(true)
		case isSpace(b):
			p.held = append(p.held, b)
		default:
			p.release()
			p.mode = inText
			p.next(b)
		}
	case inObject:
		p.inObject(b)
	case afterObject: // The closing tag is welcome but not needed.
		if isSpace(b) && len(p.held) == 0 {
			return
		}
		if p.Syntax.Close == "" || b != p.Syntax.Close[len(p.held)] {
			unread := append(slices.Clone(p.held), b)
			p.mode, p.held = inText, p.held[:0]
			for _, b := range unread {
				p.next(b)
			}
		} else if p.held = append(p.held, b); len(p.held) == len(p.Syntax.Close) {
			p.mode, p.held = inText, p.held[:0]
		}
	}
}

// inText holds back any white space, and after it any start of the opening tag.
func (p *Parser) inText(b byte) {
	tag := p.Syntax.Open
	matched := len(p.held) - len(bytes.TrimRightFunc(p.held, func(r rune) bool { return strings.ContainsRune(tag, r) }))
	switch {
	case b == tag[matched]:
		if p.held = append(p.held, b); matched+1 == len(tag) {
			p.mode = afterOpen
		}
	case matched > 0:
		p.release()
		p.inText(b)
	case p.Syntax.bare && !p.spoken && b == '{':
		p.open(false)
	case !p.spoken && p.calls > 0 && (isSpace(b) || b == ';'): // between two calls
	case isSpace(b):
		p.held = append(p.held, b)
	default:
		p.held = append(p.held, b)
		p.release()
	}
}

func (p *Parser) open(tagged bool) {
	p.mode, p.tagged, p.start, p.nesting = inObject, tagged, len(p.held), nesting{}
	p.inObject('{')
}

func (p *Parser) inObject(b byte) {
	p.held = append(p.held, b)
	before := p.nesting.depth
	p.nesting.next(b)
	if p.Forced && max(before, p.nesting.depth) > 1 {
		var name string
		if before == 1 { // The arguments begin, and the name came before them.
			name, _, _ = decodeCall(slices.Concat(p.held[p.start:], []byte("}}")))
		}
		p.emit(name, string([]byte{b}))
	}
	if p.nesting.depth > 0 {
		return
	}
	if !p.Forced {
		name, arguments, ok := decodeCall(p.held[p.start:])
		if !ok || !p.tagged && !slices.ContainsFunc(p.Tools, func(t tokenizer.Tool) bool { return t.Name == name }) {
			p.release()
			p.mode = inText
			return
		}
		p.emit(name, arguments)
	}
	p.calls++
	p.mode, p.held, p.spoken = afterObject, p.held[:0], false
}

// release gives up on what is held, which becomes text.
func (p *Parser) release() {
	p.text, p.held, p.spoken = append(p.text, p.held...), p.held[:0], true
}

func (p *Parser) emit(name, arguments string) {
	if n := len(p.deltas); n > 0 && p.deltas[n-1].Index == p.calls {
		p.deltas[n-1].Arguments += arguments
	} else {
		p.deltas = append(p.deltas, Delta{p.calls, name, arguments})
	}
}

// decodeCall reads a call's object. Models mix up the two keys for the arguments, and some quote them.
func decodeCall(data []byte) (name, arguments string, ok bool) {
	var call struct {
		Name                  string
		Arguments, Parameters json.RawMessage
	}
	if json.Unmarshal(data, &call) != nil || call.Name == "" {
		return "", "", false
	}
	if call.Arguments == nil {
		call.Arguments = call.Parameters
	}
	if call.Arguments == nil || string(call.Arguments) == "null" {
		return call.Name, "{}", true
	}
	if json.Unmarshal(call.Arguments, &arguments) != nil {
		arguments = string(call.Arguments)
	}
	return call.Name, arguments, strings.HasPrefix(arguments, "{") && json.Valid([]byte(arguments))
}

// nesting follows the braces of a JSON text.
type nesting struct {
	depth             int
	inString, escaped bool
}

func (n *nesting) next(b byte) {
	switch {
	case n.escaped:
		n.escaped = false
	case b == '"':
		n.inString = !n.inString
	case n.inString:
		n.escaped = b == '\\'
	case b == '{':
		n.depth++
	case b == '}':
		n.depth--
	}
}
