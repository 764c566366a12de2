package cpu

import (
	"sync"
	"unsafe"
	"weak"

	"github.com/wick/wick/internal/backend"
)

const (
	hugePage  = 2 << 20
	chunkSize = 128 << 20
)

// arena lays weights end to end in huge pages. Decode reads every weight once a token, and with small pages spends
// a tenth of that time on translating addresses. A chunk is collected once no buffer in it is left.
type arena struct {
	mu    sync.Mutex
	chunk weak.Pointer[backend.Buffer]
	used  int
}

// alloc returns a zeroed buffer.
func (a *arena) alloc(size int) *backend.Buffer {
	if size < leastMapped {
		return heapBuffer(size)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	chunk := a.chunk.Value()
	if chunk == nil || a.used+size > chunk.Size {
		chunk = mapBuffer(max(size, chunkSize) + hugePage)
		preferHugePages(chunk.Host)
		a.chunk, a.used = weak.Make(chunk), int(-uintptr(unsafe.Pointer(&chunk.Host[0]))%hugePage)
	}
	buf := &backend.Buffer{Host: chunk.Host[a.used:][:size:size], Size: size, Private: chunk}
	a.used += roundUp(size, 64)
	return buf
}
