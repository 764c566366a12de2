package mapped

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

var contents = bytes.Repeat([]byte("wick"), 1<<16)

func open(t *testing.T) *File {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, contents, 0o666); err != nil {
		t.Fatal(err)
	}
	f, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { f.Close() })
	return f
}

func TestCloseWaitsForReaders(t *testing.T) {
	f, closed := open(t), make(chan error, 1)
	err := f.Read(func(data []byte) error {
		go func() { closed <- f.Close() }()
		for f.Acquire() == nil { // until Close has begun
			f.Release()
			runtime.Gosched()
		}
		if len(closed) > 0 || !bytes.Equal(data, contents) {
			t.Error("Close did not wait")
		}
		return nil
	})
	if err := errors.Join(err, <-closed, f.Close()); err != nil {
		t.Fatal(err)
	}
	if err := f.Acquire(); !errors.Is(err, fs.ErrClosed) {
		t.Errorf("after Close, got error %v", err)
	}
}

func TestEvictedPagesComeBack(t *testing.T) {
	f := open(t)
	f.Evict(f.data[5000:99999])
	if !bytes.Equal(f.data, contents) {
		t.Error("the bytes changed")
	}
}

func TestAFileCutShortIsAnError(t *testing.T) {
	f := open(t)
	if err := os.Truncate(f.path, 0); err != nil {
		t.Skip("this system protects mapped files:", err)
	}
	err := f.Read(func(data []byte) error { return errors.New(string(data[len(data)-4:])) })
	if !strings.Contains(err.Error(), "cut short") {
		t.Errorf("got error %v", err)
	}
}
