package tensor_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/edsrzf/mmap-go"

	"github.com/wick/wick/device"
	"github.com/wick/wick/tensor"
)

type countingLender struct {
	held int
	gone error
}

func (l *countingLender) Acquire() error {
	if l.gone == nil {
		l.held++
	}
	return l.gone
}

func (l *countingLender) Release() { l.held-- }

func TestBorrowedMemoryIsAlwaysReleased(t *testing.T) {
	dev, kept, lost := device.CPU(), new(countingLender), new(countingLender)
	ones := tensor.Ones(dev, tensor.F32, 2, 2)
	a, b := tensor.Borrow(dev, tensor.F32, ones.Bytes(), kept, 2, 2), tensor.Borrow(dev, tensor.F32, ones.Bytes(), lost, 2, 2)
	wantValues(t, tensor.Linear(a, b, nil), 2, 2, 2, 2)
	wantError(t, "does not match", func() { tensor.Linear(ones.Reshape(4), a, nil) })

	lost.gone = errors.New("closed")
	wantError(t, "closed", func() { a.Add(b) })
	wantError(t, "closed", func() { tensor.Linear(a, b, nil) })
	if kept.held != 0 || lost.held != 0 {
		t.Errorf("%d and %d holds are left", kept.held, lost.held)
	}
}

func TestAFileCutShortUnderAMappingIsAnError(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("other systems refuse the truncation or keep the pages")
	}
	const size = 1024
	file, err := os.Create(filepath.Join(t.TempDir(), "weights"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if err := file.Truncate(4 * size * size); err != nil {
		t.Fatal(err)
	}
	mapping, err := mmap.Map(file, mmap.RDONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = mapping.Unmap() }()
	dev := device.CPU(device.Threads(2))
	weight := tensor.Borrow(dev, tensor.F32, mapping, new(countingLender), size, size)
	if err := file.Truncate(4096); err != nil {
		t.Fatal(err)
	}
	for _, rows := range []int{1, 40} {
		wantError(t, "cut short", func() { tensor.Linear(tensor.Ones(dev, tensor.F32, rows, size), weight, nil) })
	}
	wantError(t, "cut short", func() { weight.Bytes() })
}

func TestUnloadWaitsForOperationsAndRefusesLaterOnes(t *testing.T) {
	const size = 512
	dev := device.CPU(device.Threads(2))
	ones := tensor.Ones(dev, tensor.F32, size, size)
	for _, d := range []tensor.DType{tensor.F32, tensor.Q8_0} {
		weight := tensor.Borrow(dev, d, make([]byte, d.Bytes(size*size)), nil, size, size)
		running, failed := make(chan struct{}), make(chan error)
		go func() {
			failed <- tensor.Try(func() {
				for started := sync.OnceFunc(func() { close(running) }); ; started() {
					tensor.Linear(ones, weight, nil)
				}
			})
		}()
		<-running
		weight.Unload()
		if err := <-failed; !errors.Is(err, fs.ErrClosed) {
			t.Errorf("%v: got %v", d, err)
		}
		weight.Unload()
		wantError(t, "unloaded", func() { weight.To(tensor.F16) })
	}

	borrowed := tensor.Borrow(dev, tensor.F32, ones.Bytes(), new(countingLender), size, size)
	ones.Unload()
	borrowed.Unload()
	wantValues(t, ones.Add(borrowed).Max(), 2)
}
