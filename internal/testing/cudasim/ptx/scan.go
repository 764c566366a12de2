package ptx

import (
	"strconv"
	"strings"
)

// scanner cuts PTX into words, strings and single marks.
type scanner struct {
	rest  string
	token string // the next one, or "" at the end
	line  int    // the token's
}

// next returns the token, and moves on.
func (s *scanner) next() string {
	token := s.token
	if token == "" {
		fail(s.line, "the text ends too soon")
	}
	s.advance()
	return token
}

func (s *scanner) accept(token string) bool {
	if s.token != token {
		return false
	}
	s.advance()
	return true
}

func (s *scanner) expect(token string) {
	if !s.accept(token) {
		fail(s.line, "expected %q, found %q", token, s.token)
	}
}

// number returns the bits of an integer, or of a float written as 0f or 0d and its bits in hexadecimal.
func (s *scanner) number() int64 {
	line, negative := s.line, s.accept("-")
	word := s.next()
	digits, base := strings.TrimSuffix(word, "U"), 0
	if !negative && len(word) > 2 && word[0] == '0' && strings.Contains("fFdD", word[1:2]) {
		digits, base = word[2:], 16
	}
	n, err := strconv.ParseUint(digits, base, 64)
	if err != nil {
		fail(line, "unsupported number %q", word)
	}
	if negative {
		n = -n
	}
	return int64(n)
}

func (s *scanner) atNumber() bool { return s.token == "-" || s.token != "" && isDigit(s.token[0]) }

func (s *scanner) advance() {
	s.skipBlanks()
	n := 0
	for n < len(s.rest) {
		if isWordByte(s.rest[n]) {
			n++
		} else if strings.HasPrefix(s.rest[n:], "::") {
			n += 2
		} else {
			break
		}
	}
	if n == 0 && s.rest != "" {
		n = 1
		if s.rest[0] == '"' {
			n += strings.IndexByte(s.rest[1:], '"') + 1
		}
	}
	s.token, s.rest = s.rest[:n], s.rest[n:]
}

func (s *scanner) skipBlanks() {
	for s.rest != "" {
		switch c := s.rest[0]; {
		case c == '\n':
			s.line++
			s.rest = s.rest[1:]
		case c == ' ' || c == '\t' || c == '\r':
			s.rest = s.rest[1:]
		case strings.HasPrefix(s.rest, "//"):
			_, s.rest, _ = strings.Cut(s.rest, "\n")
			s.line++
		default:
			return
		}
	}
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isWordByte(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || isDigit(c) || c == '.' || c == '%' || c == '_' || c == '$'
}
