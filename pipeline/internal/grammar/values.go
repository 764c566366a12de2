package grammar

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
)

// byType matches the values of the allowed types, each under the keywords that concern it.
func (c *compilation) byType(s *object, at place, allowed types) *Rule {
	var rules []*Rule
	if allowed&objectType != 0 {
		rules = append(rules, c.object(s, at))
	}
	if allowed&arrayType != 0 {
		lo, hi := c.count(s, at, "minItems", 0), c.count(s, at, "maxItems", Unbounded)
		rules = append(rules, arrayOf(c.subschema(s, at, "items"), lo, hi))
	}
	if allowed&stringType != 0 {
		rules = append(rules, stringOf(c.count(s, at, "minLength", 0), c.count(s, at, "maxLength", Unbounded)))
	}
	if allowed&fractionType != 0 {
		rules = append(rules, number)
	} else if allowed&integerType != 0 {
		rules = append(rules, integer)
	}
	if allowed&booleanType != 0 {
		rules = append(rules, boolean)
	}
	if allowed&nullType != 0 {
		rules = append(rules, Text("null"))
	}
	return Choice(rules...)
}

// subschema compiles a keyword whose absence allows anything.
func (c *compilation) subschema(s *object, at place, keyword string) *Rule {
	if !s.has(keyword) {
		return anyValue
	}
	return c.schema(s.values[keyword], at.under(keyword), allTypes)
}

func (c *compilation) count(s *object, at place, keyword string, otherwise int) int {
	if !s.has(keyword) {
		return otherwise
	}
	text, _ := s.values[keyword].(json.Number)
	n, _ := text.Float64()
	if typeOf(text) != integerType || n < 0 {
		c.fail(at, "%s must be a whole number, 0 or more", keyword)
	}
	return int(min(n, 1<<30))
}

// object writes only the properties that the schema names, if it names any: another key could repeat one of them.
func (c *compilation) object(s *object, at place) *Rule {
	others := c.subschema(s, at, "additionalProperties")
	declared, isObject := s.values["properties"].(*object)
	names, isList := s.values["required"].([]any)
	switch {
	case !c.spend(len(names)):
		return nil
	case s.has("properties") && !isObject:
		return c.fail(at, "properties must be an object")
	case s.has("required") && (!isList || slices.ContainsFunc(names, func(v any) bool { return typeOf(v) != stringType })):
		return c.fail(at, "required must be an array of names")
	}
	declared = cmp.Or(declared, &object{})
	if len(declared.keys)+len(names) == 0 && (!isObject || s.has("additionalProperties")) {
		return mapOf(others)
	}

	var properties []property
	index := map[string]int{}
	for i, name := range declared.keys {
		index[name] = i
		value := c.schema(declared.values[name], at.under("properties/"+name), allTypes)
		properties = append(properties, property{key: c.quoted(name), value: value})
	}
	for _, value := range names {
		name, _ := value.(string)
		if _, known := index[name]; !known {
			index[name] = len(properties)
			properties = append(properties, property{key: c.quoted(name), value: others})
		}
		properties[index[name]].required = true
	}
	return objectOf(properties)
}

func (c *compilation) quoted(text string) *Rule {
	if !c.spend(len(text) / bytesPerPart) {
		return nil
	}
	return Text(Quote(text))
}

// exactly matches one value of a document.
func (c *compilation) exactly(value any) *Rule {
	if !c.spend(1) {
		return nil
	}
	switch v := value.(type) {
	case nil:
		return Text("null")
	case string:
		c.words++
		return c.quoted(v)
	case *object:
		properties := make([]property, len(v.keys))
		for i, key := range v.keys {
			properties[i] = property{c.quoted(key), c.exactly(v.values[key]), true}
		}
		return objectOf(properties)
	case []any:
		if len(v) == 0 {
			return Text("[]")
		}
		var items []*Rule
		for _, item := range v {
			items = append(items, comma, c.exactly(item))
		}
		return enclosed("[]", Sequence(items[1:]...), false)
	}
	return Text(fmt.Sprint(value))
}
