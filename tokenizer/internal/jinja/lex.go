package jinja

import (
	"regexp"
	"strings"
)

type tokenKind int

const (
	endOfTemplate tokenKind = iota
	textToken               // what lies between tags
	literalToken            // a string or a number
	nameToken
	symbolToken // an operator, a bracket, or either end of a tag
)

type token struct {
	kind  tokenKind
	text  string
	value any // of a literal
	line  int
}

var (
	tagStart = regexp.MustCompile(`\{[{%#][-+]?`)
	rawStart = regexp.MustCompile(`^\s*raw\s*-?%\}`)
	rawEnd   = regexp.MustCompile(`(\{%[-+]?)\s*endraw\s*([-+]?%\})`)

	namePattern   = regexp.MustCompile(`^[\pL_][\pL\pN\pM_]*`)
	floatPattern  = regexp.MustCompile(`^(?i)\d+(_\d+)*((\.\d+(_\d+)*)?e[-+]?\d+(_\d+)*|\.\d+(_\d+)*)`)
	intPattern    = regexp.MustCompile(`^(?i)(0b(_?[01])+|0o(_?[0-7])+|0x(_?[\da-f])+|[1-9](_?\d)*|0(_?0)*)`)
	symbolPattern = regexp.MustCompile(`^(\*\*|//|[=!<>]=|[-+*/%~\[\](){}<>=.:|,])`)

	lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

type lexer struct {
	rest      string
	line      *int
	lineStart bool // whether rest begins a line
	tokens    []token
}

// lex cuts a template into tokens, with white space already trimmed around the tags. It keeps line up to date.
func lex(source string, line *int) []token {
	*line = 1
	l := &lexer{rest: strings.TrimSuffix(lineEnds.Replace(source), "\n"), line: line, lineStart: true}
	for {
		at := tagStart.FindStringIndex(l.rest)
		if at == nil {
			l.text(len(l.rest), "{{")
			l.emit(endOfTemplate, "", nil)
			return l.tokens
		}
		opening := l.rest[at[0]:at[1]]
		l.text(at[0], opening)
		l.take(len(opening))
		switch {
		case opening[1] == '#':
			l.comment()
		case opening[1] == '{':
			l.tag("{{", "}}")
		case rawStart.MatchString(l.rest):
			l.raw()
		default:
			l.tag("{%", "%}")
		}
	}
}

func (l *lexer) take(n int) string {
	taken := l.rest[:n]
	l.rest, l.lineStart = l.rest[n:], strings.HasSuffix(taken, "\n")
	*l.line += strings.Count(taken, "\n")
	return taken
}

func (l *lexer) skipSpace() {
	l.take(len(l.rest) - len(strings.TrimLeftFunc(l.rest, isSpace)))
}

func (l *lexer) emit(kind tokenKind, text string, value any) {
	l.tokens = append(l.tokens, token{kind, text, value, *l.line})
}

// text emits the n bytes before a tag with the given opening. A minus sign there trims all white space, and a plus
// sign none. Otherwise a statement or comment takes its own indentation with it.
func (l *lexer) text(n int, opening string) {
	lineStart := l.lineStart
	text := l.take(n)
	lastLine := strings.LastIndexByte(text, '\n') + 1
	switch {
	case strings.HasSuffix(opening, "-"):
		text = strings.TrimRightFunc(text, isSpace)
	case opening != "{%" && opening != "{#":
	case (lastLine > 0 || lineStart) && strings.TrimFunc(text[lastLine:], isSpace) == "":
		text = text[:lastLine]
	}
	if text != "" {
		l.emit(textToken, text, nil)
	}
}

// close takes the end of a tag. A minus sign there trims all white space after it, and a plus sign none. Otherwise a
// statement or comment takes one newline with it.
func (l *lexer) close(ending string) {
	l.take(len(ending))
	switch {
	case ending[0] == '-':
		l.skipSpace()
	case (ending == "%}" || ending == "#}") && strings.HasPrefix(l.rest, "\n"):
		l.take(1)
	}
}

func (l *lexer) comment() {
	end := strings.Index(l.rest, "#}")
	if end < 0 {
		fail("unclosed comment")
	}
	start := end
	if end > 0 && (l.rest[end-1] == '-' || l.rest[end-1] == '+') {
		start--
	}
	ending := l.rest[start : end+2]
	l.take(start)
	l.close(ending)
}

func (l *lexer) raw() {
	if opening := l.take(len(rawStart.FindString(l.rest))); strings.HasSuffix(opening, "-%}") {
		l.skipSpace()
	}
	at := rawEnd.FindStringSubmatchIndex(l.rest)
	if at == nil {
		fail("unclosed raw block")
	}
	opening, ending := l.rest[at[2]:at[3]], l.rest[at[4]:at[5]]
	l.text(at[0], opening)
	l.take(at[4] - at[0])
	l.close(ending)
}

func (l *lexer) tag(opening, closing string) {
	l.emit(symbolToken, opening, nil)
	firstLine, endings := *l.line, []string{closing, "-" + closing}
	if closing == "%}" {
		endings = append(endings, "+%}")
	}
	for brackets := 0; ; {
		l.skipSpace()
		if l.rest == "" {
			*l.line = firstLine
			fail("unclosed %s", opening)
		}
		for _, ending := range endings {
			if brackets <= 0 && strings.HasPrefix(l.rest, ending) {
				l.emit(symbolToken, closing, nil)
				l.close(ending)
				return
			}
		}
		switch l.rest[0] {
		case '(', '[', '{':
			brackets++
		case ')', ']', '}':
			brackets--
		}
		l.word()
	}
}

// word emits one token from the inside of a tag.
func (l *lexer) word() {
	afterDot := l.tokens[len(l.tokens)-1].text == "." // as in pairs.0.1, which holds no float
	if l.rest[0] == '"' || l.rest[0] == '\'' {
		text := l.take(quotedLength(l.rest))
		l.emit(literalToken, text, unescape(text[1:len(text)-1]))
	} else if text := namePattern.FindString(l.rest); text != "" {
		l.emit(nameToken, l.take(len(text)), nil)
	} else if text := symbolPattern.FindString(l.rest); text != "" {
		l.emit(symbolToken, l.take(len(text)), nil)
	} else if text := floatPattern.FindString(l.rest); text != "" && !afterDot {
		value, _ := parseFloat(text)
		l.emit(literalToken, l.take(len(text)), value)
	} else if text := intPattern.FindString(l.rest); text != "" {
		l.emit(literalToken, l.take(len(text)), intLiteral(text))
	} else {
		fail("unexpected character %.1q", l.rest)
	}
}
