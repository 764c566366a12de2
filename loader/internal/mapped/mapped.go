// Package mapped maps files into memory and lends their bytes to tensors.
package mapped

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime/debug"
	"sync"

	"github.com/edsrzf/mmap-go"

	"github.com/wick/wick/internal/gate"
)

// File is a read-only mapping. It is a tensor.Lender, and safe for concurrent use.
type File struct {
	path  string
	file  *os.File // stays open for Check, since the path may come to name another
	data  mmap.MMap
	users gate.Gate
	close func() error
}

// Open maps the file at path.
func Open(path string) (_ *File, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			file.Close()
		}
	}()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		return nil, fmt.Errorf("%s is a folder, not a file", path)
	}
	f := &File{path: path, file: file}
	f.close = sync.OnceValue(f.unmap)
	if info.Size() > 0 { // an empty file cannot be mapped
		if f.data, err = mmap.Map(file, mmap.RDONLY, 0); err != nil {
			return nil, &fs.PathError{Op: "map", Path: path, Err: err}
		}
	}
	return f, nil
}

// Acquire keeps the mapping in place until Release. It fails once Close has begun.
func (f *File) Acquire() error {
	if !f.users.Enter() {
		return fmt.Errorf("the weights in %s are gone: %w", f.path, fs.ErrClosed)
	}
	return nil
}

// Release ends what a successful Acquire began.
func (f *File) Release() { f.users.Leave() }

// Close waits until nobody reads the mapping, and removes it.
func (f *File) Close() error { return f.close() }

func (f *File) unmap() error {
	f.users.Close()
	if f.data == nil {
		return f.file.Close()
	}
	return errors.Join(f.data.Unmap(), f.file.Close())
}

// Check returns an error if the file's size is no longer that of the mapping.
func (f *File) Check() error {
	if err := f.Acquire(); err != nil {
		return err
	}
	defer f.Release()
	info, err := f.file.Stat()
	if err == nil && info.Size() != int64(len(f.data)) {
		return fmt.Errorf("%s was cut short or changed while in use: it has %d bytes, and had %d; load it again",
			f.path, info.Size(), len(f.data))
	}
	return err
}

// Read calls read with the file's bytes. If the file is cut short meanwhile, that is an error and not a crash.
func (f *File) Read(read func(data []byte) error) (err error) {
	if err := f.Acquire(); err != nil {
		return err
	}
	defer f.Release()
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case interface{ Addr() uintptr }:
			err = errors.New(f.path + " was cut short or changed while in use; load it again")
		default:
			panic(cause)
		}
	}()
	return read(f.data)
}

// Evict takes the pages under and around part, a slice of the file's bytes, out of the process's resident memory. They come
// back from the page cache if they are read again.
func (f *File) Evict(part []byte) {
	if len(part) == 0 || f.Acquire() != nil {
		return
	}
	defer f.Release()
	// Touching one page can map up to a huge page around it, which would bring back the edges of evicted neighbours.
	const reach = 2 << 20
	start := cap(f.data) - cap(part)
	evict(f.data[max(start/reach-1, 0)*reach : min(start+len(part)+reach, len(f.data))])
}
