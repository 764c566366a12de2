package catalog

import (
	"cmp"
	"context"
	"net/http"
	"runtime"
	"runtime/debug"
	"slices"
	"time"

	"github.com/wick/wick/internal/defaults"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/server/internal/api"
)

// allot returns the memory that a model counts for, and how much of that is for its KV caches. Those get room for
// a few whole contexts, or a quarter of the budget, or what is left beside the weights, whichever is least.
// Without any budget they get 0, which stands for the default.
func (c *Catalog) allot(e *entry, d description) (memory, caches int64, _ error) {
	const contexts, leastCaches, pageTokens = 4, 16 << 20, 64
	if c.MemoryBudget == 0 {
		return d.loadedBytes, c.CacheBudget, nil
	}
	room := c.MemoryBudget
	for _, s := range c.resident {
		if s.entry.Preload && !s.retired {
			room -= s.memory
		}
	}
	if d.Task == Generate || d.Task == Transcribe {
		wanted := max(contexts*d.tokenBytes*int64(d.ContextLength), leastCaches)
		if d.tokenBytes == 0 {
			wanted = defaults.CacheBudget
		}
		caches = min(wanted, defaults.CacheBudget, c.MemoryBudget/4, room-d.loadedBytes)
		caches = cmp.Or(c.CacheBudget, max(caches, pageTokens*d.tokenBytes, 1))
	}
	if memory = d.loadedBytes + caches; memory > room {
		return 0, 0, api.Failure(http.StatusInsufficientStorage, "model_too_large",
			"%s needs %d MiB, and the server's --memory-budget has room for %d; raise that, or quantise the model",
			e.Name, memory>>20+1, room>>20)
	}
	return memory, caches, nil
}

// makeRoom waits until a stay fits in the budget, counts it, and returns what allot gives its caches.
func (c *Catalog) makeRoom(ctx context.Context, s *stay) (int64, error) {
	var d description
	if c.MemoryBudget > 0 || !s.entry.Preload { // Otherwise the download need not wait for it.
		var err error
		if d, err = s.entry.describe(); err != nil {
			return 0, &loadError{err}
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	memory, caches, err := c.allot(s.entry, d)
	for err == nil {
		if c.closed {
			return 0, pipeline.ErrClosed
		}
		if c.MemoryBudget == 0 || c.evict(memory) {
			s.memory, c.resident = memory, append(c.resident, s)
			return caches, nil
		}
		changed := c.changed
		c.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		c.mu.Lock()
		err = ctx.Err()
	}
	return 0, err
}

// evict reports whether that many more bytes fit. If not, it retires models so that they will: idle ones first, and the
// least recently used. A busy one finishes its requests and takes no more, or it might never be idle.
func (c *Catalog) evict(bytes int64) (fits bool) {
	var total, staying, unheld int64 // the last two once the retired have ended, and once the idle of those have
	var candidates []*stay
	for _, s := range c.resident {
		if total += s.memory; !s.retired {
			staying += s.memory
		}
		if !s.retired || s.holders > 0 {
			unheld += s.memory
		}
		if !s.retired && !s.entry.Preload {
			candidates = append(candidates, s)
		}
	}
	slices.SortFunc(candidates, func(a, b *stay) int {
		return cmp.Or(min(a.holders, 1)-min(b.holders, 1), a.lastUsed.Compare(b.lastUsed))
	})
	room := c.MemoryBudget - bytes
	for _, s := range candidates {
		// One that has become idle first spares the wait for a busy one.
		if staying > room || s.holders == 0 && unheld > room && unheld-s.memory <= room {
			if staying -= s.memory; s.holders == 0 {
				unheld -= s.memory
			}
			c.retire(s)
		}
	}
	return total <= room
}

// collect gives the system what closing a task leaves to the collector: its tokenizer, and the tensors that it computed
// from its weights. The pages of those go to a pool at one collection, and out of it two later.
func collect() {
	for range 3 {
		runtime.GC()
		time.Sleep(time.Millisecond) // for the cleanups, which run beside this
	}
	debug.FreeOSMemory()
}
