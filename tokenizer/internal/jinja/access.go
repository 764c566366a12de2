package jinja

import "unicode/utf8"

// dotted is owner.name: an attribute, or else an item. So schema.items is a dict's method, whatever its keys are.
func (r *renderer) dotted(owner any, name string) any {
	if v, ok := r.attribute(owner, name); ok {
		return v
	}
	if v, ok := r.item(owner, name); ok {
		return v
	}
	return undefined{name}
}

// subscript is owner[key]: an item, or else an attribute.
func (r *renderer) subscript(owner, key any) any {
	if v, ok := r.item(owner, key); ok {
		return v
	}
	name, _ := asString(key)
	if v, ok := r.attribute(owner, name); ok {
		return v
	}
	return undefined{name}
}

// method is owner.name where that is called at once, the only place where a template finds the mutators.
func (r *renderer) method(owner any, name string) any {
	var mutator builtin
	if l, ok := owner.(*list); ok && l.kind == plainList {
		mutator = listMutators[name]
	} else if is[*dict](owner) {
		mutator = dictMutators[name]
	}
	if mutator == nil {
		return r.dotted(owner, name)
	}
	return &function{name, owner, mutator}
}

func (r *renderer) attribute(owner any, name string) (any, bool) {
	r.scan(name)
	var method builtin
	switch o := owner.(type) {
	case undefined:
		return o, true // A later message names the first thing that was missing.
	case namespace:
		return r.get(o.dict, name)
	case *loop:
		return o.attribute(r, name), true
	case *cycler:
		return o.attribute(name), true
	case *function:
		if o.name == "dict" && name == "fromkeys" {
			method = fromKeys
		}
	case *dict:
		method = dictMethods[name]
	case *list:
		switch {
		case o.kind == group && name == "grouper":
			return o.items[0], true
		case o.kind == group && name == "list":
			return o.items[1], true
		case o.kind.indexed():
			method = listMethods[name]
		}
	case string, joined, markup:
		method = stringMethods[name]
	}
	if method == nil {
		return nil, false
	}
	return &function{name, owner, method}, true
}

func (r *renderer) item(owner, key any) (any, bool) {
	if d, ok := owner.(*dict); ok {
		if l, ok := key.(*list); ok && l.kind != tuple || is[*dict](key) {
			return nil, false
		}
		return r.get(d, key)
	}
	i, ok := asInt(key)
	if !ok {
		return nil, false
	}
	if l, ok := owner.(*list); ok && l.kind.indexed() {
		if i, ok := position(i, len(l.items)); ok {
			return l.items[i], true
		}
	}
	if s, ok := asString(owner); ok {
		if i, ok := position(i, r.length(owner)); ok {
			return like(owner, r.substring(s, i, i+1)), true
		}
	}
	return nil, false
}

// position resolves an index that may count from the end of n items.
func position(i, n int) (int, bool) {
	if i < 0 {
		i += n
	}
	return i, i >= 0 && i < n
}

// substring returns the characters of s from start up to stop.
func (r *renderer) substring(s string, start, stop int) string {
	offset := func(s string, characters int) (bytes int) {
		r.spend(max(characters, 0) / 8)
		for range characters {
			_, size := utf8.DecodeRuneInString(s[bytes:])
			bytes += size
		}
		return bytes
	}
	s = s[offset(s, start):]
	return s[:offset(s, stop-start)]
}

// sliceBounds resolves a slice of n items as Python does. A bound of none is the end in that direction.
func sliceBounds(start, stop any, step, n int) (from, to int) {
	low, high := 0, n
	if step < 0 {
		low, high = -1, n-1
	}
	resolve := func(bound any, fallback int) int {
		if bound == nil {
			return fallback
		}
		i, _ := position(integer(bound), n)
		return min(max(i, low), high)
	}
	if step < 0 {
		return resolve(start, high), resolve(stop, low)
	}
	return resolve(start, low), resolve(stop, high)
}

// rangeLength counts the numbers from start up to stop.
func rangeLength(start, stop, step int) uint {
	switch {
	case step == 0:
		fail("a step cannot be zero")
	case step > 0 && start < stop:
		return (uint(stop-start)-1)/uint(step) + 1
	case step < 0 && start > stop:
		return (uint(start-stop)-1)/uint(-step) + 1
	}
	return 0
}

func (r *renderer) slice(owner, start, stop, stride any) any {
	if absent(owner) {
		return undefined{}
	}
	step := 1
	if stride != nil {
		step = integer(stride)
	}
	l, isList := owner.(*list)
	s, isString := asString(owner)
	if !isString && (!isList || !l.kind.indexed()) {
		fail("cannot slice %s", describe(owner))
	}
	from, to := sliceBounds(start, stop, step, r.length(owner))
	n := int(rangeLength(from, to, step))
	if isString && step == 1 {
		return like(owner, r.substring(s, from, from+n))
	}
	if isString {
		r.reserve(4 * (len(s) + n))
		return like(owner, string(every([]rune(s), from, step, n)))
	}
	kind := l.kind
	if kind == group {
		kind = tuple
	}
	if step == 1 {
		return r.newList(kind, l.items[from:from+n])
	}
	r.reserve(n * itemSize)
	return r.newList(kind, every(l.items, from, step, n))
}

// every returns n of the items, a step apart.
func every[T any](items []T, from, step, n int) []T {
	picked := make([]T, n)
	for i := range picked {
		picked[i] = items[from+i*step]
	}
	return picked
}
