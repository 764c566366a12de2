package grammar

import "slices"

// maxNesting bounds the depth of values that no schema bounds, because small models fall into nesting for ever.
const maxNesting = 32

// The pieces of JSON (RFC 8259). Whatever a model could repeat for ever without saying anything has a limit.
var (
	// space is nothing, a space, or a new line and its indentation.
	space = Choice(empty, Text(" "), Sequence(Text("\n"), Repeat(OneOf(" \t"), 0, 40)))
	comma = Sequence(Text(","), space)
	colon = Sequence(Text(":"), optional(Text(" ")))

	digit = between('0', '9')
	// An integer always fits an int64, and a number a float64.
	integer = Sequence(optional(Text("-")), Choice(Text("0"), Sequence(between('1', '9'), Repeat(digit, 0, 17))))
	number  = Sequence(
		integer,
		optional(Sequence(Text("."), Repeat(digit, 1, 20))),
		optional(Sequence(OneOf("eE"), optional(OneOf("+-")), Repeat(digit, 1, 2))),
	)
	boolean = Choice(Text("true"), Text("false"))

	// character is one code point of a string: well-formed UTF-8 (table 3-7 of the Unicode Standard) or an escape.
	tail      = between(0x80, 0xBF)
	character = Choice(
		between(' ', '!'), between('#', '['), between(']', 0x7F),
		Sequence(between(0xC2, 0xDF), tail),
		Sequence(Text("\xE0"), between(0xA0, 0xBF), tail),
		Sequence(Choice(between(0xE1, 0xEC), between(0xEE, 0xEF)), tail, tail),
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
	anyValue  = valueOfDepth(maxNesting)
)

func stringOf(lo, hi int) *Rule { return Sequence(Text(`"`), Repeat(character, lo, hi), Text(`"`)) }

func valueOfDepth(depth int) *Rule {
	scalar := Choice(anyString, number, boolean, Text("null"))
	if depth == 0 {
		return scalar
	}
	inner := valueOfDepth(depth - 1)
	return Choice(scalar, arrayOf(inner, 0, Unbounded), mapOf(inner))
}

// enclosed matches contents between a pair of brackets or, if they may be left out, the brackets alone.
func enclosed(brackets string, contents *Rule, mayBeEmpty bool) *Rule {
	if contents = Sequence(space, contents, space); mayBeEmpty {
		contents = optional(contents)
	}
	return Sequence(Text(brackets[:1]), contents, Text(brackets[1:]))
}

// list matches from lo to hi items, and at least one, with commas between.
func list(item *Rule, lo, hi int) *Rule {
	lo, hi = oneFewer(lo, hi)
	return Sequence(item, Repeat(Sequence(comma, item), lo, hi))
}

func arrayOf(item *Rule, lo, hi int) *Rule { return enclosed("[]", list(item, lo, hi), lo == 0) }

// mapOf matches an object with any keys.
func mapOf(value *Rule) *Rule {
	return enclosed("{}", list(Sequence(anyString, colon, value), 0, Unbounded), true)
}

type property struct {
	key, value *Rule
	required   bool
}

// objectOf matches an object with some of the properties, in their order.
func objectOf(properties []property) *Rule {
	// Of the properties from here on: with none written yet, and after some other, when each needs a comma.
	var opening *Rule
	following, mayBeEmpty := empty, true
	for _, p := range slices.Backward(properties) {
		member := Sequence(p.key, colon, p.value)
		if p.required {
			opening, mayBeEmpty = Sequence(member, following), false
			following = Sequence(comma, opening)
		} else {
			opening = Choice(Sequence(member, following), opening)
			following = Sequence(optional(Sequence(comma, member)), following)
		}
	}
	return enclosed("{}", opening, mayBeEmpty)
}
