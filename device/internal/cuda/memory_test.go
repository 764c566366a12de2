package cuda_test

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/device/internal/cuda"
	"github.com/wick/wick/internal/testing/cudasim"
	"github.com/wick/wick/tensor"
)

func requireError(t *testing.T, want string, f func()) {
	t.Helper()
	if err := tensor.Try(f); err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got the error %v, want one with %q", err, want)
	}
}

func requireUsable(t *testing.T, dev *device.Device) {
	t.Helper()
	if got := tensor.Item[int](tensor.FromSlice(dev, []int{1, 2, 3}).Sum()); got != 6 {
		t.Fatalf("1 + 2 + 3 = %d", got)
	}
}

func TestSimulatedOutOfMemory(t *testing.T) {
	dev := cudasim.OpenPooled(t)
	gpus, err := cuda.Devices()
	if err != nil {
		t.Fatal(err)
	}
	percent := int(gpus[0].Memory / 100)
	pending := tensor.FromSlice(dev, []float32{1, 2}).AddScalar(1)
	if err := tensor.Try(func() { tensor.Empty(dev, tensor.U8, 101*percent) }); !errors.Is(err, device.ErrOutOfMemory) {
		t.Fatalf("got the error %v, want ErrOutOfMemory", err)
	}
	if got := tensor.ToSlice[float32](pending); !slices.Equal(got, []float32{2, 3}) {
		t.Errorf("work from before the error gives %v", got)
	}
	// The last fits only if both the idle buffer and the dropped one go back to the driver.
	tensor.Within(dev, func(scope tensor.Place) {
		tensor.Empty(scope, tensor.U8, 30*percent)
		tensor.Empty(dev, tensor.U8, 25*percent)
	})
	tensor.Empty(dev, tensor.U8, 78*percent)
	requireUsable(t, dev)
}

func TestSimulatedMemoryStaysFlat(t *testing.T) {
	dev := cudasim.OpenPooled(t)
	const size = 1 << 20
	for range 3000 {
		tensor.Within(dev, func(scope tensor.Place) { tensor.Empty(scope, tensor.U8, size) })
	}
	if held := statsOf(dev).Bytes; held != size {
		t.Errorf("scopes that each use %d bytes leave the pool with %d", size, held)
	}
	for i := range 3000 {
		tensor.Empty(dev, tensor.U8, size+i)
	}
	if held := statsOf(dev).Bytes; held > 200*size {
		t.Errorf("3000 dropped tensors of %d bytes leave the pool with %d", size, held)
	}
}

func TestSimulatedSmallBuffersShareSlabs(t *testing.T) {
	dev := cudasim.OpenPooled(t)
	const pages, size, oneSlab = 1000, 64 << 10, 32 << 20
	var kept *tensor.Tensor
	tensor.Within(dev, func(scope tensor.Place) {
		var all []*tensor.Tensor
		for i := range pages {
			all = append(all, tensor.Empty(scope, tensor.I64, size/8))
			all[i].Narrow(0, 0, 1).CopyFrom(tensor.FromSlice(scope, []int{i}))
		}
		kept = all[pages/2].Keep()
	})
	if n := statsOf(dev).Allocations; n > 40 {
		t.Errorf("%d buffers of each of two sizes took %d allocations", pages, n)
	}
	_ = tensor.Try(func() { tensor.Empty(dev, tensor.U8, 1<<40) }) // gives back all that it can
	if held, first := statsOf(dev).Bytes, tensor.Item[int](kept.Select(0, 0)); held > oneSlab || first != pages/2 {
		t.Errorf("the pool holds %d bytes, and the one buffer in use starts with %d", held, first)
	}
}

