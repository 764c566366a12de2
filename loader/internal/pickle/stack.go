package pickle

import "slices"

// as returns a value that the pickle must have made of type T.
func as[T any](m *machine, value any) T {
	typed, ok := value.(T)
	if !ok {
		m.fail(damaged("the pickle has a value of the wrong type"))
	}
	return typed
}

func (m *machine) push(value any) { m.stack = append(m.stack, value) }

func (m *machine) pop() any { return m.popMany(1)[0] }

func (m *machine) top() any {
	value := m.pop()
	m.push(value)
	return value
}

func (m *machine) popMany(n int) tuple {
	start := len(m.stack) - n
	if start < 0 {
		m.fail(damaged("the pickle takes a value that it has not made"))
		return make(tuple, n)
	}
	items := slices.Clone(m.stack[start:])
	m.stack = m.stack[:start]
	return items
}

func (m *machine) popToMark() tuple {
	last := len(m.marks) - 1
	if last < 0 || m.marks[last] > len(m.stack) {
		m.fail(damaged("the pickle ends a sequence that it has not begun"))
		return nil
	}
	height := m.marks[last]
	m.marks = m.marks[:last]
	return m.popMany(len(m.stack) - height)
}

func (m *machine) recall(index int) {
	value, ok := m.memo[index]
	if !ok {
		m.fail(damaged("the pickle refers to a value that it has not made"))
	}
	m.push(value)
}

func (m *machine) extend(items tuple) {
	if l := as[*list](m, m.top()); l != nil {
		l.items = append(l.items, items...)
	}
}

func (m *machine) update(items tuple) {
	if len(items)%2 != 0 {
		m.fail(damaged("the pickle has a key without a value"))
	} else if d := as[*dict](m, m.top()); d != nil {
		d.items = append(d.items, items...)
	}
}
