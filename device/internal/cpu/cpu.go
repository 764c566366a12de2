// Package cpu is the back end for the host's processor.
package cpu

import (
	"fmt"

	"github.com/wick/wick/device/internal/cpu/memory"
	"github.com/wick/wick/device/internal/cpu/pool"
	"github.com/wick/wick/device/internal/cpu/simd"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/raw"
)

// Backend computes on the host.
type Backend struct {
	pool    *pool.Pool
	buffers memory.Pool
	weights memory.Arena
	spent   spentPages
}

var _ backend.Backend = (*Backend)(nil)

// New returns a back end of the given number of threads, or of the default number if that is below 1.
func New(threads int) *Backend {
	checkKernels()
	return &Backend{pool: pool.New(threads)}
}

func (b *Backend) String() string {
	if b.Threads() == 1 {
		return fmt.Sprintf("%v, 1 thread", simd.Active)
	}
	return fmt.Sprintf("%v, %d threads", simd.Active, b.Threads())
}

// Threads returns the number of threads that the back end computes with.
func (b *Backend) Threads() int { return b.pool.Threads() }

// IsHost implements backend.Backend.
func (*Backend) IsHost() bool { return true }

// Synchronize implements backend.Backend. Every operation has finished by the time it returns.
func (*Backend) Synchronize() {}

// Close releases the idle buffers. The back end stays usable.
func (b *Backend) Close() error {
	b.buffers.Drain()
	return nil
}

// bytesOf returns the memory of a contiguous view that is not quantised, or nil for an absent one.
func bytesOf(v backend.View) []byte {
	if v.Buf == nil {
		return nil
	}
	return v.Buf.Host[v.DType.Bytes(v.Offset):][:v.DType.Bytes(v.Len())]
}

// floats returns the elements of a contiguous F32 view, or nothing for an absent one.
func floats(v backend.View) []float32 { return raw.As[float32](bytesOf(v)) }
