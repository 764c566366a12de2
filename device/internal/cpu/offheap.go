package cpu

import (
	"runtime"
	"sync"

	"github.com/edsrzf/mmap-go"

	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/fault"
)

// offHeap paces collections by the memory that the collector cannot see. Like the heap, it is the process's.
var offHeap struct {
	sync.Mutex
	bytes int // mapped now
	low   int // the least mapped since the last collection
}

// account records a change in the mapped bytes, and reports whether they have grown enough to call for a collection.
func account(change int) (collect bool) {
	offHeap.Lock()
	defer offHeap.Unlock()
	offHeap.bytes += change
	collect = offHeap.bytes > offHeap.low*3/2+64<<20
	if collect || offHeap.bytes < offHeap.low {
		offHeap.low = offHeap.bytes
	}
	return collect
}

// mapBuffer returns a buffer of anonymous pages, which go back to the system when the buffer is collected.
func mapBuffer(size int) *backend.Buffer {
	pages, err := mmap.MapRegion(nil, size, mmap.COPY, mmap.ANON, 0)
	if err != nil {
		panic(fault.New("Alloc", "out of memory for %d bytes: %w", size, err))
	}
	if account(size) {
		runtime.GC()
	}
	buf := &backend.Buffer{Host: pages, Size: size}
	buf.Private = runtime.AddCleanup(buf, unmap, pages)
	return buf
}

// discard gives up a buffer that nothing uses, without waiting for the collector.
func discard(buf *backend.Buffer) {
	if cleanup, mapped := buf.Private.(runtime.Cleanup); mapped {
		cleanup.Stop()
		unmap(buf.Host)
	}
}

func unmap(pages mmap.MMap) {
	account(-len(pages))
	_ = pages.Unmap() // It fails only for memory that is not mapped.
}
