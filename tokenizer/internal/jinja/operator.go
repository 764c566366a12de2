package jinja

import (
	"math"
	"slices"
	"strings"
)

// operate applies one of ~ + - * / // % and **.
func (r *renderer) operate(operator string, a, b any) any {
	switch operator {
	case "~":
		if !is[joined](a) {
			a = r.str(a)
		}
		return r.concatenate(a, r.str(b))
	case "+":
		a, b = r.summand(a, b), r.summand(b, a)
		if _, y, ok := both(asString, a, b); ok {
			if is[markup](a) || is[markup](b) {
				return markup(r.concatenate(r.escapeHTML(a), string(r.escapeHTML(b))).text)
			}
			return r.concatenate(a, y)
		}
		if x, y, ok := both(asList, a, b); ok && x.kind == y.kind {
			return r.concatenateLists(x, y)
		}
	case "*":
		if repeated, ok := r.repeat(a, b); ok {
			return repeated
		}
		if repeated, ok := r.repeat(b, a); ok {
			return repeated
		}
	case "%":
		if _, ok := asString(a); ok {
			return r.interpolate(r.text(a), b)
		}
	}
	return arithmetic(operator, a, b)
}

// summand returns what v stands for when it is added to other. Jinja would fail unless both had one type. A mapping
// still does fail beside a string, which tells the caller that a template wants a call's arguments as JSON text.
func (r *renderer) summand(v, other any) any {
	_, isText := asString(v)
	_, toText := asString(other)
	switch {
	case toText && absent(v):
		return ""
	case toText && !isText && !is[*dict](v):
		return r.str(v)
	case absent(v) && (is[int](other) || is[float64](other)):
		return 0
	}
	return v
}

// concatenate adds to the string a.
func (r *renderer) concatenate(a any, more string) joined {
	j, again := a.(joined)
	if !again || j.buffer.Len() != len(j.text) || j.buffer.Cap() < len(j.text)+len(more) {
		j.text, _ = asString(a)
		size := len(j.text) + len(more)
		if again {
			size += size / 2
		}
		r.reserve(size + objectSize)
		j.buffer = new(strings.Builder)
		j.buffer.Grow(size)
		j.buffer.WriteString(j.text)
	}
	r.scan(more)
	j.buffer.WriteString(more)
	return joined{j.buffer.String(), j.buffer}
}

// repeat returns a string or list times an integer.
func (r *renderer) repeat(v, times any) (any, bool) {
	n, ok := asInt(times)
	if !ok {
		return nil, false
	}
	if s, ok := asString(v); ok {
		return like(v, r.repeatText(s, n)), true
	}
	l, ok := asList(v)
	if !ok {
		return nil, false
	}
	if n <= 0 || len(l.items) == 0 {
		return r.newList(l.kind, nil), true
	}
	r.reserve(product(n, len(l.items)*itemSize))
	return r.newList(l.kind, slices.Repeat(l.items, n)), true
}

func (r *renderer) repeatText(s string, n int) string {
	r.reserve(product(n, len(s)))
	return strings.Repeat(s, max(n, 0))
}

func arithmetic(operator string, a, b any) any {
	x, y, ok := both(asFloat, a, b)
	switch {
	case !ok || is[bigInt](a) || is[bigInt](b):
		fail("cannot apply %s to %s and %s", operator, describe(a), describe(b))
	case y == 0 && (operator == "/" || operator == "//" || operator == "%"), x == 0 && y < 0 && operator == "**":
		fail("division by zero")
	}
	if m, n, ok := both(asInt, a, b); ok && operator != "/" && (operator != "**" || n >= 0) {
		return intArithmetic(operator, m, n)
	}
	switch operator {
	case "+":
		return x + y
	case "-":
		return x - y
	case "*":
		return x * y
	case "/":
		return x / y
	case "**":
		return math.Pow(x, y)
	}
	remainder := math.Mod(x, y)
	if remainder != 0 && (remainder < 0) != (y < 0) {
		remainder += y
	}
	if operator == "%" {
		return math.Copysign(remainder, y)
	}
	return math.Copysign(math.Round((x-remainder)/y), x/y)
}

func intArithmetic(operator string, a, b int) int {
	switch operator {
	case "+":
		return checked(a+b, (a+b < a) == (b < 0))
	case "-":
		return checked(a-b, (a-b > a) == (b < 0))
	case "*":
		return checked(a*b, a == 0 || a*b/a == b && (a != -1 || b != math.MinInt))
	case "**":
		power := 1
		for ; b > 0; b >>= 1 {
			if b&1 == 1 {
				power = intArithmetic("*", power, a)
			}
			if b > 1 {
				a = intArithmetic("*", a, a)
			}
		}
		return power
	}
	quotient, remainder := a/b, a%b
	if remainder != 0 && (remainder < 0) != (b < 0) { // Python rounds down.
		quotient, remainder = quotient-1, remainder+b
	}
	if operator == "%" {
		return remainder
	}
	return checked(quotient, a != math.MinInt || b != -1)
}

func checked(n int, fits bool) int {
	if !fits {
		overflow()
	}
	return n
}

func overflow() { fail("%w: an integer needs more than 64 bits", ErrLimit) }

// truncate returns the whole part of f.
func truncate(f float64) int { return checked(int(f), math.Abs(f) < math.MaxInt) }
