package cpu

import (
	"testing"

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
