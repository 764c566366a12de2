package jinja

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

func (r *renderer) compare(operator string, a, b any) bool {
	switch operator {
	case "==":
		return r.equal(a, b)
	case "!=":
		return !r.equal(a, b)
	case "in":
		return r.contains(b, a)
	case "not in":
		return !r.contains(b, a)
	}
	if absent(a) || absent(b) || isNaN(a) || isNaN(b) {
		return false
	}
	order := r.order(a, b)
	if order == 0 {
		return strings.HasSuffix(operator, "=")
	}
	return (order < 0) == (operator[0] == '<')
}

func isNaN(v any) bool {
	f, ok := v.(float64)
	return ok && math.IsNaN(f)
}

func (r *renderer) equal(a, b any) bool {
	r.descend()
	defer r.ascend()
	switch a := a.(type) {
	case string, joined, markup:
		s, _ := asString(a)
		t, ok := asString(b)
		return ok && len(s) == len(t) && r.text(a) == t
	case bool, int, float64, bigInt:
		_, ok := asFloat(b)
		return ok && !isNaN(a) && r.order(a, b) == 0
	case undefined:
		return is[undefined](b)
	case *list:
		b, ok := b.(*list)
		return ok && (a == b || a.kind.String() == b.kind.String() && r.equalItems(a, b))
	case *dict:
		b, ok := b.(*dict)
		return ok && (a == b || r.equalEntries(a, b))
	}
	return a == b
}

func (r *renderer) equalItems(a, b *list) bool {
	switch a.kind {
	case generator, valuesView:
		return false
	case keysView, itemsView: // These are sets.
		absent := func(item any) bool { return r.index(b.items, item) < 0 }
		return len(a.items) == len(b.items) && !slices.ContainsFunc(a.items, absent)
	}
	return slices.EqualFunc(a.items, b.items, r.equal)
}

func (r *renderer) equalEntries(a, b *dict) bool {
	return len(a.entries) == len(b.entries) && !slices.ContainsFunc(a.entries, func(e entry) bool {
		v, ok := r.get(b, e.key)
		return !ok || !r.equal(e.value, v)
	})
}

// order is cmp.Compare for two numbers, two strings or two lists.
func (r *renderer) order(a, b any) int {
	r.descend()
	defer r.ascend()
	if x, y, ok := both(asInt, a, b); ok {
		return cmp.Compare(x, y)
	}
	if x, y, ok := both(asFloat, a, b); ok {
		return cmp.Compare(x, y)
	}
	if x, y, ok := both(asString, a, b); ok {
		r.scan(x[:min(len(x), len(y))])
		return cmp.Compare(x, y)
	}
	x, y, ok := both(asList, a, b)
	if !ok || x.kind != y.kind {
		fail("cannot compare %s with %s", describe(a), describe(b))
	}
	return slices.CompareFunc(x.items, y.items, func(a, b any) int {
		if r.equal(a, b) {
			return 0
		}
		return r.order(a, b)
	})
}

func both[T any](as func(any) (T, bool), a, b any) (x, y T, ok bool) {
	if x, ok = as(a); ok {
		y, ok = as(b)
	}
	return x, y, ok
}

// asList accepts what can be added, repeated and ordered.
func asList(v any) (*list, bool) {
	l, ok := v.(*list)
	return l, ok && (l.kind == plainList || l.kind == tuple)
}

func (r *renderer) contains(container, v any) bool {
	switch c := container.(type) {
	case string, joined, markup:
		return !absent(v) && strings.Contains(r.text(c), r.text(v))
	case *dict:
		_, ok := r.get(c, v)
		return ok
	}
	items := r.iterate(container)
	i := r.index(items, v)
	if l, ok := container.(*list); ok && l.kind == generator && i >= 0 {
		l.items = items[i+1:]
	}
	return i >= 0
}
