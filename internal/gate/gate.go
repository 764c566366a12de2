// Package gate keeps something in place for as long as it is in use.
package gate

import (
	"sync"
	"sync/atomic"
)

const closedBit = 1 << 62

// A Gate counts the users of something until it is closed. Unlike a read lock, it may be entered again from inside,
// and never blocks a user.
type Gate struct {
	users atomic.Int64 // with closedBit added once Close has begun
	empty chan struct{}
	once  sync.Once
}

// Enter adds a user, unless Close has begun.
func (g *Gate) Enter() bool {
	for {
		users := g.users.Load()
		if users >= closedBit {
			return false
		}
		if g.users.CompareAndSwap(users, users+1) {
			return true
		}
	}
}

// Leave ends what a successful Enter began.
func (g *Gate) Leave() {
	if g.users.Add(-1) == closedBit {
		close(g.empty)
	}
}

// Close refuses new users, and waits for the others to leave. It may be called again.
func (g *Gate) Close() {
	g.once.Do(func() {
		g.empty = make(chan struct{})
		if g.users.Add(closedBit) != closedBit {
			<-g.empty
		}
	})
}
