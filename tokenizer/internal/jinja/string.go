package jinja

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// stringMethods are those of Python's str. Positions and widths count characters.
var stringMethods map[string]builtin

func init() { // The method format looks up attributes, so the table cannot be the variable's initial value.
	stringMethods = map[string]builtin{
		"strip": stripping(strings.TrimFunc), "lstrip": stripping(strings.TrimLeftFunc),
		"rstrip":       stripping(strings.TrimRightFunc),
		"removeprefix": removing(strings.TrimPrefix), "removesuffix": removing(strings.TrimSuffix),
		"startswith": matching(strings.HasPrefix), "endswith": matching(strings.HasSuffix),
		"find": finding(strings.Index, false), "rfind": finding(strings.LastIndex, false),
		"index": finding(strings.Index, true), "rindex": finding(strings.LastIndex, true),
		"count": countMethod, "replace": replaceMethod, "join": joinMethod, "format": formatMethod,

		"split": splitting(false), "rsplit": splitting(true), "splitlines": splitLinesMethod,
		"partition": partitioning(false), "rpartition": partitioning(true),

		"center": centerMethod, "ljust": justifying(false), "rjust": justifying(true), "zfill": zeroFill,

		"lower": recasing(lowerCase), "upper": recasing(upperCase), "casefold": recasing(foldedCase),
		"capitalize": capitalize, "title": titleMethod,
		"islower": onlyCase(unicode.IsLower), "isupper": onlyCase(unicode.IsUpper),
		"isspace": consistsOf(isSpace), "isalpha": consistsOf(unicode.IsLetter), "isalnum": consistsOf(isAlphanumeric),
		"isdigit": consistsOf(unicode.IsDigit), "isdecimal": consistsOf(unicode.IsDigit),
		"isnumeric": consistsOf(unicode.IsNumber), "isascii": isASCIIMethod,
	}
}

// isSpace is Python's idea of white space.
func isSpace(c rune) bool { return unicode.IsSpace(c) || c >= 0x1c && c <= 0x1f }

func stripping(trim func(string, func(rune) bool) string) builtin {
	return func(c *call) any {
		unwanted := isSpace
		if characters := c.optional(0, "chars", nil); characters != nil {
			set := c.text(characters)
			unwanted = func(r rune) bool {
				c.scan(set)
				return strings.ContainsRune(set, r)
			}
		}
		s, _ := asString(c.self)
		rest := trim(s, unwanted)
		c.spend((len(s) - len(rest)) / 4)
		return like(c.self, rest)
	}
}

func removing(trim func(s, affix string) string) builtin {
	return func(c *call) any { return like(c.self, trim(c.text(c.self), c.text(c.required(0, "affix")))) }
}

// window returns the part of the string between the arguments start and end, and the position at which that starts.
func (c *call) window() (string, int) {
	s, _ := asString(c.self)
	if len(c.positional) < 2 {
		return s, 0
	}
	from, to := sliceBounds(c.positional[1], c.optional(2, "end", nil), 1, c.length(c.self))
	return c.substring(s, from, to), from
}

func matching(has func(s, affix string) bool) builtin {
	return func(c *call) any {
		s, _ := c.window()
		affixes := []any{c.required(0, "affix")}
		if l, ok := asList(affixes[0]); ok {
			affixes = l.items
		}
		c.spend(len(affixes))
		return slices.ContainsFunc(affixes, func(affix any) bool { return has(s, c.text(affix)) })
	}
}

func finding(index func(s, part string) int, insist bool) builtin {
	return func(c *call) any {
		s, start := c.window()
		c.spend(len(s) / 8)
		i := index(s, c.text(c.required(0, "sub")))
		if i >= 0 {
			return start + utf8.RuneCountInString(s[:i])
		}
		if insist {
			fail("%s finds no such part in the string", c.name)
		}
		return -1
	}
}

func countMethod(c *call) any {
	s, _ := c.window()
	c.spend(len(s) / 8)
	return strings.Count(s, c.text(c.required(0, "sub")))
}

func replaceMethod(c *call) any {
	old, replacement := c.text(c.required(0, "old")), c.text(c.required(1, "new"))
	return like(c.self, c.replace(c.text(c.self), old, replacement, c.integer(2, "count", -1)))
}

func (r *renderer) replace(s, old, replacement string, limit int) string {
	r.scan(s)
	n := strings.Count(s, old)
	r.spend(n)
	if limit >= 0 {
		n = min(n, limit)
	}
	if n > 0 {
		r.reserve(len(s) - n*len(old))
		r.reserve(product(n, len(replacement)))
	}
	return strings.Replace(s, old, replacement, n)
}

func joinMethod(c *call) any {
	separator, items := c.text(c.self), c.iterate(c.required(0, "iterable"))
	c.spend(len(items))
	return c.capture(func() {
		for i, item := range items {
			if i > 0 {
				c.write(separator)
			}
			c.write(c.text(item))
		}
	})
}

func centerMethod(c *call) any {
	width, fill := integer(c.required(0, "width")), c.text(c.optional(1, "fillchar", " "))
	return like(c.self, c.centred(c.text(c.self), width, fill))
}

// missing returns how many characters the string lacks to the width in the first argument.
func (c *call) missing() int { return max(integer(c.required(0, "width")), 0) - c.length(c.self) }

func justifying(right bool) builtin {
	return func(c *call) any {
		s, fill := c.text(c.self), c.text(c.optional(1, "fillchar", " "))
		if right {
			return like(c.self, c.padded(s, fill, c.missing(), 0))
		}
		return like(c.self, c.padded(s, fill, 0, c.missing()))
	}
}

func zeroFill(c *call) any { return like(c.self, c.padNumber(c.text(c.self), "0", c.missing())) }

// padNumber puts n fills between a number's sign and its digits.
func (r *renderer) padNumber(s, fill string, n int) string {
	sign := ""
	if strings.HasPrefix(s, "-") || strings.HasPrefix(s, "+") {
		sign, s = s[:1], s[1:]
	}
	return r.concatenate(sign, r.padded(s, fill, n, 0)).text
}

func consistsOf(member func(rune) bool) builtin {
	return func(c *call) any {
		s := c.text(c.self)
		c.spend(len(s) / 2)
		return s != "" && strings.TrimLeftFunc(s, member) == ""
	}
}

func isASCIIMethod(c *call) any { return isASCII(c.text(c.self)) }

func isASCII(s string) bool { return utf8.RuneCountInString(s) == len(s) }
