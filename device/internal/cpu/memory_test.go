package cpu

import (
	"slices"
	"testing"

	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/fault"
)

func TestThePoolReusesBusyBuffersAndDropsIdleOnes(t *testing.T) {
	b := New(1)
	idle, busy := b.AllocPooled(1<<20), b.AllocPooled(100)
	b.Free(idle)
	for range 2 * sweepEvery {
		b.Free(busy)
		if b.AllocPooled(128) != busy {
			t.Fatal("the buffer was not reused")
		}
	}
	if b.AllocPooled(1<<20) == idle {
		t.Error("an idle buffer was kept")
	}
}

func TestASlabIsKeptWholeUntilAllOfItIsIdle(t *testing.T) {
	const size, perSlab = 48 << 10, hugePage / (48 << 10)
	b := New(1)
	var pages []*backend.Buffer
	for i := range manyBuffers + 2*perSlab {
		pages = append(pages, b.AllocPooled(size))
		copy(pages[i].Host, slices.Repeat([]byte{byte(i)}, size))
	}
	for i, page := range pages {
		if page.Host[0] != byte(i) || page.Host[size-1] != byte(i) {
			t.Fatalf("page %d overlaps another", i)
		}
	}
	for _, page := range pages[:len(pages)-1] {
		b.Free(page)
	}
	b.buffers.drain()
	if idle := len(b.buffers.idle[size]); idle != perSlab-1 {
		t.Errorf("%d pages are kept, want the %d beside the one in use", idle, perSlab-1)
	}
}

func TestDroppedMappingsAreCollected(t *testing.T) {
	b, peak := New(1), 0
	for range 400 {
		b.AllocPooled(16 << 20)
		offHeap.Lock()
		peak = max(peak, offHeap.bytes)
		offHeap.Unlock()
	}
	if peak > 2<<30 {
		t.Errorf("%d MB of 6400 were mapped at once", peak>>20)
	}
}

func TestAnImpossibleSizeIsAnError(t *testing.T) {
	defer func() {
		if _, ok := recover().(*fault.Error); !ok {
			t.Error("want a *fault.Error")
		}
	}()
	New(1).Alloc(1 << 50)
}
