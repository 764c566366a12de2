package grammar

import (
	"encoding/json"
	"math/big"
	"slices"
	"strconv"

	"github.com/wick/wick/pipeline/internal/regex"
)

// read reads a subschema, and all that it leads to. References start from root.
func (c *compilation) read(value any, at place, root any) *schema {
	o, isObject := value.(*object)
	if s := c.known[o]; s != nil {
		return s
	}
	s := c.newSchema(at, allTypes)
	switch {
	case value == false:
		s.types = 0
	case value != true && !isObject:
		c.fail(at, "a schema must be an object, true or false")
	case at.depth >= c.MaxDepth:
		c.fail(at, "it nests deeper than the limit of %d", c.MaxDepth)
	case isObject && c.pause():
		if o.isResource() {
			root = o
		}
		c.known[o], s.size = s, len(o.keys)
		for _, key := range o.keys {
			keywordReader{c, s, o, root, key}.read(o.values[key])
			s.implied |= typeKeywords[key]
		}
	}
	s.says = s.types != allTypes || s.implied != 0 || s.listed || s.format != ""
	if isObject && o.has("type") {
		s.implied = 0
	}
	return s
}

// A keywordReader reads one keyword of a schema.
type keywordReader struct {
	*compilation
	s       *schema
	source  *object
	base    any // of references
	keyword string
}

func (r keywordReader) read(value any) {
	s := r.s
	switch r.keyword {
	case "type":
		s.types = r.types(value)
	case "const":
		r.list([]any{value})
	case "enum":
		r.list(r.array(value))
	case "$ref":
		ref, _ := value.(string)
		target, base, found := resolve(r.base, ref)
		if !found {
			r.fail(s.at, "the $ref %q names nothing in this schema; use one such as #/$defs/name", ref)
			break
		}
		s.all = append(s.all, r.compilation.read(target, place{path: ref, depth: s.at.depth + 1}, base))
	case "allOf":
		s.all = append(s.all, r.subschemas(r.array(value))...)
	case "anyOf", "oneOf":
		choice := r.choiceOf(s.at, r.subschemas(r.array(value))...)
		choice.exclusive, s.all = r.keyword == "oneOf", append(s.all, choice)
		if n := counting(choice.branches); n > maxCounting {
			r.fail(s.at, "%s has %d alternatives with a limit on their length, and may have %d; merge them",
				r.keyword, n, maxCounting)
		}
	case "minimum", "exclusiveMinimum":
		s.minimum = tighter(s.minimum, r.bound(value, "minimum", +1), +1)
	case "maximum", "exclusiveMaximum":
		s.maximum = tighter(s.maximum, r.bound(value, "maximum", -1), -1)
	case "multipleOf":
		if s.step = r.number(value); s.step.Sign() <= 0 {
			r.fail(s.at, "multipleOf must be more than 0")
		}
	case "minLength":
		s.length.lo = r.count(value)
	case "maxLength":
		s.length.hi = r.count(value)
	case "pattern":
		if e := r.pattern(r.text(value)); e != nil {
			s.patterns = []*regex.Expression{e}
		}
	case "format":
		s.format = r.text(value)
	case "contentEncoding":
		if s.format == "" && (value == "base64" || value == "base64url") {
			s.format = r.text(value)
		}
	default:
		r.readContents(value)
	}
}

