package hub

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
)

// Peek opens a file on the hub, so that parts of it can be read while ctx lasts without downloading the rest. It
// returns nil if the file is better read from [Repo.Path]: it is cached, or the hub does not say its size.
func (r *Repo) Peek(ctx context.Context, name string) (*io.SectionReader, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.holds(name) {
		return nil, nil
	}
	file, err := r.find(ctx, name)
	if err != nil || file.size < 0 {
		return nil, err
	}
	read := func(p []byte, offset int64) (int, error) {
		if err := r.readRange(ctx, name, p, offset); err != nil {
			return 0, fmt.Errorf("reading %s of %s: %w", name, r.id, err)
		}
		return len(p), nil
	}
	return io.NewSectionReader(readerAtFunc(read), 0, file.size), nil
}

type readerAtFunc func(p []byte, offset int64) (int, error)

func (f readerAtFunc) ReadAt(p []byte, offset int64) (int, error) { return f(p, offset) }

// readRange fills p from an offset of a file.
func (r *Repo) readRange(ctx context.Context, name string, p []byte, offset int64) error {
	if len(p) == 0 {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	read := func(response *http.Response) (err error) {
		switch {
		case response.StatusCode == http.StatusOK: // the server ignores ranges
			_, err = io.CopyN(io.Discard, response.Body, offset)
		case response.StatusCode != http.StatusPartialContent:
			return r.refusal(response)
		case !startsAt(response, offset):
			return errDamaged
		}
		if err == nil {
			_, err = io.ReadFull(response.Body, p)
		}
		if err != nil && !errors.Is(err, ErrOffline) {
			return r.unreachable(ctx, err)
		}
		return err
	}
	byteRange := fmt.Sprint(offset, "-", offset+int64(len(p))-1)
	return r.retry(ctx, required, func() (bool, error) { return false, r.get(ctx, r.fileURL(name), byteRange, read) })
}
