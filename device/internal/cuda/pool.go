package cuda

import (
	"cmp"
	"errors"
	"math/bits"
	"runtime"
	"slices"
	"weak"

	"github.com/wick/wick/device/internal/cuda/driver"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/round"
)

// poolVariable, set to "off", gives every buffer an allocation of its own and of the exact size, so that a memory
// checker sees each overrun and each read of unwritten memory.
const poolVariable = "WICK_CUDA_POOL"

// Go's collector cannot see device memory, so the pool runs it after growing by half, or by at least this much.
const minGrowthBytes, minGrowthBlocks = 64 << 20, 2048

// The driver takes long over each allocation, so small buffers, such as a cache's pages, are cut from slabs. A size's
// slabs double, up to this limit.
const maxSlabbed, maxSlab = 1 << 20, 32 << 20

// pool keeps freed device memory for reuse. There is one stream, so a buffer can be handed out again as soon as it
// is freed: whatever uses it next is queued after whatever used it last.
type pool struct {
	exact     bool
	blocks    map[driver.Ptr]block      // every buffer
	counts    map[int]int               // of the reusable ones, by size
	idle      map[int][]*backend.Buffer // by size, with the lowest address last
	scratches []*backend.Buffer         // the current operation's

	bytes, idleBytes          int
	collectBytes, collectSize int // the values of bytes and len(blocks) that start a collection
}

// A slab is an allocation, of one or more buffers of one size.
type slab struct {
	addr        driver.Ptr
	size, count int
	reusable    bool // the size is one of the classes
}

// block is a buffer's place. The pointer is weak, which is how the pool learns that the buffer was dropped.
type block struct {
	buffer weak.Pointer[backend.Buffer]
	slab
}

func (p *pool) init(exact bool) {
	*p = pool{exact: exact, blocks: map[driver.Ptr]block{}, counts: map[int]int{}, idle: map[int][]*backend.Buffer{}}
	p.planCollection()
}

func (p *pool) planCollection() {
	p.collectBytes = p.bytes + max(minGrowthBytes, p.bytes/2)
	p.collectSize = len(p.blocks) + max(minGrowthBlocks, len(p.blocks)/2)
}

// sizeClass rounds a size up by at most an eighth.
func sizeClass(size int) int {
	step := max(256, 1<<bits.Len(uint(size))>>4)
	return round.Up(max(size, 1), step)
}

// Alloc implements backend.Memory.
func (b *Backend) Alloc(size int) *backend.Buffer { return b.AllocPooled(size) }

// AllocPooled implements backend.Memory.
func (b *Backend) AllocPooled(size int) *backend.Buffer {
	defer b.begin("Alloc").end()
	return b.take(size)
}

// Free implements backend.Memory.
func (b *Backend) Free(buf *backend.Buffer) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.context != nil {
		b.put(buf)
	}
}

// scratch returns memory that lasts until the operation ends.
func (b *Backend) scratch(size int) driver.Ptr {
	buf := b.take(size)
	b.scratches = append(b.scratches, buf)
	return driver.Ptr(buf.Addr)
}

func (p *pool) releaseScratch() {
	for _, buf := range p.scratches {
		p.put(buf)
	}
	clear(p.scratches)
	p.scratches = p.scratches[:0]
}

func (b *Backend) take(size int) *backend.Buffer {
	if b.exact || size > int(b.info.Memory) {
		return b.grow(size, false)
	}
	size = sizeClass(size)
	if len(b.idle[size]) == 0 {
		b.collectIfDue()
	}
	idle := b.idle[size]
	if len(idle) == 0 {
		return b.grow(size, true)
	}
	last := len(idle) - 1
	buf := idle[last]
	idle[last] = nil
	b.idle[size], b.idleBytes = idle[:last], b.idleBytes-size
	return buf
}

