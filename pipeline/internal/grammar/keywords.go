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
	allTypes    types = 1<<iota - 1
	numberTypes       = integerType | fractionType
)

var typesByName = map[string]types{
	"null": nullType, "boolean": booleanType, "integer": integerType, "number": numberTypes,
	"string": stringType, "array": arrayType, "object": objectType,
}

// typeKeywords each constrain the values of one type.
var typeKeywords = map[string]types{
	"properties": objectType, "required": objectType, "additionalProperties": objectType,
	"patternProperties": objectType, "propertyNames": objectType, "minProperties": objectType, "maxProperties": objectType,
	"items": arrayType, "prefixItems": arrayType, "minItems": arrayType, "maxItems": arrayType, "uniqueItems": arrayType,
	"minLength": stringType, "maxLength": stringType, "pattern": stringType, "format": stringType,
	"minimum": numberTypes, "maximum": numberTypes, "exclusiveMinimum": numberTypes, "exclusiveMaximum": numberTypes,
	"multipleOf": numberTypes,
}

// annotations constrain nothing.
var annotations = []string{
	"$schema", "$id", "$comment", "$defs", "definitions", "$anchor", "id",
	"discriminator", "contentMediaType", "contentSchema",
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
