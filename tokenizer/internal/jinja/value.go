package jinja

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// A value is nil (Python's None), a bool, an int, a float64, a string, a *list, a *dict, a *function, a *loop, a
// *cycler, or one of these:
type (
	// undefined stands for a variable, attribute or item that does not exist. It prints as nothing, is false and is
	// empty.
	undefined struct{ name string }

	// bigInt holds the digits of an integer that is too large for an int. It can be printed and compared.
	bigInt string

	// markup is a string that the filter safe has marked. What is added to it is escaped as for HTML.
	markup string

	// joined is a string that + or ~ has made, perhaps with room to add to it in place. Without that, building a
	// text bit by bit would take quadratic time.
	joined struct {
		text   string
		buffer *strings.Builder
	}

	// namespace is the one kind of value whose attributes can be set.
	namespace struct{ *dict }
)

func asString(v any) (string, bool) {
	switch v := v.(type) {
	case string:
		return v, true
	case joined:
		return v.text, true
	case markup:
		return string(v), true
	}
	return "", false
}

func asInt(v any) (int, bool) {
	if b, ok := v.(bool); ok {
		if b {
			return 1, true
		}
		return 0, true
	}
	n, ok := v.(int)
	return n, ok
}

func asFloat(v any) (float64, bool) {
	switch v := v.(type) {
	case float64:
		return v, true
	case bigInt:
		return parseFloat(string(v[:min(len(v), 400)])) // Any longer is as infinite.
	}
	n, ok := asInt(v)
	return float64(n), ok
}

// text returns the string that v must be, and counts the work of reading it.
func (r *renderer) text(v any) string {
	s, ok := asString(v)
	if !ok {
		fail("expected a string, not %s", describe(v))
	}
	r.scan(s)
	return s
}

func integer(v any) int {
	n, ok := asInt(v)
	if !ok {
		fail("expected an integer, not %s", describe(v))
	}
	return n
}

func number(v any) float64 {
	f, ok := asFloat(v)
	if !ok {
		fail("expected a number, not %s", describe(v))
	}
	return f
}

func mapping(v any) *dict {
	d, ok := v.(*dict)
	if !ok {
		fail("expected a mapping, not %s", describe(v))
	}
	return d
}

// like returns s as markup if the original is.
func like(original any, s string) any {
	if is[markup](original) {
		return markup(s)
	}
	return s
}

func is[T any](v any) bool {
	_, ok := v.(T)
	return ok
}

// absent reports whether v is none or undefined. Jinja fails on most uses of these, which published templates make
// of ordinary tool schemas. Here they are empty, and neither less nor greater than anything.
func absent(v any) bool { return v == nil || is[undefined](v) }

func truth(v any) bool {
	switch v := v.(type) {
	case nil, undefined:
		return false
	case bool:
		return v
	case int:
		return v != 0
	case float64:
		return v != 0
	case *list:
		return len(v.items) > 0 || v.kind == generator
	case *dict:
		return len(v.entries) > 0
	}
	s, ok := asString(v)
	return !ok || s != ""
}

func (r *renderer) length(v any) int {
	switch v := v.(type) {
	case nil, undefined:
		return 0
	case *list:
		return len(v.items)
	case *dict:
		return len(v.entries)
	case *loop:
		return v.length(r)
	}
	s, ok := asString(v)
	if !ok {
		fail("%s has no length", describe(v))
	}
	r.scan(s)
	return utf8.RuneCountInString(s)
}

// describe names a value in a message.
func describe(v any) string {
	switch v := v.(type) {
	case nil:
		return "none"
	case undefined:
		if v.name == "" {
			return "an undefined value"
		}
		return fmt.Sprintf("the undefined %.40q", v.name)
	case bool:
		return "a boolean"
	case int:
		return "an integer"
	case bigInt:
		return "an integer of more than 64 bits"
	case float64:
		return "a float"
	case *list:
		return "a " + v.kind.String()
	case *dict:
		return "a mapping"
	case namespace:
		return "a namespace"
	case *function:
		return "the function " + v.name
	case *loop:
		return "a loop"
	case *cycler:
		return "a cycler"
	}
	return "a string"
}
