package grammar

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
)

// types is a set of JSON Schema's types.
type types uint8

const (
	nullType types = 1 << iota
	booleanType
	integerType
	fractionType // the numbers that are not integers
	stringType
	arrayType
	objectType
	allTypes types = 1<<iota - 1
)

var typesByName = map[string]types{
	"null": nullType, "boolean": booleanType, "integer": integerType, "number": integerType | fractionType,
	"string": stringType, "array": arrayType, "object": objectType,
}

// typeKeywords each constrain the values of one type.
var typeKeywords = map[string]types{
	"properties": objectType, "required": objectType, "additionalProperties": objectType,
	"items": arrayType, "minItems": arrayType, "maxItems": arrayType,
	"minLength": stringType, "maxLength": stringType,
}

var lengthKeywords = []string{"minItems", "maxItems", "minLength", "maxLength"}

// wholeKeywords each describe the whole value. They combine with type, and with nothing else.
var wholeKeywords = []string{"$ref", "anyOf", "allOf", "enum", "const"}

// annotations constrain nothing.
var annotations = []string{
	"$schema", "$id", "$comment", "$defs", "definitions",
	"title", "description", "default", "examples", "example", "deprecated", "readOnly", "writeOnly",
}

func isAnnotation(keyword string) bool {
	return slices.Contains(annotations, keyword) || strings.HasPrefix(keyword, "x-")
}

func typeOf(value any) types {
	switch v := value.(type) {
	case bool:
		return booleanType
	case json.Number:
		if f, err := v.Float64(); err == nil && f == math.Trunc(f) {
			return integerType
		}
		return fractionType
	case string:
		return stringType
	case []any:
		return arrayType
	case *object:
		return objectType
	}
	return nullType
}
