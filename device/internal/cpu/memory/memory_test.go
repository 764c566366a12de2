package memory

import (
	"runtime"
	"slices"
	"testing"

	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/fault"
)

func TestThePoolReusesBusyBuffersAndDropsIdleOnes(t *testing.T) {
	var b Pool
	idle, busy := b.Take(1<<20), b.Take(100)
	b.Put(idle)
	for range 2 * sweepEvery {
		b.Put(busy)
		if b.Take(128) != busy {
			t.Fatal("the buffer was not reused")
		}
	}
	if b.Take(1<<20) == idle {
		t.Error("an idle buffer was kept")
	}
}

func TestASlabIsKeptWholeUntilAllOfItIsIdle(t *testing.T) {
	const size, perSlab = 48 << 10, hugePage / (48 << 10)
	var b Pool
	var pages []*backend.Buffer
	for i := range manyBuffers + 2*perSlab {
		pages = append(pages, b.Take(size))
		copy(pages[i].Host, slices.Repeat([]byte{byte(i)}, size))
	}
	for i, page := range pages {
		if page.Host[0] != byte(i) || page.Host[size-1] != byte(i) {
			t.Fatalf("page %d overlaps another", i)
		}
	}
	for _, page := range pages[:len(pages)-1] {
		b.Put(page)
	}
	b.Drain()
	if idle := len(b.idle[size]); idle != perSlab-1 {
		t.Errorf("%d pages are kept, want the %d beside the one in use", idle, perSlab-1)
	}
}

func TestDroppedMappingsAreCollected(t *testing.T) {
	var b Pool
	for name, alloc := range map[string]func(int) *backend.Buffer{"pooled": b.Take, "collected": Collected} {
		peak := 0
		for range 400 {
			alloc(16 << 20)
			mapped.mu.Lock()
			peak = max(peak, mapped.bytes)
			mapped.mu.Unlock()
		}
		if peak > 2<<30 {
			t.Errorf("%s: %d MB of 6400 were mapped at once", name, peak>>20)
		}
	}
}

func TestOnlyCollectedBuffersLendTheirPages(t *testing.T) {
	const size = 1 << 20
	kept, reused := Collected(size), false
	kept.Host[0] = 1
	for range 1000 {
		buf := Collected(size)
		reused = reused || buf.Host[0] == 2
		buf.Host[0] = 2
		runtime.KeepAlive(buf)
	}
	if !reused || kept.Host[0] != 1 {
		t.Errorf("pages reused: %v; the buffer in use holds %d, want 1", reused, kept.Host[0])
	}
	runtime.KeepAlive(kept)
}

func TestAnImpossibleSizeIsAnError(t *testing.T) {
	defer func() {
		if _, ok := recover().(*fault.Error); !ok {
			t.Error("want a *fault.Error")
		}
	}()
	Collected(1 << 50)
}
