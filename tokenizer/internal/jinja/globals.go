package jinja

import "fmt"

// globals are the functions that every template can call.
var globals = map[string]builtin{
	"raise_exception": func(c *call) any { panic(rejection(fmt.Sprintf("%.2000s", c.str(c.required(0, "message"))))) },
	"strftime_now":    strftimeNow,
	"dict":            func(c *call) any { return c.collect() },
	"namespace":       func(c *call) any { return namespace{c.collect()} },
	"range":           newRange,
	"joiner":          newJoiner,
	"cycler":          newCycler,
}

func newRange(c *call) any {
	start, stop, step := 0, integer(c.required(0, "stop")), c.integer(2, "step", 1)
	if len(c.positional) > 1 {
		start, stop = stop, integer(c.positional[1])
	}
	n := rangeLength(start, stop, step)
	if n > maxRange {
		fail("%w: a range has more than %d numbers", ErrLimit, maxRange)
	}
	numbers := c.makeList(numberRange, int(n))
	for i := range numbers.items {
		numbers.items[i] = start + i*step
	}
	return numbers
}

// newJoiner returns a function that gives nothing at first, and a separator ever after.
func newJoiner(c *call) any {
	var next any = ""
	separator := c.optional(0, "sep", ", ")
	c.reserve(objectSize)
	return &function{name: "joiner", run: func(*call) any {
		current := next
		next = separator
		return current
	}}
}

// A cycler gives its items by turns.
type cycler struct {
	items []any
	index int
}

func newCycler(c *call) any {
	c.required(0, "items")
	return &cycler{items: c.newList(tuple, c.positional).items}
}

func (y *cycler) attribute(name string) any {
	switch name {
	case "current":
		return y.items[y.index]
	case "next":
		return &function{name: name, run: func(*call) any {
			current := y.items[y.index]
			y.index = (y.index + 1) % len(y.items)
			return current
		}}
	case "reset":
		return &function{name: name, run: func(*call) any {
			y.index = 0
			return nil
		}}
	}
	return undefined{name}
}
