package memory

import (
	"sync"
	"unsafe"
	"weak"

	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/round"
)

const (
	hugePage  = 2 << 20
	chunkSize = 128 << 20
)

// An Arena lays weights end to end in huge pages. Decode reads every weight once a token, and with small pages spends
// a tenth of that time on translating addresses. A chunk is collected once no buffer in it is left.
type Arena struct {
	mu    sync.Mutex
	chunk weak.Pointer[backend.Buffer]
	used  int
}

// Alloc returns a zeroed buffer.
func (a *Arena) Alloc(size int) *backend.Buffer {
	if size < leastMapped {
		return heapBuffer(size)
	}
	defer mapped.collectIfDue()
	a.mu.Lock()
	defer a.mu.Unlock()
	chunk := a.chunk.Value()
	if chunk == nil || a.used+size > chunk.Size {
		var aligned []byte
		chunk, aligned = mapHugePages(max(size, chunkSize))
		a.chunk, a.used = weak.Make(chunk), chunk.Size-cap(aligned)
	}
	buf := &backend.Buffer{Host: chunk.Host[a.used:][:size:size], Size: size, Private: chunk}
	a.used += round.Up(size, 64)
	return buf
}

// mapHugePages returns size bytes that start on a huge page, and the buffer whose life they depend on.
func mapHugePages(size int) (owner *backend.Buffer, memory []byte) {
	owner = mapBuffer(size + hugePage)
	memory = owner.Host[-uintptr(unsafe.Pointer(&owner.Host[0]))%hugePage:][:size]
	preferHugePages(memory)
	return owner, memory
}
