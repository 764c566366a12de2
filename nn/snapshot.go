package nn

import (
	"slices"
	"sync/atomic"
)

const maxSnapshots = 4

// A snapshot is a copy of the states that could not go back to its length by themselves. It never changes, so forks
// of a cache share it.
type snapshot struct {
	length int
	states map[any]State // by layer
	bytes  int
	owners atomic.Int32
}

// Snapshot lets [Cache.Truncate] come back to the present length, though a state cannot rewind. Call it between steps.
// A cache keeps four snapshots: for a fifth, it drops the one that follows closest on another.
func (c *Cache) Snapshot() {
	if c.length == c.snapshotLength(len(c.snapshots)-1) {
		return
	}
	s := &snapshot{length: c.length, states: map[any]State{}}
	for _, slot := range c.slots.list {
		if needsSnapshot(slot.state) {
			s.states[slot.layer] = slot.state.Fork()
			s.bytes += bytesHeld(slot.state, slot.length)
		}
	}
	if len(s.states) == 0 {
		return
	}
	if len(c.snapshots) == maxSnapshots {
		c.dropSnapshot(c.leastUsefulSnapshot())
	}
	s.owners.Store(1)
	c.snapshots = append(c.snapshots, s)
}

func needsSnapshot(state State) bool {
	if keys, ok := state.(*keysAndValues); ok {
		return keys.window > 0
	}
	return !rewinds(state)
}

// snapshotLength takes the empty cache to be the snapshot before the first.
func (c *Cache) snapshotLength(i int) int {
	if i < 0 {
		return 0
	}
	return c.snapshots[i].length
}

// leastUsefulSnapshot returns the one that saves the fewest tokens from being computed again.
func (c *Cache) leastUsefulSnapshot() (least int) {
	saved := func(i int) int { return c.snapshotLength(i) - c.snapshotLength(i-1) }
	for i := range c.snapshots {
		if saved(i) < saved(least) {
			least = i
		}
	}
	return least
}

// restore brings back the states of the latest snapshot, and returns its length. The others have yet to be rewound.
func (c *Cache) restore() int {
	latest := &snapshot{}
	if len(c.snapshots) > 0 {
		latest = c.snapshots[len(c.snapshots)-1]
	}
	for i, s := range c.slots.list {
		if !needsSnapshot(s.state) {
			continue
		}
		s.state.Release()
		if saved, ok := latest.states[s.layer]; ok {
			c.slots.list[i].state = saved.Fork()
		} else {
			c.slots.list[i].layer = nil
		}
	}
	c.slots.list = slices.DeleteFunc(c.slots.list, func(s slot) bool { return s.layer == nil })
	return latest.length
}

func (c *Cache) dropSnapshotsAfter(length int) {
	for last := len(c.snapshots) - 1; c.snapshotLength(last) > length; last-- {
		c.dropSnapshot(last)
	}
}

func (c *Cache) dropSnapshot(i int) {
	if s := c.snapshots[i]; s.owners.Add(-1) == 0 {
		for _, state := range s.states {
			state.Release()
		}
	}
	c.snapshots = slices.Delete(c.snapshots, i, i+1)
}
