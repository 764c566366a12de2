package cpu

import (
	"math/bits"
	"slices"
	"sync"

	"github.com/wick/wick/internal/backend"
)

// sweepEvery is how many frees a buffer may sit idle for, up to twice over: some tens of a model's steps.
const sweepEvery = 8192

// bufferPool recycles buffers by size class. The last one freed is the first reused, while it is still in cache.
type bufferPool struct {
	mu    sync.Mutex
	idle  map[int][]idleBuffer
	frees int
}

type idleBuffer struct {
	*backend.Buffer
	since int
}

// sizeClass rounds a size up to a power of two. Pages of a large buffer that are never touched cost nothing.
func sizeClass(size int) int {
	if size > 1<<28 {
		return roundUp(size, 1<<26)
	}
	return 1 << bits.Len(uint(max(size, 64)-1))
}

func (p *bufferPool) take(size int) *backend.Buffer {
	class := sizeClass(size)
	p.mu.Lock()
	stack := p.idle[class]
	if len(stack) == 0 {
		p.mu.Unlock()
		return lastingBuffer(class)
	}
	defer p.mu.Unlock()
	last := len(stack) - 1
	buf := stack[last].Buffer
	p.idle[class] = slices.Delete(stack, last, last+1)
	return buf
}

func (p *bufferPool) put(buf *backend.Buffer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.idle == nil {
		p.idle = map[int][]idleBuffer{}
	}
	p.frees++
	p.idle[buf.Size] = append(p.idle[buf.Size], idleBuffer{buf, p.frees})
	if p.frees%sweepEvery == 0 {
		p.sweep(p.frees - sweepEvery)
	}
}

func (p *bufferPool) drain() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sweep(p.frees)
}

// sweep discards the buffers that have been idle since the given count of frees.
func (p *bufferPool) sweep(since int) {
	for class, stack := range p.idle {
		stale := 0
		for ; stale < len(stack) && stack[stale].since <= since; stale++ {
			discard(stack[stale].Buffer)
		}
		p.idle[class] = slices.Delete(stack, 0, stale)
	}
}
