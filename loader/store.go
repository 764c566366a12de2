package loader

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/wick/wick/loader/internal/hub"
)

var _ remoteStore = (*hub.Repo)(nil)

// A store holds a model's files under slash-separated names: it is a folder or a *hub.Repo.
type store interface {
	// Path returns where a file lies on disk. The error matches fs.ErrNotExist if there is none.
	Path(ctx context.Context, name string) (string, error)
	// Has reports whether a file is known to exist, without downloading it.
	Has(ctx context.Context, name string) bool
}

type folder string

func (f folder) Has(ctx context.Context, name string) bool {
	_, err := f.Path(ctx, name)
	return err == nil
}

func (f folder) Path(_ context.Context, name string) (string, error) {
	path := filepath.Join(string(f), filepath.FromSlash(name))
	if !filepath.IsLocal(filepath.FromSlash(name)) {
		return "", fmt.Errorf("%s: %q is not the name of a file inside the model", f, name)
	}
	_, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", absent("%s has no %s", f, name)
	}
	return path, err
}

// absentError says in its own words that a file does not exist.
type absentError string

func absent(format string, args ...any) error { return absentError(fmt.Sprintf(format, args...)) }

func (e absentError) Error() string      { return string(e) }
func (absentError) Is(target error) bool { return target == fs.ErrNotExist }

// peek opens a file that has yet to be downloaded. It returns nil for one that lies on disk.
func peek(ctx context.Context, from store, name string) (*io.SectionReader, error) {
	if remote, ok := from.(remoteStore); ok {
		return remote.Peek(ctx, name)
	}
	_, err := from.Path(ctx, name)
	return nil, err
}
