package tensor

import (
	"slices"
	"sync/atomic"

	"github.com/wick/wick/device"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/round"
)

// KV holds the keys and values of one sequence in one attention layer. It is written in place and grows in pages,
// outside every scope. [StoreKV] fills it and [KVAttention] reads it; most models use both through package nn.
//
// A KV belongs to one goroutine at a time, but its forks are independent.
type KV struct {
	layout   backend.PageLayout
	device   *device.Device // set, with the layout's sizes, by the first store
	pageSize int            // likewise
	store    uint64         // the number of the latest call of StoreKV that named it
	length   int
	first    int // the number of leading pages that have been forgotten

	pages     []*backend.Buffer
	addresses []uint64        // of the pages
	owners    []*atomic.Int32 // how many forks share each page
}

// NewKV returns an empty KV that stores F16, F32 or Q8_0. In Q8_0, a block is one head of a key or a value,
// however wide that is.
func NewKV(d DType) *KV {
	if !backend.IsPageType(d) {
		fail("NewKV", "keys and values are kept in f16, f32 or q8_0, not %v", d)
	}
	return &KV{layout: backend.PageLayout{DType: d}}
}

// Len returns the number of positions stored, counting forgotten ones.
func (kv *KV) Len() int { return kv.length }

// Oldest returns the first position that has not been forgotten.
func (kv *KV) Oldest() int { return kv.first * backend.PageTokens }

// Bytes returns the size of the pages held, shared ones included.
func (kv *KV) Bytes() int { return len(kv.pages) * kv.pageSize }

// Truncate keeps at most the first n positions. Truncate(0) hands every page back at once; a KV that is simply
// dropped leaves them to the garbage collector.
func (kv *KV) Truncate(n int) {
	kv.length = max(0, min(n, kv.length))
	pages := round.DivUp(kv.length, backend.PageTokens)
	kv.first = min(kv.first, pages)
	kv.drop(pages-kv.first, len(kv.pages))
}

// Forget frees the pages that hold only positions before the given one, which a sliding window has left behind.
func (kv *KV) Forget(before int) {
	if count := min(before, kv.length)/backend.PageTokens - kv.first; count > 0 {
		kv.drop(0, count)
		kv.first += count
	}
}

// Fork returns an independent copy, which shares each page with kv until one of the two writes to it.
func (kv *KV) Fork() *KV {
	fork := *kv
	fork.pages, fork.owners = slices.Clone(kv.pages), slices.Clone(kv.owners)
	fork.addresses = slices.Clone(kv.addresses)
	for _, owners := range kv.owners {
		owners.Add(1)
	}
	return &fork
}

func (kv *KV) drop(lo, hi int) {
	for i := lo; i < hi; i++ {
		if kv.owners[i].Add(-1) == 0 {
			backend.Of(kv.device).Free(kv.pages[i])
		}
	}
	kv.pages, kv.owners = slices.Delete(kv.pages, lo, hi), slices.Delete(kv.owners, lo, hi)
	kv.addresses = slices.Delete(kv.addresses, lo, hi)
}

// reserve makes the next rows positions writable.
func (kv *KV) reserve(rows int) {
	b := backend.Of(kv.device)
	add := func(page *backend.Buffer) {
		owners := new(atomic.Int32)
		owners.Store(1)
		kv.pages, kv.owners = append(kv.pages, page), append(kv.owners, owners)
		kv.addresses = append(kv.addresses, page.Addr)
	}
	if last := len(kv.pages) - 1; kv.length%backend.PageTokens != 0 && kv.owners[last].Load() > 1 {
		private, size := b.AllocPage(kv.layout), kv.pageSize
		whole := func(page *backend.Buffer) backend.View {
			return backend.View{Buf: page, DType: U8, Shape: []int{size}, Strides: []int{1}}
		}
		b.Copy(whole(private), whole(kv.pages[last]))
		kv.drop(last, last+1)
		add(private)
	}
	for (kv.first+len(kv.pages))*backend.PageTokens < kv.length+rows {
		add(b.AllocPage(kv.layout))
	}
}