func TestSimulatedUnloadFreesAWeightAfterItsLaunches(t *testing.T) {
	dev := cudasim.OpenPooled(t)
	data := tensor.Ones(device.CPU(), tensor.F32, 1024).Bytes()
	weight, other := tensor.Borrow(dev, tensor.F32, data, nil, 1024), tensor.Borrow(dev, tensor.F32, data, nil, 1024)
	pending := weight.Sum()
	before := statsOf(dev).Bytes
	weight.Unload()
	if freed, sum := before-statsOf(dev).Bytes, tensor.Item[int](pending); freed != len(data) || sum != 1024 {
		t.Errorf("%d bytes were freed, and the sum is %d", freed, sum)
	}
	requireError(t, "unloaded", func() { weight.Sum() })
	if err := errors.Join(dev.Close(), tensor.Try(other.Unload)); err != nil {
		t.Errorf("unloading from a closed GPU: %v", err)
	}
}

// The simulator runs nothing until a read, so a pinned buffer that is reused too soon gives the wrong bytes.
func TestSimulatedTransfers(t *testing.T) {
	m := newMaker(cudasim.Open(t))
	sizes := append(slices.Repeat([]int{1 << 20}, 5), 0, 1, 17, 1<<20+1, 17<<20, 33)
	var want [][]byte
	var tensors []*tensor.Tensor
	for _, size := range sizes {
		data := make([]byte, size)
		for i := 0; i < size; i += 1 + size/1000 {
			data[i] = byte(m.random.Uint32())
		}
		want, tensors = append(want, slices.Clone(data)), append(tensors, tensor.FromSlice(m.dev, data))
		clear(data)
	}
	for i, x := range tensors {
		if !slices.Equal(x.Bytes(), want[i]) {
			t.Errorf("upload %d, of %d bytes, comes back changed", i, sizes[i])
		}
	}
}

func TestSimulatedErrorsLeaveTheDeviceUsable(t *testing.T) {
	dev := cudasim.Open(t)
	table, ids := tensor.Ones(dev, tensor.F32, 4, 8), tensor.FromSlice(dev, []int{0, 1 << 40})
	for want, f := range map[string]func() *tensor.Tensor{
		"Embedding: index 1099511627776 is out of range":   func() *tensor.Tensor { return tensor.Embedding(ids, table) },
		"IndexSelect: index 1099511627776 is out of range": func() *tensor.Tensor { return table.IndexSelect(0, ids) },
		"integer division by zero":                         func() *tensor.Tensor { return ids.FloorDiv(ids) },
		"CUDA has no f64 arithmetic":                       func() *tensor.Tensor { return table.To(tensor.F64).Exp() },
		"CUDA has no i16 arithmetic":                       func() *tensor.Tensor { return ids.To(tensor.I16).Sum() },
		"different devices":                                func() *tensor.Tensor { return table.Add(table.ToDevice(device.CPU())) },
	} {
		requireError(t, want, func() { f().Bytes() })
		requireUsable(t, dev)
	}
}

func TestSimulatedClose(t *testing.T) {
	dev := cudasim.Open(t)
	tensor.Within(dev, func(scope tensor.Place) {
		x := tensor.Ones(scope, tensor.F32, 3)
		if err := dev.Close(); err != nil {
			t.Fatal(err)
		}
		requireError(t, "closed", func() { x.Add(x) })
		requireError(t, "closed", func() { x.Bytes() })
	})
}

// The simulator refuses a call from a thread on which the context is not current.
func TestSimulatedGoroutines(t *testing.T) {
	dev := cudasim.OpenPooled(t)
	var group sync.WaitGroup
	for worker := range 8 {
		group.Go(func() {
			for i := range 30 {
				tensor.Within(dev, func(scope tensor.Place) {
					x := tensor.FromSlice(scope, []int{worker, i})
					for range 10 {
						x = x.Add(x)
					}
					if got := tensor.ToSlice[int](x); !slices.Equal(got, []int{worker << 10, i << 10}) {
						t.Errorf("worker %d, turn %d: got %v", worker, i, got)
					}
				})
			}
		})
	}
	group.Wait()
}
