package memory

import (
	"sync/atomic"
	"time"

	"github.com/wick/wick/internal/hostmemory"
)

// room remembers for a moment whether memory was plentiful, because measuring it takes as long as packing a megabyte.
type room struct {
	until     atomic.Int64 // since the epoch
	plentiful atomic.Bool
}

var epoch = time.Now()

// HasRoom reports whether a weight that can do without a copy should have one. That leaves a fifth of the memory, or
// at most 4 GiB, for the KV cache, for other programs, and for reading the weights that got none.
func (a *Arena) HasRoom() bool {
	const lasts = 20 * time.Millisecond
	if now := time.Since(epoch); now >= time.Duration(a.room.until.Load()) {
		measure := hostmemory.Measure
		if a.Measure != nil {
			measure = a.Measure
		}
		m := measure()
		a.room.plentiful.Store(m.Available > min(m.Total/5, 4<<30))
		a.room.until.Store(int64(now + lasts))
	}
	return a.room.plentiful.Load()
}
