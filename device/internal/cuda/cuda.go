// Package cuda is the back end for NVIDIA GPUs. It needs only the driver, and runs the kernels of package kernels.
//
// An operation does not call the driver: it records launches, which run when the host next reads a result. A
// recording that repeats, as a decoding step does, is replayed as one CUDA graph.
package cuda

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/wick/wick/device/internal/cuda/driver"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/fault"
)

// The PTX needs these: it is made by NVRTC 12.0 for compute capability 8.0.
const oldestDriver, oldestMajor = 12000, 8

// The driver's errors that callers tell apart.
var (
	ErrUnavailable = driver.ErrUnavailable
	ErrOutOfMemory = driver.ErrOutOfMemory
)

// ErrLost means that a fault has spoilt the process's context on the GPU.
var ErrLost = errors.New("the GPU is lost until the program starts again")

// Backend is one GPU.
type Backend struct {
	info driver.Info
	lost atomic.Pointer[error]

	mu        sync.Mutex // held from begin to end of each operation, and guards the rest
	operation string
	context   driver.Context // nil once closed; use it through bound
	isBound   bool           // the operation has locked its thread and made the context current

	pool
	stream
	bounds

	// Operations gather their tables in these, to reuse the memory.
	batch batch
	lists []byte
}

var _ backend.Backend = (*Backend)(nil)

// Devices describes the machine's GPUs, usable or not.
func Devices() ([]driver.Info, error) {
	_, infos, err := load()
	return infos, err
}

func load() (driver.Driver, []driver.Info, error) {
	d, err := driver.Load()
	if err != nil {
		return nil, nil, err
	}
	if v := d.Version(); v < oldestDriver {
		return nil, nil, fmt.Errorf("the NVIDIA driver supports CUDA %d.%d, not 12: install version 525 or later", v/1000, v%1000/10)
	}
	infos, err := d.Devices()
	if err == nil && len(infos) == 0 {
		err = ErrUnavailable
	}
	return d, infos, err
}

// Supports returns nil if the kernels can run on a GPU, and otherwise the reason why not.
func Supports(info driver.Info) error {
	if info.Major < oldestMajor {
		return fmt.Errorf("%s has compute capability %d.%d, and Wick needs 8.0 (Ampere) or later", info.Name, info.Major, info.Minor)
	}
	return nil
}

// Open opens a GPU by its number.
func Open(ordinal int) (*Backend, error) {
	d, infos, err := load()
	if err != nil {
		return nil, err
	}
	if ordinal < 0 || ordinal >= len(infos) {
		return nil, fmt.Errorf("there is no GPU %d: the last is cuda:%d", ordinal, len(infos)-1)
	}
	if err := Supports(infos[ordinal]); err != nil {
		return nil, err
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	context, err := d.Open(ordinal)
	if err != nil {
		return nil, err
	}
	b := &Backend{info: infos[ordinal], context: context}
	b.pool.init(os.Getenv(poolVariable) == "off")
	if err := b.stream.init(context); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

// Describe says what a GPU is, for people to read.
func Describe(info driver.Info) string {
	return fmt.Sprintf("%s, %.1f GiB", info.Name, float64(info.Memory)/(1<<30))
}

// String describes the GPU.
func (b *Backend) String() string { return Describe(b.info) }

// IsHost implements backend.Backend.
func (*Backend) IsHost() bool { return false }

// Synchronize implements backend.Backend.
func (b *Backend) Synchronize() {
	defer b.begin("Synchronize").end()
	b.finish()
}

// Close implements backend.Backend. Operations that nobody has waited for may never run.
func (b *Backend) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	c := b.context
	if c == nil {
		return nil
	}
	b.context = nil
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err := cmp.Or(c.Bind(), c.Synchronize(), b.stream.close(c), b.pool.close(c), c.Close())
	if b.Err() != nil {
		return nil // They only repeat it.
	}
	return err
}

// begin starts an operation. Every exported method that touches the GPU opens with
//
//	defer b.begin("Name").end()
func (b *Backend) begin(operation string) *Backend {
	b.mu.Lock()
	if b.context == nil {
		b.mu.Unlock()
		panic(fault.New(operation, "the GPU has been closed"))
	}
	if err := b.Err(); err != nil {
		b.mu.Unlock()
		panic(fault.New(operation, "%w", err))
	}
	b.operation = operation
	return b
}

func (b *Backend) end() {
	b.releaseScratch()
	if b.isBound {
		b.isBound = false
		runtime.UnlockOSThread()
	}
	b.mu.Unlock()
}

// bound returns the context, current on this thread until the operation ends.
func (b *Backend) bound() driver.Context {
	if !b.isBound {
		runtime.LockOSThread()
		b.isBound = true
		b.check(b.context.Bind())
	}
	return b.context
}

// check fails on an error of the driver. After a kernel's fault every call gives that error, so one more tells whether
// the GPU is lost.
func (b *Backend) check(err error) {
	if err == nil {
		return
	}
	if b.isBound && b.context.Synchronize() != nil {
		lost := fmt.Errorf("%w: %w", ErrLost, err)
		b.lost.Store(&lost)
		b.fail("%w", lost)
	}
	b.fail("the GPU failed: %w", err)
}

// Err returns nil unless the GPU is lost. It does not wait for a running operation.
func (b *Backend) Err() error {
	if lost := b.lost.Load(); lost != nil {
		return *lost
	}
	return nil
}

func (b *Backend) fail(format string, args ...any) { panic(fault.New(b.operation, format, args...)) }
