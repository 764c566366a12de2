package memory

import (
	"math/bits"
	"runtime"
	"sync"

	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/round"
)

const (
	mostCleared  = 128 << 10 // Up to here the heap clears a buffer within a core's cache.
	mostRecycled = 1 << 28
)

var (
	lent = pacer{slack: 16 << 20}
	// spare holds the mappings of collected buffers, in a *sync.Pool for each size, until a later collection.
	spare sync.Map
)

// Collected returns a buffer with undefined contents that is left to the garbage collector. A large one borrows the
// pages of one that has been collected, which need be neither cleared nor faulted in.
func Collected(size int) *backend.Buffer {
	if size <= mostCleared {
		return heapBuffer(size)
	}
	if size > mostRecycled {
		defer mapped.collectIfDue()
		return mapBuffer(size)
	}
	lent.collectIfDue()
	class := round.Up(size, 1<<(bits.Len(uint(size-1))-3))
	pages, _ := sparesOf(class).Get().(*backend.Buffer)
	if pages == nil {
		pages = mapBuffer(class)
	}
	lent.add(class)
	buf := &backend.Buffer{Host: pages.Host[:size:size], Size: size}
	runtime.AddCleanup(buf, recycle, pages)
	return buf
}

func recycle(pages *backend.Buffer) {
	lent.add(-pages.Size)
	sparesOf(pages.Size).Put(pages)
}

func sparesOf(class int) *sync.Pool {
	spares, ok := spare.Load(class)
	if !ok {
		spares, _ = spare.LoadOrStore(class, new(sync.Pool))
	}
	return spares.(*sync.Pool)
}
