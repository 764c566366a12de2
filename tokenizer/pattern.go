package tokenizer

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2"
)

// A span is a range of bytes.
type span struct{ start, end int }

// A pattern reports its matches in text, in order and without overlap.
type pattern func(text string, found func(span))

func literalPattern(literal string) pattern {
	return func(text string, found func(span)) {
		for at := 0; literal != ""; {
			i := strings.Index(text[at:], literal)
			if i < 0 {
				break
			}
			at += i + len(literal)
			found(span{at - len(literal), at})
		}
	}
}

// characterPattern matches each single character of a class.
func characterPattern(class func(rune) bool) pattern {
	return func(text string, found func(span)) {
		for at := 0; at < len(text); {
			r, size := utf8.DecodeRuneInString(text[at:])
			if class(r) {
				found(span{at, at + size})
			}
			at += size
		}
	}
}

// fields is the pattern that matches what lies between white space.
func fields(text string, found func(span)) {
	at := 0
	for word := range strings.FieldsSeq(text) {
		start := at + strings.Index(text[at:], word)
		at = start + len(word)
		found(span{start, at})
	}
}

// regexPattern compiles a regular expression with look-around, which Go's own regexp lacks.
func regexPattern(expr string) (pattern, error) {
	re, err := regexp2.Compile(expr, regexp2.Multiline, regexp2.OptionMaxBacktrackingStackSize(-1))
	if err != nil {
		return nil, fmt.Errorf("regular expression %q: %w", expr, err)
	}
	return func(text string, found func(span)) {
		// The engine counts characters. Matches come in order, so one walk turns them all into byte offsets.
		index, offset := 0, 0
		advance := func(to int) int {
			for ; index < to; index++ {
				_, size := utf8.DecodeRuneInString(text[offset:])
				offset += size
			}
			return offset
		}
		// With no time limit and no stack limit, matching cannot fail.
		_ = re.FindRunesMatches(regexInput(text), 0, func(match regexp2.MatchView) bool {
			start, length, _ := match.GroupRange(0)
			found(span{advance(start), advance(start + length)})
			return true
		})
	}, nil
}

// regexInput returns the characters of text, with stand-ins for the letters and numbers that are newer than Go's tables.
func regexInput(text string) []rune {
	const firstNew = 0x1C89
	runes := []rune(text)
	for i, r := range runes {
		switch {
		case r < firstNew || unicode.IsGraphic(r):
		case isLetter(r):
			runes[i] = 'ª'
		case isNumber(r):
			runes[i] = '²'
		}
	}
	return runes
}

// builtinPattern compiles one of this package's own expressions.
func builtinPattern(expr string) pattern {
	find, err := regexPattern(expr)
	if err != nil {
		panic(err)
	}
	return find
}
