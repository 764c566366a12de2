package gguf

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
)

// maxHeader is many times the header of any model. It keeps a damaged count from fetching a whole remote file.
const maxHeader = 256 << 20

// reader reads little-endian values. After its first error it returns zeros.
type reader struct {
	data   []byte            // the start of the file, or all of it
	file   *io.SectionReader // where the rest comes from
	size   int               // of the whole file
	offset int
	err    error
}

func (r *reader) fail(err error) { r.err = cmp.Or(r.err, err) }

func (r *reader) damaged(format string, args ...any) {
	r.fail(fmt.Errorf("the file is damaged: %s; delete it and download it again", fmt.Sprintf(format, args...)))
}

// holds reports whether n more items of a size fit in the file.
func (r *reader) holds(n uint64, size int) bool {
	if r.err == nil && n > uint64((r.size-r.offset)/size) {
		r.fail(fmt.Errorf("the file is cut short at %d bytes, or damaged; delete it and download it again", r.size))
	}
	return r.err == nil
}

// has is holds, and also brings those items into data.
func (r *reader) has(n uint64, size int) bool {
	if !r.holds(n, size) {
		return false
	}
	const firstPiece = 256 << 10
	switch end := r.offset + int(n)*size; {
	case end > maxHeader:
		r.damaged("its header is larger than %d MiB", maxHeader>>20)
	case end > len(r.data):
		end = min(max(end, 2*len(r.data), firstPiece), r.size, maxHeader)
		r.data = r.fetch(r.data, len(r.data), end-len(r.data))
	}
	return r.err == nil
}

// fetch appends to b the n bytes at an offset of the file.
func (r *reader) fetch(b []byte, offset, n int) []byte {
	if n > maxHeader {
		r.damaged("a table of its header is larger than %d MiB", maxHeader>>20)
		return b
	}
	b = slices.Grow(b, n)[:len(b)+n]
	if got, err := r.file.ReadAt(b[len(b)-n:], int64(offset)); got < n {
		r.fail(cmp.Or(err, io.ErrUnexpectedEOF))
	}
	return b
}

func (r *reader) skip(n uint64) {
	if r.holds(n, 1) {
		r.offset += int(n)
	}
}

func (r *reader) take(n uint64) []byte {
	if !r.has(n, 1) {
		return nil
	}
	r.offset += int(n)
	return r.data[r.offset-int(n) : r.offset]
}

func (r *reader) uint32() uint32 {
	if b := r.take(4); b != nil {
		return binary.LittleEndian.Uint32(b)
	}
	return 0
}

func (r *reader) uint64() uint64 {
	if b := r.take(8); b != nil {
		return binary.LittleEndian.Uint64(b)
	}
	return 0
}

func (r *reader) string() string { return string(r.take(r.uint64())) }

// count reads a number of items, each of which takes at least size of the bytes that remain.
func (r *reader) count(size int) int {
	if n := r.uint64(); r.has(n, size) {
		return int(n)
	}
	return 0
}
