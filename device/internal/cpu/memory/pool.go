package memory

import (
	"slices"
	"sync"

	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/round"
)

const (
	// sweepEvery is how many frees a buffer may sit idle for, up to twice over: some tens of a model's steps.
	sweepEvery = 8192

	// A class that has needed manyBuffers is that of a cache's pages, which attention reads a fifth faster from huge
	// pages. Up to mostSlabbed bytes, its further buffers are cut from those.
	manyBuffers = 64
	mostSlabbed = hugePage / 4
)

// A Pool recycles buffers by size class. The last one freed is the first reused, while it is still in cache.
type Pool struct {
	mu    sync.Mutex
	idle  map[int][]idleBuffer
	made  map[int]int // how many buffers each class has needed
	frees int
}

type idleBuffer struct {
	*backend.Buffer
	since int
}

// sizeClass rounds a size up to a power of two, because the pages of a buffer that are never touched cost nothing.
// In a huge page they do, so those sizes take finer steps.
func sizeClass(size int) int {
	power := round.PowerOfTwo(max(size, 64))
	switch {
	case size > 1<<28:
		return round.Up(size, 1<<26)
	case size > leastMapped && size <= mostSlabbed:
		return round.Up(size, power/8)
	}
	return power
}

// Take returns a buffer of at least the given size, with undefined contents.
func (p *Pool) Take(size int) *backend.Buffer {
	buf, fresh := p.take(sizeClass(size))
	if fresh {
		mapped.collectIfDue()
	}
	return buf
}

func (p *Pool) take(class int) (buf *backend.Buffer, fresh bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.idle == nil {
		p.idle, p.made = map[int][]idleBuffer{}, map[int]int{}
	}
	if fresh = len(p.idle[class]) == 0; fresh {
		if class < leastMapped {
			return heapBuffer(class), true
		}
		if p.made[class]++; p.made[class] <= manyBuffers || class > mostSlabbed {
			return mapBuffer(class), true
		}
		slab, memory := mapHugePages(hugePage)
		for ; len(memory) >= class; memory = memory[class:] {
			p.idle[class] = append(p.idle[class], idleBuffer{&backend.Buffer{Host: memory[:class:class], Size: class, Private: slab}, p.frees})
		}
	}
	stack := p.idle[class]
	last := len(stack) - 1
	buf = stack[last].Buffer
	p.idle[class] = slices.Delete(stack, last, last+1)
	return buf, fresh
}

// Put takes back a buffer from Take.
func (p *Pool) Put(buf *backend.Buffer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.frees++
	p.idle[buf.Size] = append(p.idle[buf.Size], idleBuffer{buf, p.frees})
	if p.frees%sweepEvery == 0 {
		p.sweep(p.frees - sweepEvery)
	}
}

// Drain releases the idle buffers.
func (p *Pool) Drain() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sweep(p.frees)
}

// sweep discards the buffers that have been idle since the given count of frees. Those of a slab go together or not
// at all, because one that is in use keeps the whole slab.
func (p *Pool) sweep(since int) {
	for class, stack := range p.idle {
		stale := map[*backend.Buffer]int{} // by slab
		for _, buf := range stack {
			if slab, ok := buf.Private.(*backend.Buffer); ok && buf.since <= since {
				stale[slab]++
			}
		}
		p.idle[class] = slices.DeleteFunc(stack, func(buf idleBuffer) bool {
			if slab, ok := buf.Private.(*backend.Buffer); ok {
				return stale[slab] == hugePage/class
			}
			if buf.since <= since {
				discard(buf.Buffer)
			}
			return buf.since <= since
		})
		for slab, count := range stale {
			if count == hugePage/class {
				discard(slab)
			}
		}
	}
}
