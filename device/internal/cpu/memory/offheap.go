// Package memory provides the host's buffers: for the collector, from a pool, or for weights.
//
// All but small ones are mapped outside the Go heap. The collector lets garbage grow to the size of the live heap, so
// weights and caches there would double the resident memory; and the heap clears what it hands out, on one thread,
// which takes longer than most operations do.
package memory

import (
	"runtime"
	"runtime/metrics"
	"sync"

	"github.com/edsrzf/mmap-go"

	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/fault"
	"github.com/wick/wick/internal/raw"
	"github.com/wick/wick/internal/round"
)

const leastMapped = 32 << 10

// A pacer calls for collections by memory that the collector cannot see. Like the heap, it is the process's.
type pacer struct {
	slack int // how far the memory may always grow

	mu    sync.Mutex
	bytes int // now
	low   int // the least since the last collection
}

var mapped = pacer{slack: 64 << 20}

func (p *pacer) add(change int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.bytes += change
	p.low = min(p.low, p.bytes)
}

// collectIfDue waits for a collection if the memory has grown by half, and by enough to repay marking the heap.
// Its caller must hold no lock.
func (p *pacer) collectIfDue() {
	p.mu.Lock()
	growth := p.bytes - p.low*3/2 - p.slack
	due := growth > 0 && growth > liveHeap()
	if due {
		p.low = p.bytes
	}
	p.mu.Unlock()
	if due {
		runtime.GC()
	}
}

func liveHeap() int {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return int(sample[0].Value.Uint64())
}

func heapBuffer(size int) *backend.Buffer {
	words := make([]uint64, round.DivUp(size, 8)) // aligned for every element type
	return &backend.Buffer{Host: raw.Bytes(words)[:size:size], Size: size}
}

// mapBuffer returns a buffer of anonymous pages, which go back to the system when the buffer is collected. Where the
// heap would kill the process for want of memory, it fails with an error.
func mapBuffer(size int) *backend.Buffer {
	pages, err := mmap.MapRegion(nil, size, mmap.COPY, mmap.ANON, 0)
	if err != nil {
		panic(fault.New("Alloc", "out of memory for %d bytes: %w", size, err))
	}
	mapped.add(size)
	buf := &backend.Buffer{Host: pages, Size: size}
	buf.Private = runtime.AddCleanup(buf, unmap, pages)
	return buf
}

// discard gives up a buffer that nothing uses, without waiting for the collector.
func discard(buf *backend.Buffer) {
	if cleanup, ok := buf.Private.(runtime.Cleanup); ok {
		cleanup.Stop()
		unmap(buf.Host)
	}
}

func unmap(pages mmap.MMap) {
	mapped.add(-len(pages))
	_ = pages.Unmap() // It fails only for memory that is not mapped.
}
