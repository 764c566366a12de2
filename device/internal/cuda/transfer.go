package cuda

import (
	"slices"

	"github.com/wick/wick/device/internal/cuda/driver"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/internal/round"
)

// maxStaged is the size above which an upload is worth a copy, and a wait, of its own.
const maxStaged = tableBytes / 4

// Import implements backend.Memory. Weights keep the layout of their file, and take no more memory than there.
func (b *Backend) Import(_ dtype.DType, _ []int, data []byte, _ bool) (*backend.Buffer, bool) {
	defer b.begin("Import").end()
	buf := b.grow(len(data), nil)
	b.upload(driver.Ptr(buf.Addr), data)
	return buf, false
}

// Discard implements backend.Memory.
func (b *Backend) Discard(buf *backend.Buffer) {
	b.mu.Lock()
	defer b.end()
	if b.context != nil && b.Err() == nil { // Otherwise it goes with Close.
		b.operation = "Unload"
		b.release(driver.Ptr(buf.Addr))
		b.planCollection()
	}
}

// Upload implements backend.Memory.
func (b *Backend) Upload(dst *backend.Buffer, src []byte) {
	defer b.begin("Upload").end()
	b.upload(driver.Ptr(dst.Addr), src)
}

func (b *Backend) upload(dst driver.Ptr, src []byte) {
	if len(src) <= maxStaged {
		b.copyBytes(dst, b.stage(src), len(src))
		return
	}
	b.submit()
	for piece := range slices.Chunk(src, len(b.transfer)) {
		b.check(b.bound().Upload(dst, b.transfer[:copy(b.transfer, piece)]))
		b.running = true
		b.wait()
		dst += driver.Ptr(len(piece))
	}
}

// stage returns the device address at which launches will find a copy of data. The address lasts until the next
// wait, so an operation stages once, after it has allocated.
func (b *Backend) stage(data []byte) driver.Ptr {
	if len(data) > maxStaged {
		addr := b.scratch(len(data))
		b.upload(addr, data)
		return addr
	}
	size := round.Up(len(data), 16)
	b.makeRoom(size)
	copy(b.tables[b.staged:], data)
	b.staged += size
	return b.deviceTables + driver.Ptr(b.staged-size)
}

func (b *Backend) makeRoom(size int) {
	if b.staged+size+b.stagedAtEnd > tableBytes {
		b.wait()
	}
}

// stageLists stages a table, and lists whose size varies from step to step. It returns the addresses of the table and
// of a base, after calling locate with the offset of the lists from that base, for the table to hold. Neither address
// depends on the lists, so the recording repeats.
func (b *Backend) stageLists(table, lists []byte, locate func(offset int)) (addr, base driver.Ptr) {
	tableSize, listsSize := round.Up(len(table), 16), round.Up(len(lists), 16)
	if tableSize+listsSize > maxStaged {
		locate(tableSize)
		addr = b.stage(slices.Concat(table, make([]byte, tableSize-len(table)), lists))
		return addr, addr
	}
	b.makeRoom(tableSize + listsSize)
	b.stagedAtEnd += listsSize
	copy(b.tables[tableBytes-b.stagedAtEnd:], lists)
	locate(tableBytes - b.stagedAtEnd)
	return b.stage(table), b.deviceTables
}

type bytesArgs struct {
	dst, src driver.Ptr
	size     int
}

// copyBytes copies between addresses that are aligned to 16 bytes.
func (b *Backend) copyBytes(dst, src driver.Ptr, size int) {
	if size > 0 {
		launchEach(b, kernel{"copy", "copy_bytes"}, round.DivUp(size, 16), bytesArgs{dst, src, size})
	}
}

// Download implements backend.Memory.
func (b *Backend) Download(dst []byte, src *backend.Buffer, offset int) {
	defer b.begin("Download").end()
	b.download(dst, driver.Ptr(src.Addr)+driver.Ptr(offset))
}

func (b *Backend) download(dst []byte, from driver.Ptr) {
	b.submit()
	b.graphs.stats.Downloaded += len(dst)
	landing := b.transfer[round.Up(badIndexSize, 256):] // finish uses the start
	for piece := range slices.Chunk(dst, len(landing)) {
		b.check(b.bound().Download(landing[:len(piece)], from))
		b.running = true
		b.finish()
		from += driver.Ptr(copy(piece, landing))
	}
}

// address returns where a view's first element is, or zero if the view is absent.
func address(v backend.View) driver.Ptr {
	if v.Buf == nil {
		return 0
	}
	return driver.Ptr(v.Buf.Addr) + driver.Ptr(v.DType.Bytes(v.Offset))
}
