package memory

import (
	"os"
	"slices"
	"sync"
	"unsafe"
	"weak"

	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/hostmemory"
	"github.com/wick/wick/internal/round"
)

const (
	hugePage  = 2 << 20
	chunkSize = 128 << 20
)

// An Arena lays weights end to end in huge pages. Decode reads every weight once a token, and with small pages spends
// a tenth of that time on translating addresses. A chunk is unmapped once its buffers are all discarded or collected.
type Arena struct {
	Measure func() hostmemory.Memory // nil for the host's own

	mu      sync.Mutex
	current weak.Pointer[chunk]
	room    room
}

// A chunk is one mapping, which the weights of several models may share. No part of it is handed out twice.
type chunk struct {
	mapping *backend.Buffer
	memory  []byte
	used    int
	pieces  []*piece // those that have not been discarded, in order
}

// A piece is the place of a buffer in a chunk.
type piece struct {
	chunk      *chunk
	start, end int
}

// Alloc returns a zeroed buffer.
func (a *Arena) Alloc(size int) *backend.Buffer {
	if size < leastMapped {
		return heapBuffer(size)
	}
	defer mapped.collectIfDue()
	a.mu.Lock()
	defer a.mu.Unlock()
	c := a.current.Value()
	if c == nil || c.used+size > len(c.memory) {
		c = new(chunk)
		c.mapping, c.memory = mapHugePages(max(round.Up(size, hugePage), chunkSize))
		a.current = weak.Make(c)
	}
	p := &piece{c, c.used, c.used + size}
	c.pieces, c.used = append(c.pieces, p), round.Up(p.end, 64)
	return &backend.Buffer{Host: c.memory[p.start:p.end:p.end], Size: size, Private: p}
}

// Discard gives up a buffer from Alloc that nothing uses, without waiting for the collector.
func (a *Arena) Discard(buf *backend.Buffer) {
	p, inChunk := buf.Private.(*piece)
	buf.Host, buf.Private = nil, nil
	if !inChunk {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	c := p.chunk
	i := slices.Index(c.pieces, p)
	if c.pieces = slices.Delete(c.pieces, i, i+1); len(c.pieces) == 0 {
		discard(c.mapping)
		c.memory = nil // so that nothing more fits
		return
	}
	// The whole gap goes, since pages at the buffer's ends may have been kept for neighbours that have since gone.
	start, end, page := 0, len(c.memory), os.Getpagesize()
	if i > 0 {
		start = round.Up(c.pieces[i-1].end, page)
	}
	if i < len(c.pieces) {
		end = c.pieces[i].start / page * page
	}
	if start < end {
		releasePages(c.memory[start:end])
	}
}

// mapHugePages returns size bytes that start on a huge page, and the buffer whose life they depend on.
func mapHugePages(size int) (owner *backend.Buffer, memory []byte) {
	owner = mapBuffer(size + hugePage)
	memory = owner.Host[-uintptr(unsafe.Pointer(&owner.Host[0]))%hugePage:][:size]
	preferHugePages(memory)
	return owner, memory
}
