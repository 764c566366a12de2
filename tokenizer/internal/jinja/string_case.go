package jinja

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

// A letterCase converts text. As in Python, one letter may become several: the upper case of ß is SS.
type letterCase struct {
	ascii func(string) string
	full  func() cases.Caser
}

var (
	lowerCase  = letterCase{strings.ToLower, func() cases.Caser { return cases.Lower(language.Und) }}
	upperCase  = letterCase{strings.ToUpper, func() cases.Caser { return cases.Upper(language.Und) }}
	titleCase  = letterCase{strings.ToUpper, func() cases.Caser { return cases.Title(language.Und) }} // for one letter
	foldedCase = letterCase{strings.ToLower, func() cases.Caser { return cases.Fold() }}
)

func (r *renderer) recase(s string, to letterCase) string {
	r.spend(len(s) / 4)
	if isASCII(s) {
		r.reserve(len(s))
		return to.ascii(s)
	}
	r.spend(16 + len(s))
	r.reserve(3 * len(s))
	return to.full().String(s)
}

func recasing(to letterCase) builtin {
	return func(c *call) any { return like(c.self, c.recase(c.text(c.self), to)) }
}

func capitalize(c *call) any {
	return like(c.self, c.capitalizeWords(c.text(c.self), func(rune) bool { return false }, titleCase))
}

func titleMethod(c *call) any {
	return like(c.self, c.capitalizeWords(c.text(c.self), func(c rune) bool { return !isCased(c) }, titleCase))
}

// capitalizeWords puts the first letter of each word in the given case, and the others in lower case.
func (r *renderer) capitalizeWords(s string, separates func(rune) bool, initial letterCase) string {
	r.spend(len(s))
	return r.capture(func() {
		for s != "" {
			word := strings.TrimLeftFunc(s, separates)
			r.write(s[:len(s)-len(word)])
			s = strings.TrimLeftFunc(word, func(c rune) bool { return !separates(c) })
			word = word[:len(word)-len(s)]
			_, size := utf8.DecodeRuneInString(word)
			r.write(r.recase(word[:size], initial))
			r.write(r.recase(word[size:], lowerCase))
		}
	})
}

func isCased(c rune) bool { return unicode.IsLower(c) || unicode.IsUpper(c) || unicode.IsTitle(c) }

// onlyCase returns the method which asks whether a string has letters, and all in one case.
func onlyCase(inCase func(rune) bool) builtin {
	return func(c *call) any {
		s := c.text(c.self)
		c.spend(len(s))
		other := func(c rune) bool { return isCased(c) && !inCase(c) }
		return strings.ContainsFunc(s, inCase) && !strings.ContainsFunc(s, other)
	}
}
