package api

import (
	"context"
	"sync"
)

// smallBody is the memory that a request may take without asking, as its headers may.
const smallBody = 64 << 10

// A budget bounds the bytes that requests hold together. A large claim leaves room for smaller ones, which do not
// queue behind it.
type budget struct {
	size int64

	mu    sync.Mutex
	held  int64
	freed chan struct{} // closed when bytes are next given back
}

func newBudget(size int64) *budget { return &budget{size: size, freed: make(chan struct{})} }

// claim waits until there is room for n bytes, and returns the function that gives them back. More than half of the
// budget counts as half, which is granted to one request at a time.
func (b *budget) claim(ctx context.Context, n int64) (release func(), err error) {
	if n <= smallBody {
		return func() {}, nil
	}
	n = min(n, b.size/2)
	for {
		b.mu.Lock()
		fits, freed := b.held+n+min(n, b.size/8) <= b.size, b.freed
		if fits {
			b.held += n
		}
		b.mu.Unlock()
		if fits {
			return func() { b.release(n) }, nil
		}
		select {
		case <-freed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (b *budget) release(n int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.held -= n
	close(b.freed)
	b.freed = make(chan struct{})
}

func (b *budget) inUse() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.held
}
