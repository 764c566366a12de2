package jinja

// A predicate is what Jinja calls a test, as in "x is defined".
type predicate func(*call) bool

var predicates map[string]predicate

func init() { // One predicate looks in the table, so that cannot be the variable's initial value.
	predicates = map[string]predicate{
		"defined":   func(c *call) bool { return !is[undefined](c.self) },
		"undefined": hasType[undefined],
		"none":      func(c *call) bool { return c.self == nil },
		"true":      func(c *call) bool { return c.self == true },
		"false":     func(c *call) bool { return c.self == false },

		"boolean": hasType[bool], "float": hasType[float64], "escaped": hasType[markup], "mapping": hasType[*dict],
		"integer": func(c *call) bool { return is[int](c.self) || is[bigInt](c.self) },
		"number":  convertible(asFloat), "string": convertible(asString),
		"sequence": isSequence,
		"iterable": func(c *call) bool { return isSequence(c) || is[*list](c.self) || is[*loop](c.self) },
		"callable": func(c *call) bool { return is[*function](c.self) || is[*loop](c.self) || is[undefined](c.self) },

		"lower": func(c *call) bool { return truth(onText("islower")(c)) },
		"upper": func(c *call) bool { return truth(onText("isupper")(c)) },

		"even":        func(c *call) bool { return c.equal(arithmetic("%", c.self, 2), 0) },
		"odd":         func(c *call) bool { return c.equal(arithmetic("%", c.self, 2), 1) },
		"divisibleby": func(c *call) bool { return c.equal(arithmetic("%", c.self, c.required(0, "num")), 0) },

		"filter": func(c *call) bool { return filters[c.text(toString(c))] != nil },
		"test":   func(c *call) bool { return predicates[c.text(toString(c))] != nil },

		"sameas": isSame, "in": comparing("in"),
		"==": comparing("=="), "eq": comparing("=="), "equalto": comparing("=="),
		"!=": comparing("!="), "ne": comparing("!="),
		"<": comparing("<"), "lt": comparing("<"), "lessthan": comparing("<"),
		">": comparing(">"), "gt": comparing(">"), "greaterthan": comparing(">"),
		"<=": comparing("<="), "le": comparing("<="), ">=": comparing(">="), "ge": comparing(">="),
	}
}

func (c *call) test(name string, subject any) bool {
	c.scan(name)
	holds, ok := predicates[name]
	if !ok {
		unsupported("the test %.40q", name)
	}
	c.name, c.self = name, subject
	return holds(c)
}

func hasType[T any](c *call) bool { return is[T](c.self) }

func convertible[T any](as func(any) (T, bool)) predicate {
	return func(c *call) bool {
		_, ok := as(c.self)
		return ok
	}
}

func comparing(operator string) predicate {
	return func(c *call) bool { return c.compare(operator, c.self, c.required(0, "other")) }
}

func isSame(c *call) bool {
	other := c.required(0, "other")
	if x, y, ok := both(asString, c.self, other); ok {
		return c.equal(x, y)
	}
	return c.equal(c.self, other) && c.self == other
}

// isSequence reports whether the subject has a length and takes subscripts.
func isSequence(c *call) bool {
	if l, ok := c.self.(*list); ok {
		return l.kind.indexed()
	}
	_, ok := asString(c.self)
	return ok || is[*dict](c.self) || is[undefined](c.self)
}
