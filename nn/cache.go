package nn

import (
	"slices"

	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/tensor"
)

// Cache holds the [State] of one sequence in every layer that it passes through. The memory of keys and values follows
// the tokens that it holds, and a layer with a sliding window keeps little more than the window.
//
// A cache belongs to one goroutine at a time, but its forks are independent.
type Cache struct {
	dtype     tensor.DType
	length    int
	reach     int // the greatest length that it has had or been told of, since it was empty
	slots     slots
	snapshots []*snapshot // the shortest first
}

// NewCache returns an empty cache that stores keys and values in tensor.F16, in tensor.F32 for twice the memory and
// exact results, or in tensor.Q8_0 for about half.
func NewCache(d tensor.DType) *Cache {
	if !backend.IsPageType(d) {
		fail("NewCache", "a cache stores f16, f32 or q8_0, not %v", d)
	}
	return &Cache{dtype: d}
}

// Len returns the number of tokens seen, which is the position of the next.
func (c *Cache) Len() int { return c.length }

// Bytes returns the memory that the cache and its snapshots hold, counting what they share with forks.
func (c *Cache) Bytes() int {
	total := 0
	for _, s := range c.slots.list {
		total += bytesHeld(s.state, s.length)
	}
	for _, s := range c.snapshots {
		total += s.bytes
	}
	return total
}

func bytesHeld(state State, length int) int {
	if keys, ok := state.(*keysAndValues); ok {
		return keys.kv.Bytes()
	}
	fixed, perToken := state.Bytes()
	return fixed + perToken*length
}

// BytesAt returns the least memory that the cache would hold at the given length, without snapshots, judging by the
// states that it holds now. For a new cache that is 0.
func (c *Cache) BytesAt(length int) int {
	total := 0
	for _, s := range c.slots.list {
		if keys, ok := s.state.(*keysAndValues); ok {
			total += keys.bytesAt(length)
		} else {
			total += bytesHeld(s.state, length)
		}
	}
	return total
}

// CanRewind reports whether every state that the cache holds is a [Rewinder], so that it needs no snapshots.
func (c *Cache) CanRewind() bool {
	for _, s := range c.slots.list {
		if !rewinds(s.state) {
			return false
		}
	}
	return true
}

func rewinds(state State) bool {
	_, ok := state.(Rewinder)
	return ok
}

// Truncate goes back to the first n tokens, or as near to them as it can, and returns the new length. If a state
// cannot rewind, or a sliding window has dropped tokens that the next one would see, that is the length of the latest
// snapshot up to n, or else 0. A cache that can rewind can always go back within the latest step.
func (c *Cache) Truncate(n int) int {
	n = max(0, min(n, c.length))
	c.dropSnapshotsAfter(n)
	if !c.reaches(n) {
		n = c.restore()
	}
	for i, s := range c.slots.list {
		if state, ok := s.state.(Rewinder); ok {
			state.Rewind(n)
		}
		c.slots.list[i].length = min(s.length, n)
	}
	c.length = n
	return n
}

// reaches reports whether the states can go back to n tokens by themselves.
func (c *Cache) reaches(n int) bool {
	for _, s := range c.slots.list {
		if s.length > n && !rewinds(s.state) {
			return false
		}
		if keys, ok := s.state.(*keysAndValues); ok && !keys.reaches(n) {
			return false
		}
	}
	return true
}

// Reset empties the cache and hands its memory back at once, rather than at a later garbage collection.
func (c *Cache) Reset() {
	c.dropSnapshotsAfter(0)
	for _, s := range c.slots.list {
		s.state.Release()
	}
	c.slots, c.length = slots{}, 0
}

// Fork returns an independent copy. The two share their snapshots and the keys and values of their common tokens, so
// forking is cheap.
func (c *Cache) Fork() *Cache {
	fork := NewCache(c.dtype)
	fork.length, fork.reach, fork.snapshots = c.length, c.reach, slices.Clone(c.snapshots)
	fork.slots.list = slices.Clone(c.slots.list)
	for i, s := range c.slots.list {
		fork.slots.list[i].state = s.state.Fork()
	}
	for _, s := range c.snapshots {
		s.owners.Add(1)
	}
	return fork
}