// readContents is read for the keywords of arrays and objects.
func (r keywordReader) readContents(value any) {
	s := r.s
	switch list, isList := value.([]any); r.keyword {
	case "minItems":
		s.count.lo = r.count(value)
	case "maxItems":
		s.count.hi = r.count(value)
	case "prefixItems":
		s.prefix = r.subschemas(r.array(value))
	case "items":
		if isList { // Before the draft of 2020, this was prefixItems.
			s.prefix = r.subschemas(list)
		} else {
			s.items = r.subschema(value, "")
		}
	case "additionalItems":
		if _, afterList := r.source.values["items"].([]any); afterList {
			s.items = r.subschema(value, "")
		}
	case "uniqueItems":
		s.unique = value != false
	case "minProperties":
		s.members.lo = r.count(value)
	case "maxProperties":
		s.members.hi = r.count(value)
	case "properties":
		o := r.object(value)
		s.declares, s.names, s.properties = true, o.keys, map[string]*schema{}
		for _, name := range o.keys {
			s.properties[name] = r.subschema(o.values[name], "/"+name)
		}
	case "patternProperties":
		o := r.object(value)
		for _, source := range o.keys {
			if e := r.pattern(source); e != nil {
				s.patterned = append(s.patterned, patterned{e, r.subschema(o.values[source], "/"+source)})
			}
		}
	case "required":
		if !isList || slices.ContainsFunc(list, func(v any) bool { return typeOf(v) != stringType }) {
			r.fail(s.at, "required must be an array of names")
			break
		}
		for _, name := range list {
			s.require(r.text(name))
		}
	case "additionalProperties":
		s.additional = r.subschema(value, "")
	case "propertyNames":
		s.keys = r.subschema(value, "")
	default:
		if !isAnnotation(r.keyword) {
			r.refuse(s.at, r.keyword, "is not supported; remove it")
		}
	}
}

func (r keywordReader) subschema(value any, path string) *schema {
	return r.compilation.read(value, r.s.at.under(r.keyword+path), r.base)
}

func (r keywordReader) subschemas(values []any) []*schema {
	schemas := make([]*schema, len(values))
	for i, value := range values {
		schemas[i] = r.subschema(value, "/"+strconv.Itoa(i))
	}
	return schemas
}

func (r keywordReader) list(values []any) {
	s := r.s
	if s.listed { // It has both enum and const.
		s = r.newSchema(s.at, allTypes)
		r.s.all = append(r.s.all, s)
	}
	s.listed, s.values = true, values
}

func (r keywordReader) types(value any) (set types) {
	names, isList := value.([]any)
	if !isList {
		names = []any{value}
	}
	for _, value := range names {
		name, _ := value.(string)
		if set |= typesByName[name]; typesByName[name] == 0 {
			r.fail(r.s.at, "the type %q is not one of object, array, string, number, integer, boolean and null", name)
		}
	}
	return set
}

func (r keywordReader) array(value any) []any {
	values, _ := value.([]any)
	if len(values) == 0 {
		r.fail(r.s.at, "%s must be an array that is not empty", r.keyword)
	}
	return values
}

func (r keywordReader) object(value any) *object {
	o, isObject := value.(*object)
	if !isObject {
		r.fail(r.s.at, "%s must be an object", r.keyword)
		return &object{}
	}
	return o
}

func (r keywordReader) text(value any) string {
	text, isText := value.(string)
	if !isText {
		r.fail(r.s.at, "%s must be a string", r.keyword)
	}
	return text
}

func (r keywordReader) pattern(source string) *regex.Expression {
	e, err := regex.Parse(source, &r.budget)
	if err != nil {
		r.refusePattern(r.s.at, r.keyword, err)
	}
	return e
}

func (r keywordReader) count(value any) int {
	text, _ := value.(json.Number)
	n, _ := text.Float64()
	if typeOf(text) != integerType || n < 0 {
		r.fail(r.s.at, "%s must be a whole number, 0 or more", r.keyword)
	}
	return int(min(n, 1<<30))
}

func (r keywordReader) number(value any) *big.Rat {
	n := exactNumber(value)
	if n == nil {
		r.fail(r.s.at, "%s must be a number within the range of a float64", r.keyword)
		return big.NewRat(1, 1)
	}
	return n
}

// bound returns an inclusive limit, or nil. The sign says on which side of it the values lie.
func (r keywordReader) bound(value any, inclusive string, sign int) *big.Rat {
	if r.keyword == inclusive {
		return r.number(value)
	}
	if flag, isFlag := value.(bool); isFlag { // In OpenAPI 3.0, it only says whether the other limit is exclusive.
		if value = r.source.values[inclusive]; !flag || value == nil {
			return nil
		}
	}
	return beyond(r.number(value), sign)
}

// counting returns how many of the schemas count characters or items.
func counting(schemas []*schema) (n int) {
	for _, s := range schemas {
		if s.length != anyCount || s.count != anyCount {
			n++
		}
	}
	return n
}
