package regex

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// characters reads an atom that matches one character.
func (p *parser) characters() (s set) {
	switch {
	case p.accept("."):
		if p.dotAll {
			return anyCharacter
		}
		return p.either(lineEnds, set{{'\n', '\n'}}).complement()
	case p.accept("[^"):
		p.wide = !p.wide
		s = p.cased(p.class()).complement()
		p.wide = !p.wide
		return s
	case p.accept("["):
		return p.cased(p.class())
	}
	return p.cased(p.member())
}

func (p *parser) either(narrow, wide set) set {
	if p.wide {
		return wide
	}
	return narrow
}

func (p *parser) cased(s set) set {
	if !p.ignoreCase {
		return s
	}
	cost := 10 * len(s)
	for _, r := range s {
		cost += min(int(r.Hi-r.Lo), 3000)
	}
	if !p.spend(cost) {
		return s
	}
	return s.inEitherCase()
}

func (p *parser) spend(work int) bool {
	if !p.budget.spend(work) {
		p.fail("%w", p.budget.err)
	}
	return p.err == nil
}

// class reads what follows an opening bracket.
func (p *parser) class() set {
	single := func(s set) bool { return len(s) == 1 && s[0].Lo == s[0].Hi }
	var members []set
	for !p.accept("]") {
		if p.rest == "" {
			p.fail("a [ is not closed")
			break
		} else if strings.HasPrefix(p.rest, "[:") && strings.Contains(p.rest[:min(len(p.rest), 11)], ":]") {
			p.fail("classes such as [:alpha:] are not supported")
			break
		}
		s := p.member()
		if single(s) && len(p.rest) > 1 && p.rest[1] != ']' && p.accept("-") {
			switch to := p.member(); {
			case !single(to):
				s = union(s, set{{'-', '-'}}, to)
			case to[0].Hi < s[0].Lo:
				p.fail("the range %c-%c is out of order", s[0].Lo, to[0].Hi)
			default:
				s = set{{s[0].Lo, to[0].Hi}}
			}
		}
		members = append(members, s)
	}
	return union(members...)
}

var (
	codePoint = regexp.MustCompile(`^(?:[ux]\{([[:xdigit:]]{1,6})\}|u([[:xdigit:]]{4})|x([[:xdigit:]]{2}))`)
	lowHalf   = regexp.MustCompile(`^\\u([dD][c-fC-F][[:xdigit:]]{2})`)
	property  = regexp.MustCompile(`^([pP])(?:\{(?:(?:Script|sc|General_Category|gc)=)?(\w+)\}|([A-Z]))`)

	controls = map[rune]rune{'0': 0, 'b': '\b', 't': '\t', 'n': '\n', 'v': '\v', 'f': '\f', 'r': '\r'}
)

// member reads a character or an escape.
func (p *parser) member() (s set) {
	defer func() { p.spend(len(s)) }()
	if !p.accept(`\`) {
		c := p.next()
		return set{{c, c}}
	}
	if hex := p.match(codePoint); hex != nil {
		c := fromHex(hex[1] + hex[2] + hex[3])
		if utf16.IsSurrogate(c) {
			if low := p.match(lowHalf); low != nil {
				c = utf16.DecodeRune(c, fromHex(low[1]))
			}
		} else if c > unicode.MaxRune {
			p.fail(`\%s is no character`, hex[0])
		}
		return set{{c, c}}
	}
	if name := p.match(property); name != nil {
		return p.property(name[2]+name[3], name[1] == "P")
	}
	if p.rest == "" {
		p.fail("it ends in a backslash")
	}
	c := p.next()
	for i, readings := range [][2]set{{digits, wideDigits}, {wordLetters, wideWordLetters}, {spaces, wideSpaces}} {
		if c == rune("dws"[i]) {
			return p.either(readings[0], readings[1])
		} else if c == rune("DWS"[i]) {
			return p.either(readings[1], readings[0]).complement()
		}
	}
	control, isControl := controls[c]
	switch {
	case isControl:
		c = control
	case c == 'k' || digits.has(c):
		p.fail("backreferences are not supported")
	case c != '_' && wordLetters.has(c):
		p.fail(`the escape \%c is not supported`, c)
	}
	return set{{c, c}}
}

func (p *parser) next() rune {
	c, size := utf8.DecodeRuneInString(p.rest)
	p.rest = p.rest[size:]
	return c
}

func fromHex(text string) rune {
	n, _ := strconv.ParseInt(text, 16, 32) // It has at most six digits.
	return rune(n)
}

func (p *parser) property(name string, negated bool) set {
	table := cmp.Or(
		unicode.Categories[cmp.Or(unicode.CategoryAliases[name], name)], unicode.Scripts[name], unicode.Properties[name])
	if table == nil {
		p.fail("the Unicode property %s is not supported", name)
		return nil
	}
	if negated {
		return fromTables(table).complement()
	}
	return fromTables(table)
}
