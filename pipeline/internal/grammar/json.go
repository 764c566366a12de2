package grammar

import (
	"context"

	"github.com/wick/wick/pipeline/internal/regex"
)

// maxNesting bounds the depth of values that no schema bounds, because small models fall into nesting for ever.
const maxNesting = 32

// The pieces of JSON (RFC 8259). Whatever a model could repeat for ever without saying anything has a limit.
var (
	// space is nothing, a space, or a new line and its indentation.
	space = Choice(empty, Text(" "), Sequence(Text("\n"), Repeat(OneOf(" \t"), 0, 40)))
	comma = Sequence(Text(","), space)
	colon = Sequence(Text(":"), optional(Text(" ")))

	digit    = between('0', '9')
	positive = Sequence(between('1', '9'), Repeat(digit, 0, wholeDigits-1))
	// An integer always fits an int64, and a number a float64.
	integer  = Sequence(optional(Text("-")), Choice(Text("0"), positive))
	fraction = optional(Sequence(Text("."), Repeat(digit, 1, mostDecimals)))
	exponent = optional(Sequence(OneOf("eE"), optional(OneOf("+-")), Repeat(digit, 1, 2)))
	number   = Sequence(integer, fraction, exponent)

	// character is one code point of a string: well-formed UTF-8 (table 3-7 of the Unicode Standard) or an escape.
	tail      = between(0x80, 0xBF)
	character = Choice(
		oneByteOf(byteRange(' ', '!').union(byteRange('#', '[')).union(byteRange(']', 0x7F))),
		Sequence(between(0xC2, 0xDF), tail),
		Sequence(Text("\xE0"), between(0xA0, 0xBF), tail),
		Sequence(oneByteOf(byteRange(0xE1, 0xEC).union(byteRange(0xEE, 0xEF))), tail, tail),
		Sequence(Text("\xED"), between(0x80, 0x9F), tail),
		Sequence(Text("\xF0"), between(0x90, 0xBF), tail, tail),
		Sequence(between(0xF1, 0xF3), tail, tail, tail),
		Sequence(Text("\xF4"), between(0x80, 0x8F), tail, tail),
		Sequence(Text(`\`), Choice(OneOf(`"\/bfnrt`), Sequence(Text("u"), codePoint))),
	)

	// codePoint follows \u. A surrogate comes only as half of a pair.
	hex       = OneOf("0123456789abcdefABCDEF")
	codePoint = Choice(
		Sequence(OneOf("0123456789abcefABCEF"), hex, hex, hex),
		Sequence(OneOf("dD"), between('0', '7'), hex, hex),
		Sequence(OneOf("dD"), OneOf("89abAB"), hex, hex, Text(`\u`), OneOf("dD"), OneOf("cdefCDEF"), hex, hex),
	)

	anyString = stringOf(0, Unbounded)
	// anyCharacters is a machine, so that its masks come from the tokens' shapes.
	anyCharacters = func() *machine {
		all, _ := regex.Compile(nil, nil, 0, &regex.Budget{Context: context.Background()}) // It has one state.
		m, _ := newMachine(all, func([]regex.Range) *Rule { return character }, maxParts)
		return m
	}()
)

func stringOf(lo, hi int) *Rule { return Sequence(Text(`"`), anyCharacters.from(0, lo, hi), Text(`"`)) }
