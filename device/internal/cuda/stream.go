package cuda

import (
	"cmp"
	"math"
	"unsafe"

	"github.com/wick/wick/device/internal/cuda/driver"
	"github.com/wick/wick/device/internal/cuda/kernels"
	"github.com/wick/wick/internal/round"
)

const (
	// mapThreads is the block size of the kernels that give each thread one item.
	mapThreads = 128
	// maxRecording is the number of launches after which the GPU starts without waiting for a read. The largest
	// models take fewer for a step.
	maxRecording = 4096

	tableBytes    = 4 << 20
	transferBytes = 16 << 20
)

// stream holds the work that the driver has not been given yet, and what it takes to run it.
type stream struct {
	modules   map[string]driver.Module
	functions map[kernel]driver.Function

	recording recording
	graphs    graphCache
	running   bool // the driver has work that nobody has waited for

	// Small uploads are gathered in pinned memory, and reach its twin on the device in one copy ahead of the
	// launches. So a recording holds only kernels, and repeats even though the uploaded values change.
	tables       []byte
	deviceTables driver.Ptr
	sent, staged int // tables[sent:staged] has yet to be copied
	// The same, counted from the end, for tables whose sizes vary and whose addresses are no launch's arguments.
	sentAtEnd, stagedAtEnd int

	transfer []byte // pinned, for downloads and large uploads
}

// kernel names a function of kernels/FAMILY.cu.
type kernel struct{ family, name string }

type grid = [3]int

func (s *stream) init(c driver.Context) (err error) {
	s.modules, s.functions = map[string]driver.Module{}, map[kernel]driver.Function{}
	if s.tables, err = c.AllocPinned(tableBytes); err != nil {
		return err
	}
	if s.transfer, err = c.AllocPinned(transferBytes); err != nil {
		return err
	}
	s.deviceTables, err = c.Alloc(tableBytes)
	return err
}

func (s *stream) close(c driver.Context) error {
	err := s.graphs.close(c)
	for _, m := range s.modules {
		err = cmp.Or(err, c.Unload(m))
	}
	for _, pinned := range [][]byte{s.tables, s.transfer} {
		if pinned != nil {
			err = cmp.Or(err, c.FreePinned(pinned))
		}
	}
	if s.deviceTables != 0 {
		err = cmp.Or(err, c.Free(s.deviceTables))
	}
	*s = stream{}
	return err
}

// function finds a kernel. A family is compiled when first used, so a program pays only for what it runs.
func (b *Backend) function(k kernel) driver.Function {
	f, ok := b.functions[k]
	if ok {
		return f
	}
	m, ok := b.modules[k.family]
	if !ok {
		ptx, err := kernels.PTX(k.family)
		b.check(err)
		m, err = b.bound().Load(ptx)
		b.check(err)
		b.modules[k.family] = m
	}
	f, err := b.bound().Function(m, k.name)
	b.check(err)
	if bytes := reservedShared(k); bytes > 0 {
		b.check(b.bound().ReserveShared(f, bytes))
	}
	b.functions[k] = f
	return f
}

// launch records a kernel. Args is the twin of its parameter: a struct whose fields are all eight bytes.
func launch[Args any](b *Backend, k kernel, g grid, threads int, args Args) {
	if g[0] > math.MaxInt32 || max(g[1], g[2]) > math.MaxUint16 {
		b.fail("the operands are too large for the GPU, which cannot run a grid of %v blocks", g)
	}
	words := unsafe.Slice((*uint64)(unsafe.Pointer(&args)), unsafe.Sizeof(args)/8)
	b.recording.add(b.function(k), g, threads, words)
	if b.recording.launches() >= maxRecording {
		b.submit()
	}
}

// launchEach records a kernel that gives each thread one of count items.
func launchEach[Args any](b *Backend, k kernel, count int, args Args) {
	launch(b, k, grid{round.DivUp(count, mapThreads), 1, 1}, mapThreads, args)
}

// submit hands the recording to the driver.
func (b *Backend) submit() {
	if b.recording.launches() == 0 {
		return
	}
	defer b.recording.reset()
	c := b.bound()
	b.running = true
	if b.staged > b.sent {
		b.check(c.Upload(b.deviceTables+driver.Ptr(b.sent), b.tables[b.sent:b.staged]))
		b.sent = b.staged
	}
	if b.stagedAtEnd > b.sentAtEnd {
		start := tableBytes - b.stagedAtEnd
		b.check(c.Upload(b.deviceTables+driver.Ptr(start), b.tables[start:tableBytes-b.sentAtEnd]))
		b.sentAtEnd = b.stagedAtEnd
	}
	b.check(b.graphs.run(c, &b.recording))
}

// wait returns when everything recorded so far has run.
func (b *Backend) wait() {
	b.submit()
	if b.running {
		b.check(b.bound().Synchronize())
		b.running = false
	}
	b.sent, b.staged, b.sentAtEnd, b.stagedAtEnd = 0, 0, 0, 0
}

// fill is the number of blocks that keeps the GPU busy, given how many should share a multiprocessor.
func (b *Backend) fill(perMultiprocessor int) int { return perMultiprocessor * b.info.Multiprocessors }
