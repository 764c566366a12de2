package cpu

import (
	"math"
	"slices"

	"github.com/wick/wick/device/internal/cpu/pool"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/internal/raw"
)

// ranked is an element's position, and an unsigned key that sorts as the element should.
type ranked struct {
	key      uint64
	position int
}

func (a ranked) before(b ranked) bool {
	return a.key < b.key || a.key == b.key && a.position < b.position
}

// ArgSort implements backend.Indexing.
func (b *Backend) ArgSort(dst, x backend.View, descending bool) {
	rows, cols := x.Rows()
	k, positions := dst.Shape[1], raw.As[int64](bytesOf(dst))
	b.pool.Range(rows, max(1, 4096/cols), func(lo, hi int, s *pool.Scratch) {
		items := raw.As[ranked](s.Bytes(16 * cols))
		var spare []ranked
		if k > cols/16 {
			spare = raw.As[ranked](s.Bytes(16 * cols))
		}
		for row := lo; row < hi; row++ {
			rank(items, x.DType, bytesOf(x)[x.DType.Bytes(row*cols):], descending)
			var sorted []ranked
			if spare == nil {
				sorted = least(items, k)
			} else {
				sorted = radixSort(items, spare)
			}
			for i, item := range sorted[:k] {
				positions[row*k+i] = int64(item.position)
			}
		}
	})
}

// rank fills items from the first elements of row.
func rank(items []ranked, d dtype.DType, row []byte, descending bool) {
	var flip uint64
	if descending {
		flip = math.MaxUint64
	}
	switch d {
	case dtype.F32:
		for i, v := range raw.As[float32](row)[:len(items)] {
			items[i] = ranked{floatKey(float64(v))>>29 ^ flip, i} // The low bits say nothing about an F32.
		}
	case dtype.F64:
		for i, v := range raw.As[float64](row)[:len(items)] {
			items[i] = ranked{floatKey(v) ^ flip, i}
		}
	default:
		if d == dtype.I64 {
			flip ^= 1 << 63
		}
		for i, v := range raw.As[uint64](row)[:len(items)] {
			items[i] = ranked{v ^ flip, i}
		}
	}
}

func floatKey(v float64) uint64 {
	if math.IsNaN(v) {
		return math.MaxUint64
	}
	bits := math.Float64bits(v + 0) // The sum turns -0 into 0.
	return bits ^ (uint64(int64(bits)>>63) | 1<<63)
}

// radixSort sorts items, stably, and returns whichever of the two slices then holds them.
func radixSort(items, spare []ranked) []ranked {
	if len(items) < 64 {
		return compareSort(items)
	}
	var varying uint64
	for _, item := range items {
		varying |= item.key ^ items[0].key
	}
	for shift := uint(0); shift < 64; shift += 8 {
		if uint8(varying>>shift) == 0 {
			continue
		}
		var next [256]int
		for _, item := range items {
			next[uint8(item.key>>shift)]++
		}
		start := 0
		for digit, count := range next {
			next[digit], start = start, start+count
		}
		for _, item := range items {
			digit := uint8(item.key >> shift)
			spare[next[digit]] = item
			next[digit]++
		}
		items, spare = spare, items
	}
	return items
}

func compareSort(items []ranked) []ranked {
	slices.SortFunc(items, func(a, b ranked) int {
		if a.before(b) {
			return -1
		}
		return 1
	})
	return items
}

// least returns the k first items in order. It keeps them in a heap with the worst on top, which most of the
// others lose to at once.
func least(items []ranked, k int) []ranked {
	heap := items[:k]
	for i := k/2 - 1; i >= 0; i-- {
		sink(heap, i)
	}
	for _, item := range items[k:] {
		if item.key < heap[0].key {
			heap[0] = item
			sink(heap, 0)
		}
	}
	return compareSort(heap)
}

func sink(heap []ranked, i int) {
	for child := 2*i + 1; child < len(heap); i, child = child, 2*child+1 {
		if child+1 < len(heap) && heap[child].before(heap[child+1]) {
			child++
		}
		if heap[child].before(heap[i]) {
			return
		}
		heap[i], heap[child] = heap[child], heap[i]
	}
}