// put keeps each list sorted. The addresses that a step gets then depend only on which buffers are idle, not on the
// order in which the last step freed them, and so its recording repeats.
func (p *pool) put(buf *backend.Buffer) {
	if p.exact {
		return // the next collection finds it
	}
	idle := p.idle[buf.Size]
	i, _ := slices.BinarySearchFunc(idle, buf.Addr, func(b *backend.Buffer, addr uint64) int { return cmp.Compare(addr, b.Addr) })
	p.idle[buf.Size], p.idleBytes = slices.Insert(idle, i, buf), p.idleBytes+buf.Size
}

// grow asks the driver for memory. If there is none it gives back all that it can, and asks once more.
func (b *Backend) grow(size int, reusable bool) *backend.Buffer {
	size = round.Up(max(size, 1), 16) // Kernels copy blocks of weights in whole chunks.
	b.collectIfDue()
	count := 1
	if reusable && size <= maxSlabbed {
		count = min(max(b.counts[size], 1), maxSlab/size, minGrowthBlocks)
	}
	addr, err := b.bound().Alloc(count * size)
	if errors.Is(err, driver.ErrOutOfMemory) {
		b.collect()
		b.releaseIdle()
		count = 1
		addr, err = b.bound().Alloc(size)
	}
	if errors.Is(err, driver.ErrOutOfMemory) {
		b.fail("%w: %d MiB more are needed, and Wick holds %d of the GPU's %d MiB; use a smaller or quantised model, or less input at a time",
			err, round.DivUp(size, 1<<20), b.bytes>>20, b.info.Memory>>20)
	}
	b.check(err)
	b.bytes += count * size
	if b.graphs.stats.Allocations++; reusable {
		b.counts[size] += count
	}
	blk := block{slab: slab{addr, size, count, reusable}}
	for i := count - 1; i > 0; i-- {
		b.put(b.track(addr+driver.Ptr(i*size), blk))
	}
	return b.track(addr, blk)
}

func (p *pool) track(addr driver.Ptr, blk block) *backend.Buffer {
	buf := &backend.Buffer{Addr: uint64(addr), Size: blk.size}
	blk.buffer = weak.Make(buf)
	p.blocks[addr] = blk
	return buf
}

func (b *Backend) collectIfDue() {
	if b.bytes < b.collectBytes && len(b.blocks) < b.collectSize {
		return
	}
	if b.idleBytes > max(minGrowthBytes, b.bytes/2) {
		b.releaseIdle() // mostly sizes that are no longer asked for
	}
	b.collect()
}

// collect reclaims the buffers that were dropped without Free.
func (b *Backend) collect() {
	runtime.GC()
	for addr, blk := range b.blocks {
		switch {
		case blk.buffer.Value() != nil:
		case blk.reusable:
			b.put(b.track(addr, blk))
		default:
			b.release(addr)
		}
	}
	b.planCollection()
}

// releaseIdle gives back the slabs of which no buffer is in use.
func (b *Backend) releaseIdle() {
	b.wait() // first, so that a failure leaves the lists whole
	for size, idle := range b.idle {
		unused := map[slab]int{}
		for _, buf := range idle {
			unused[b.blocks[driver.Ptr(buf.Addr)].slab]++
		}
		b.idle[size] = slices.DeleteFunc(idle, func(buf *backend.Buffer) bool {
			s := b.blocks[driver.Ptr(buf.Addr)].slab
			return unused[s] == s.count
		})
		for s, count := range unused {
			if count == s.count {
				b.idleBytes, b.counts[size] = b.idleBytes-count*size, b.counts[size]-count
				b.release(s.addr)
			}
		}
	}
	b.planCollection()
}

// release gives back the slab that starts at an address.
func (b *Backend) release(addr driver.Ptr) {
	b.wait() // recorded launches may still use it
	s := b.blocks[addr].slab
	b.bytes -= s.count * s.size
	for i := range s.count {
		delete(b.blocks, addr+driver.Ptr(i*s.size))
	}
	b.check(b.bound().Free(addr))
}

func (p *pool) close(c driver.Context) (err error) {
	for addr, blk := range p.blocks {
		if addr == blk.addr {
			err = cmp.Or(err, c.Free(addr))
		}
	}
	*p = pool{}
	return err
}
