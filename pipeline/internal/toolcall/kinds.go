package toolcall

import (
	"encoding/json"
	"strings"
)

// kinds is a set of the kinds of JSON value.
type kinds uint8

const (
	stringKind kinds = 1 << iota
	numberKind
	booleanKind
	nullKind
	arrayKind
	objectKind
)

var kindsByType = map[string]kinds{
	"string": stringKind, "number": numberKind, "integer": numberKind, "boolean": booleanKind, "null": nullKind,
	"array": arrayKind, "object": objectKind,
}

// kindOf returns the kind of the JSON text that starts with a byte.
func kindOf(first byte) kinds {
	switch first {
	case '"':
		return stringKind
	case 't', 'f':
		return booleanKind
	case 'n':
		return nullKind
	case '[':
		return arrayKind
	case '{':
		return objectKind
	}
	return numberKind
}

// parameterKinds returns the kinds that a schema names for each of its properties. It takes any schema, since the
// arguments of an unforced call need not keep to it.
func parameterKinds(schema []byte) map[string]kinds {
	var root map[string]any
	_ = json.Unmarshal(schema, &root) // Without a schema, no kinds are known.
	found := map[string]kinds{}
	steps := len(schema) // This bounds the work on schemas that refer to themselves.
	alternatives(root, root, &steps, func(s map[string]any) {
		properties, _ := s["properties"].(map[string]any)
		for name, property := range properties {
			alternatives(root, property, &steps, func(s map[string]any) { found[name] |= kindsIn(s) })
		}
	})
	return found
}

// alternatives visits a schema, and those that it refers to or combines.
func alternatives(root map[string]any, schema any, steps *int, visit func(map[string]any)) {
	for queue := []any{schema}; len(queue) > 0 && *steps > 0; queue = queue[1:] {
		s, _ := queue[0].(map[string]any)
		visit(s)
		before := len(queue)
		for _, keyword := range []string{"anyOf", "oneOf", "allOf"} {
			queue = append(queue, asList(s[keyword])...)
		}
		if ref, found := s["$ref"].(string); found {
			target := root
			for _, key := range strings.Split(ref, "/")[1:] {
				target, _ = target[key].(map[string]any)
			}
			queue = append(queue, target)
			*steps -= len(ref) / 16
		}
		*steps -= 1 + len(queue) - before + len(asList(s["enum"]))/16 + len(asList(s["type"]))/16
	}
}

func kindsIn(schema map[string]any) (set kinds) {
	for _, name := range asList(schema["type"]) {
		name, _ := name.(string)
		set |= kindsByType[name]
	}
	values := asList(schema["enum"])
	if value, found := schema["const"]; found {
		values = []any{value}
	}
	for _, value := range values {
		text, _ := json.Marshal(value) // It came from JSON.
		set |= kindOf(text[0])
	}
	return set
}

func asList(value any) []any {
	if list, isList := value.([]any); isList || value == nil {
		return list
	}
	return []any{value}
}
