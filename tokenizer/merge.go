package tokenizer

import "sync"

// A symbol is a stretch of a word on its way to becoming a token, in a doubly linked list.
type symbol struct {
	span
	id         int
	prev, next int // indices; -1 past either end
}

// A candidate is a possible merge of the symbol at left with the one after it.
type candidate struct {
	rank float64 // the lowest merges first, and of equals the leftmost
	left int
	end  int // where the pair ended when it was proposed: if that has moved, the candidate is stale
	id   int
}

func (c candidate) before(d candidate) bool {
	return c.rank < d.rank || c.rank == d.rank && c.left < d.left
}

// A mergeRule says whether two neighbouring symbols of word merge, into which token and how early.
type mergeRule func(word string, left, right *symbol) (id int, rank float64, ok bool)

// A merger joins symbols pair by pair. Candidates wait in a heap, so a word of n characters takes O(n log n).
type merger struct {
	symbols []symbol
	heap    []candidate
}

var mergers = sync.Pool{New: func() any { return new(merger) }}

func newMerger() *merger {
	m := mergers.Get().(*merger)
	m.symbols = m.symbols[:0]
	return m
}

func (m *merger) release() { mergers.Put(m) }

func (m *merger) add(id, start, end int) {
	i := len(m.symbols)
	m.symbols = append(m.symbols, symbol{span: span{start, end}, id: id, prev: i - 1, next: -1})
	if i > 0 {
		m.symbols[i-1].next = i
	}
}

// merge applies rule until it applies nowhere, and returns the symbols that remain.
func (m *merger) merge(word string, rule mergeRule) []symbol {
	propose := func(left int) {
		if left < 0 || m.symbols[left].next < 0 {
			return
		}
		right := &m.symbols[m.symbols[left].next]
		if id, rank, ok := rule(word, &m.symbols[left], right); ok {
			m.push(candidate{rank: rank, left: left, end: right.end, id: id})
		}
	}
	for i := range m.symbols {
		propose(i)
	}
	for len(m.heap) > 0 {
		c := m.pop()
		left := &m.symbols[c.left]
		if left.next < 0 || m.symbols[left.next].end != c.end {
			continue
		}
		right := &m.symbols[left.next]
		left.id, left.end, left.next = c.id, right.end, right.next
		right.next = -1 // makes its own candidates stale
		if left.next >= 0 {
			m.symbols[left.next].prev = c.left
		}
		propose(left.prev)
		propose(c.left)
	}
	remaining := m.symbols[:0]
	for i := 0; i >= 0 && i < len(m.symbols); i = m.symbols[i].next {
		remaining = append(remaining, m.symbols[i])
	}
	return remaining
}

// push and pop are container/heap's, without boxing each candidate in an interface.
func (m *merger) push(c candidate) {
	m.heap = append(m.heap, c)
	i := len(m.heap) - 1
	for ; i > 0 && c.before(m.heap[(i-1)/2]); i = (i - 1) / 2 {
		m.heap[i] = m.heap[(i-1)/2]
	}
	m.heap[i] = c
}

func (m *merger) pop() candidate {
	n := len(m.heap) - 1
	first, last := m.heap[0], m.heap[n]
	i := 0
	for child := 1; child < n; child = 2*i + 1 {
		if child+1 < n && m.heap[child+1].before(m.heap[child]) {
			child++
		}
		if !m.heap[child].before(last) {
			break
		}
		m.heap[i], i = m.heap[child], child
	}
	m.heap[i] = last
	m.heap = m.heap[:n]
	return first
}
