package jinja

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"
)

var (
	percentField = regexp.MustCompile(`^(?:\(([^)]*)\))?([-+ 0]*)(\d*)(\.\d*)?([srdixXoeEfFgG%])`)
	braceField   = regexp.MustCompile(`^([^{}!:.\[]*)((?:\.\w+|\[[^\]]+\])*)(![rs])?(?::([^{}]*))?\}`)
	braceLookup  = regexp.MustCompile(`^(?:\.(\w+)|\[([^\]]+)\])`)
	braceSpec    = regexp.MustCompile(`^(?:(.)?([<>^=]))?([-+ ])?(0)?(\d*)([,_])?(\.\d+)?([sdbxXoeEfFgG%])?$`)
)

// A spec says how to write one value, in the terms of Python's format.
type spec struct{ fill, align, sign, width, grouping, precision, verb string }

// match returns the groups of a pattern that s must begin with.
func (r *renderer) match(pattern *regexp.Regexp, s string) []string {
	const longest = 256
	groups := pattern.FindStringSubmatch(s[:min(len(s), longest)])
	if groups == nil {
		unsupported("the format %.20q", s)
	}
	r.spend(32 + len(groups[0]))
	return groups
}

// interpolate is format % values.
func (r *renderer) interpolate(format string, values any) string {
	rest := []any{values}
	if l, ok := values.(*list); ok && l.kind == tuple {
		rest = l.items
	}
	text := r.capture(func() {
		for {
			before, after, found := strings.Cut(format, "%")
			r.write(before)
			if !found {
				return
			}
			field := r.match(percentField, after)
			format = after[len(field[0]):]
			switch key := field[1]; {
			case field[5] == "%":
				r.write("%")
			case key != "":
				v, ok := r.get(mapping(values), key)
				if !ok {
					fail("the format names %q, which it is not given", key)
				}
				r.writePercent(v, field)
			case len(rest) == 0:
				fail("the format has more fields than values")
			default:
				r.writePercent(rest[0], field)
				rest = rest[1:]
			}
		}
	})
	if len(rest) > 0 && !is[*dict](values) {
		fail("the format has fewer fields than values")
	}
	return text
}

func (r *renderer) writePercent(v any, field []string) {
	flags, s := field[2], spec{align: ">", width: field[3], precision: field[4], verb: field[5]}
	switch s.verb {
	case "s":
		v = r.str(v)
	case "r":
		v, s.verb = r.repr(v), "s"
	case "d", "i":
		s.verb = "d"
		if is[float64](v) {
			v = truncate(number(v))
		}
	}
	if strings.Contains(flags, "-") {
		s.align = "<"
	} else if strings.Contains(flags, "0") && s.verb != "s" {
		s.fill, s.align = "0", "="
	}
	if strings.Contains(flags, "+") {
		s.sign = "+"
	} else if strings.Contains(flags, " ") {
		s.sign = " "
	}
	r.writeFormatted(v, s)
}

// formatMethod is Python's str.format.
func formatMethod(c *call) any {
	format, next := c.text(c.self), 0
	return c.capture(func() {
		for {
			i := strings.IndexAny(format, "{}")
			c.spend(1)
			if i < 0 {
				c.write(format)
				return
			}
			c.write(format[:i])
			brace, after := format[i:i+1], format[i+1:]
			if strings.HasPrefix(after, brace) {
				c.write(brace)
				format = after[1:]
				continue
			}
			if brace == "}" {
				fail("the format has a single }")
			}
			field := c.match(braceField, after)
			format = after[len(field[0]):]
			if field[1] == "" {
				field[1], next = strconv.Itoa(next), next+1
			}
			c.writeBraced(field)
		}
	})
}

func (c *call) writeBraced(field []string) {
	position, err := strconv.Atoi(field[1])
	if err != nil || position < 0 {
		position = math.MaxInt
	}
	v := c.required(position, field[1])
	for path := field[2]; path != ""; {
		lookup := c.match(braceLookup, path)
		path = path[len(lookup[0]):]
		if lookup[1] != "" {
			v = c.dotted(v, lookup[1])
		} else {
			v = c.follow(v, lookup[2], nil)
		}
	}
	if field[3] == "!r" {
		v = c.repr(v)
	} else if field[3] == "!s" || field[4] == "" {
		v = c.str(v)
	}
	parts := c.match(braceSpec, field[4])
	s := spec{parts[1], parts[2], strings.Trim(parts[3], "-"), parts[5], parts[6], parts[7], parts[8]}
	if _, isString := asString(v); isString {
		s.fill, s.align, s.verb = cmp.Or(s.fill, parts[4]), cmp.Or(s.align, "<"), cmp.Or(s.verb, "s")
	} else if parts[4] != "" {
		s.fill, s.align = cmp.Or(s.fill, "0"), cmp.Or(s.align, "=")
	}
	c.writeFormatted(v, s)
}

func (r *renderer) writeFormatted(v any, s spec) {
	width, _ := strconv.Atoi(s.width) // One that is too large becomes the largest, and so meets the limit on memory.
	precision, _ := strconv.Atoi(strings.TrimPrefix(s.precision, "."))
	var text string
	if s.verb != "s" {
		text = r.formatNumber(v, s, precision)
	} else if s.precision == "" {
		text = r.text(v)
	} else {
		text = r.substring(r.text(v), 0, min(precision, r.length(v)))
	}
	switch fill, missing := cmp.Or(s.fill, " "), max(width-r.length(text), 0); s.align {
	case "<":
		r.write(r.padded(text, fill, 0, missing))
	case "^":
		r.write(r.padded(text, fill, missing/2, missing-missing/2))
	case "=":
		r.write(r.padNumber(text, fill, missing))
	default:
		r.write(r.padded(text, fill, missing, 0))
	}
}

var bases = map[string]int{"d": 10, "b": 2, "o": 8, "x": 16, "X": 16}

func (r *renderer) formatNumber(v any, s spec, precision int) string {
	f, text := number(v), ""
	if s.precision == "" {
		precision = 6
	}
	r.reserve(precision)
	r.spend(256)
	switch base, whole := bases[s.verb]; {
	case whole:
		text = strconv.FormatInt(int64(integer(v)), base)
	case s.verb == "" && s.precision == "" || math.IsInf(f, 0) || math.IsNaN(f):
		text = r.str(v)
	case s.verb == "%":
		text = strconv.FormatFloat(100*f, 'f', precision, 64) + "%"
	default:
		text = strconv.FormatFloat(f, strings.ToLower(cmp.Or(s.verb, "g"))[0], precision, 64)
	}
	if s.verb >= "A" && s.verb <= "Z" {
		text = strings.ToUpper(text)
	}
	digits, negative := strings.CutPrefix(text, "-")
	if negative {
		s.sign = "-"
	}
	for i := len(digits) - len(strings.TrimLeft(digits, "0123456789")) - 3; i > 0 && s.grouping != ""; i -= 3 {
		r.scan(digits)
		digits = digits[:i] + s.grouping + digits[i:]
	}
	return s.sign + digits
}
