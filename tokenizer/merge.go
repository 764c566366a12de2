package tokenizer

import (
	"iter"
	"slices"
	"sync"
)

// A merger joins the symbols of a word pair by pair, the lowest rank first and of equals the leftmost. A word of n
// slots takes O(n log n) time and under 13n bytes.
type merger struct {
	// A symbol fills one slot or more. The first holds its id; the second and the last hold minus their number.
	slots []int32
	// By a symbol's first slot, what it would become with the next symbol.
	joined []int32
	ranks  tournament
}

// A mergeRule says into which token and how early two neighbouring symbols merge. The rank is never if they do not.
type mergeRule func(word string, left, right symbol) (id int32, rank uint32)

// A symbol is a stretch of slots on its way to becoming a token.
type symbol struct {
	span
	id int32 // or noToken
}

var mergers = sync.Pool{New: func() any { return new(merger) }}

// newMerger returns a merger with room for size slots.
func newMerger(size int) *merger {
	m := mergers.Get().(*merger)
	m.slots = slices.Grow(m.slots[:0], size)
	return m
}

func (m *merger) release() {
	const worthKeeping = 1 << 16
	if cap(m.slots) <= worthKeeping {
		mergers.Put(m)
	}
}

// add appends a symbol of width slots.
func (m *merger) add(id, width int) {
	m.slots = append(m.slots, int32(id))
	for range width - 1 {
		m.slots = append(m.slots, int32(-width))
	}
}

// at returns the symbol that starts at a slot.
func (m *merger) at(start int) symbol {
	s := symbol{span{start, start + 1}, m.slots[start]}
	if s.end < len(m.slots) && m.slots[s.end] < noToken {
		s.end = start - int(m.slots[s.end])
	}
	return s
}

// before returns the symbol that ends at a slot.
func (m *merger) before(end int) symbol {
	start := end + min(int(m.slots[end-1]), -1)
	return symbol{span{start, end}, m.slots[start]}
}

// merge applies rule until it applies nowhere, and returns the number of symbols that remain.
func (m *merger) merge(word string, rule mergeRule) (count int) {
	size := len(m.slots)
	m.joined = slices.Grow(m.joined[:0], size)[:size]
	ranks := m.ranks.reset(size)
	var previous symbol
	for s := range m.symbols() {
		if count++; count > 1 {
			m.joined[previous.start], ranks[previous.start] = rule(word, previous, s)
		}
		previous = s
	}
	m.ranks.play()
	for start, ok := m.ranks.winner(); ok; start, ok = m.ranks.winner() {
		right := m.at(m.at(start).end)
		s := symbol{span{start, right.end}, m.joined[start]}
		minusWidth := int32(s.start - s.end)
		m.slots[s.start], m.slots[s.start+1], m.slots[s.end-1] = s.id, minusWidth, minusWidth
		count--

		ranks[start], ranks[right.start] = never, never
		if s.end < size {
			m.joined[start], ranks[start] = rule(word, s, m.at(s.end))
		}
		if start > 0 {
			left := m.before(start)
			start = left.start
			m.joined[start], ranks[start] = rule(word, left, s)
		}
		m.ranks.replay(start, right.start)
	}
	return count
}

func (m *merger) symbols() iter.Seq[symbol] {
	return func(yield func(symbol) bool) {
		for start := 0; start < len(m.slots); {
			s := m.at(start)
			if !yield(s) {
				return
			}
			start = s.end
		}
	}
}
