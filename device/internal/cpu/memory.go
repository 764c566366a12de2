package cpu

import (
	"strings"
	"unsafe"

	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/internal/raw"
	"github.com/wick/wick/internal/round"
)

// Alloc implements backend.Memory.
func (*Backend) Alloc(size int) *backend.Buffer {
	// The Go heap is quickest, but kills the process when it runs out. A mapping fails with an error.
	if size >= 1<<28 {
		return mapBuffer(size)
	}
	if size > 32<<10 {
		return unclearedBuffer(size)
	}
	return heapBuffer(size)
}

// AllocPooled implements backend.Memory.
func (b *Backend) AllocPooled(size int) *backend.Buffer { return b.buffers.take(size) }

// Free implements backend.Memory.
func (b *Backend) Free(buf *backend.Buffer) { b.buffers.put(buf) }

// Import implements backend.Memory.
func (b *Backend) Import(d dtype.DType, shape []int, data []byte, lend bool) (*backend.Buffer, bool) {
	if d.IsQuantized() {
		return b.interleave(d, shape[0], shape[1], data), false
	}
	if lend && uintptr(unsafe.Pointer(unsafe.SliceData(data)))%uintptr(d.Bytes(1)) == 0 {
		return &backend.Buffer{Host: data, Size: len(data)}, true
	}
	buf := b.weights.alloc(len(data))
	copy(buf.Host, data)
	return buf, false
}

// Upload implements backend.Memory.
func (*Backend) Upload(dst *backend.Buffer, src []byte) { copy(dst.Host, src) }

// Download implements backend.Memory.
func (*Backend) Download(dst []byte, src *backend.Buffer, offset int) { copy(dst, src.Host[offset:]) }

func heapBuffer(size int) *backend.Buffer {
	words := make([]uint64, round.DivUp(size, 8)) // aligned for every element type
	return &backend.Buffer{Host: raw.Bytes(words)[:size:size], Size: size}
}

// unclearedBuffer takes page-aligned memory from a strings.Builder, which alone can get it from the heap without
// having it cleared. Clearing a large result on one thread takes longer than most operations do.
func unclearedBuffer(size int) *backend.Buffer {
	var b strings.Builder
	b.Grow(size)
	b.WriteByte(0) // An empty string need not point at the memory.
	return &backend.Buffer{Host: unsafe.Slice(unsafe.StringData(b.String()), size), Size: size}
}

const leastMapped = 32 << 10

// lastingBuffer keeps all but small blocks off the Go heap. The collector lets garbage grow to the size of the
// live heap, so weights and caches there would double the resident memory.
func lastingBuffer(size int) *backend.Buffer {
	if size < leastMapped {
		return heapBuffer(size)
	}
	return mapBuffer(size)
}
