package cpu

import (
	"runtime"
	"unsafe"

	"github.com/wick/wick/device/internal/cpu/memory"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/dtype"
)

// Alloc implements backend.Memory.
func (*Backend) Alloc(size int) *backend.Buffer { return memory.Collected(size) }

// AllocPooled implements backend.Memory.
func (b *Backend) AllocPooled(size int) *backend.Buffer { return b.buffers.Take(size) }

// Free implements backend.Memory.
func (b *Backend) Free(buf *backend.Buffer) { b.buffers.Put(buf) }

// Import implements backend.Memory.
func (b *Backend) Import(d dtype.DType, shape []int, data []byte, lend bool) (*backend.Buffer, bool) {
	if d.IsQuantized() {
		return b.interleave(d, shape[0], shape[1], data), false
	}
	// Older safetensors files do not pad their header, so their elements may lie at any address.
	const loadsUnaligned = runtime.GOARCH == "amd64" || runtime.GOARCH == "arm64"
	if lend && (loadsUnaligned || uintptr(unsafe.Pointer(unsafe.SliceData(data)))%uintptr(d.Bytes(1)) == 0) {
		return &backend.Buffer{Host: data, Size: len(data)}, true
	}
	buf := b.weights.Alloc(len(data))
	copy(buf.Host, data)
	return buf, false
}

// Discard implements backend.Memory.
func (b *Backend) Discard(buf *backend.Buffer) {
	if p, ok := buf.Private.(*packing); ok {
		buf.Private = p.owner
		if p.deferred != nil {
			p.deferred.discard()
		}
	}
	b.weights.Discard(buf)
}

// Upload implements backend.Memory.
func (*Backend) Upload(dst *backend.Buffer, src []byte) { copy(dst.Host, src) }

// Download implements backend.Memory.
func (*Backend) Download(dst []byte, src *backend.Buffer, offset int) { copy(dst, src.Host[offset:]) }
