package jinja

import (
	"math"
	"strconv"
	"strings"
)

var filters map[string]builtin

func init() { // Some filters apply others, so the table cannot be the variable's initial value.
	filters = map[string]builtin{
		"default": orDefault, "d": orDefault,
		"length": length, "count": length,
		"attr":   attr,
		"tojson": toJSON, "from_json": fromJSON, "fromjson": fromJSON,

		"int": toInt, "float": toFloat, "abs": abs, "round": round,

		"string": toString, "safe": markSafe, "escape": escape, "e": escape, "forceescape": forceEscape,
		"lower": onText("lower"), "upper": onText("upper"), "capitalize": onText("capitalize"), "trim": onText("strip"),
		"title": titleWords, "center": center, "replace": replaceFilter, "indent": indent, "truncate": shorten,
		"wordcount": countWords, "format": formatFilter,

		"list": toList, "items": items, "first": first, "last": last, "reverse": reverse, "join": join, "sum": sum,
		"batch": batch, "slice": columns, "map": mapItems,
		"select": selecting(true, false), "selectattr": selecting(true, true),
		"reject": selecting(false, false), "rejectattr": selecting(false, true),

		"sort": sortItems, "dictsort": sortEntries, "groupby": groupBy, "unique": unique,
		"min": extreme(-1), "max": extreme(+1),
	}
}

func (c *call) filter(name string, subject any) any {
	c.scan(name)
	run, ok := filters[name]
	if !ok {
		unsupported("the filter %.40q", name)
	}
	c.name, c.self = name, subject
	c.descend()
	defer c.ascend()
	return run(c)
}

func orDefault(c *call) any {
	if is[undefined](c.self) || c.flag(1, "boolean") && !truth(c.self) {
		return c.optional(0, "default_value", "")
	}
	return c.self
}

func length(c *call) any { return c.length(c.self) }

func attr(c *call) any {
	name := c.text(c.required(0, "name"))
	if v, ok := c.attribute(c.self, name); ok {
		return v
	}
	return undefined{name}
}

func toInt(c *call) any {
	if n, ok := asInt(c.self); ok {
		return n
	}
	if is[bigInt](c.self) {
		return c.self
	}
	if s, ok := asString(c.self); ok {
		c.spend(len(s))
		base := c.integer(1, "base", 10)
		digits := strings.ToLower(strings.ReplaceAll(strings.TrimFunc(s, isSpace), "_", ""))
		digits = strings.TrimPrefix(digits, map[int]string{2: "0b", 8: "0o", 16: "0x"}[base])
		if n, err := strconv.ParseInt(digits, base, 0); err == nil {
			return int(n)
		}
	}
	if f, ok := c.float(); ok && !math.IsNaN(f) && !math.IsInf(f, 0) {
		return truncate(f)
	}
	return c.optional(0, "default", 0)
}

func toFloat(c *call) any {
	if f, ok := c.float(); ok {
		return f
	}
	return c.optional(0, "default", 0.0)
}

// float reads the subject as Python's float does.
func (c *call) float() (float64, bool) {
	if s, ok := asString(c.self); ok {
		c.spend(len(s))
		return parseFloat(strings.TrimFunc(s, isSpace))
	}
	return asFloat(c.self)
}

func abs(c *call) any {
	if math.Signbit(number(c.self)) {
		return arithmetic("*", -1, c.self)
	}
	return arithmetic("*", 1, c.self)
}

func round(c *call) any {
	const maxDigits = 330 // No float has more before the point, or a significant one after as many.
	f, digits := number(c.self), min(max(c.integer(0, "precision", 0), -maxDigits), maxDigits)
	scale := math.Pow10(digits)
	switch method := c.text(c.optional(1, "method", "common")); {
	case method == "ceil":
		return (math.Ceil(f*scale) + 0) / scale
	case method == "floor":
		return (math.Floor(f*scale) + 0) / scale
	case method != "common":
		fail("round has no method %.40q", method)
	case digits < 0:
		f = math.RoundToEven(f/math.Pow10(-digits)) * math.Pow10(-digits)
	case !is[float64](c.self):
		return integer(c.self)
	default:
		c.spend(maxDigits)
		f, _ = parseFloat(strconv.FormatFloat(f, 'f', digits, 64))
	}
	if !is[float64](c.self) {
		return truncate(f)
	}
	return f
}
