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
	blocks    map[driver.Ptr]*block // every buffer
	classes   [uses]map[int]*class  // by size
	made      int                   // the number of buffers so far
	scratches []*backend.Buffer     // the current operation's

	bytes, idleBytes          int
	collectBytes, collectSize int // the values of bytes and len(blocks) that start a collection
}

// A use is what a buffer is for. Each has buffers of its own, so that what outlasts a step does not change the addresses
// that the next one gets.
type use int

const (
	forScopes use = iota
	forCollector
	forPages
	uses
)

// A class is the reusable buffers of one use and size.
type class struct {
	use   use
	count int
	idle  []*backend.Buffer // for scopes, with the oldest last
}

// A slab is an allocation, of one or more buffers of one size.
type slab struct {
	addr        driver.Ptr
	size, count int
	class       *class // or nil, if its one buffer is not reused
}

// block is a buffer's place, and its Private. The pointer is weak, which is how the pool learns that the buffer was dropped.
type block struct {
	buffer weak.Pointer[backend.Buffer]
	serial int
	*slab
}

func blockOf(buf *backend.Buffer) *block { return buf.Private.(*block) }

func isPage(buf *backend.Buffer) bool {
	blk, pooled := buf.Private.(*block)
	return pooled && blk.class != nil && blk.class.use == forPages
}

func (p *pool) init(exact bool) {
	*p = pool{exact: exact, blocks: map[driver.Ptr]*block{}, classes: [uses]map[int]*class{{}, {}, {}}}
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
func (b *Backend) Alloc(size int) *backend.Buffer { return b.alloc(forCollector, size) }

// AllocPooled implements backend.Memory.
func (b *Backend) AllocPooled(size int) *backend.Buffer { return b.alloc(forScopes, size) }

func (b *Backend) alloc(u use, size int) *backend.Buffer {
	defer b.begin("Alloc").end()
	return b.take(u, size)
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
	buf := b.take(forScopes, size)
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

func (b *Backend) take(u use, size int) *backend.Buffer {
	if b.exact || size > int(b.info.Memory) {
		return b.grow(size, nil)
	}
	size = sizeClass(size)
	c := b.classes[u][size]
	if c == nil {
		c = &class{use: u}
		b.classes[u][size] = c
	}
	if len(c.idle) == 0 {
		b.collectIfDue()
	}
	if len(c.idle) == 0 {
		return b.grow(size, c)
	}
	last := len(c.idle) - 1
	buf := c.idle[last]
	c.idle[last] = nil
	c.idle, b.idleBytes = c.idle[:last], b.idleBytes-size
	return buf
}

// put keeps the scopes' lists sorted by age. The addresses that a step gets then depend neither on the order in which
// the last step freed them nor on what a larger step has added since, and so its recording repeats.
func (p *pool) put(buf *backend.Buffer) {
	blk := blockOf(buf)
	c := blk.class
	if c == nil {
		return // the next collection finds it
	}
	p.idleBytes += buf.Size
	if n := len(c.idle); c.use != forScopes || n == 0 || blockOf(c.idle[n-1]).serial > blk.serial {
		c.idle = append(c.idle, buf)
		return
	}
	i, _ := slices.BinarySearchFunc(c.idle, blk.serial, func(other *backend.Buffer, serial int) int {
		return serial - blockOf(other).serial
	})
	c.idle = slices.Insert(c.idle, i, buf)
}

// grow asks the driver for memory, for a class or for none. If there is none it gives back all that it can, and asks
// once more.
func (b *Backend) grow(size int, c *class) *backend.Buffer {
	size = round.Up(max(size, 1), 16) // Kernels copy blocks of weights in whole chunks.
	b.collectIfDue()
	count := 1
	if c != nil && size <= maxSlabbed {
		count = min(max(c.count, 1), maxSlab/size, minGrowthBlocks)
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
	b.graphs.stats.Allocations++
	if c != nil {
		c.count += count
	}
	s, first := &slab{addr, size, count, c}, b.made
	b.made += count
	for i := count - 1; i > 0; i-- {
		b.put(b.track(addr+driver.Ptr(i*size), &block{serial: first + i, slab: s}))
	}
	return b.track(addr, &block{serial: first, slab: s})
}

func (p *pool) track(addr driver.Ptr, blk *block) *backend.Buffer {
	buf := &backend.Buffer{Addr: uint64(addr), Size: blk.size, Private: blk}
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
		case blk.class != nil:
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
	for _, bySize := range b.classes {
		for _, c := range bySize {
			b.releaseIdleOf(c)
		}
	}
	b.planCollection()
}

func (b *Backend) releaseIdleOf(c *class) {
	unused := map[*slab]int{}
	for _, buf := range c.idle {
		unused[blockOf(buf).slab]++
	}
	c.idle = slices.DeleteFunc(c.idle, func(buf *backend.Buffer) bool {
		s := blockOf(buf).slab
		return unused[s] == s.count
	})
	for s, count := range unused {
		if count == s.count {
			b.idleBytes, c.count = b.idleBytes-count*s.size, c.count-count
			b.release(s.addr)
		}
	}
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
