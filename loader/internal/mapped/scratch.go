package mapped

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/edsrzf/mmap-go"
)

// spare is the memory of the last Scratch. A model's weights are converted one after another, and fresh pages would
// cost as much as converting them does.
var spare atomic.Pointer[mmap.MMap]

const spareLife = 250 * time.Millisecond

// Scratch lends use n bytes, which are not cleared. Unless another call takes them over, they go back to the system a
// moment later, without waiting for a collection.
func Scratch(n int, use func(scratch []byte) error) error {
	var memory mmap.MMap
	if last := spare.Swap(nil); last != nil && len(*last) >= n {
		memory = *last
	} else {
		release(last)
		var err error
		if memory, err = mmap.MapRegion(nil, max(n, 1), mmap.RDWR, mmap.ANON, 0); err != nil {
			return fmt.Errorf("allocating %d bytes: %w", n, err)
		}
		preferHugePages(memory)
	}
	defer func() {
		release(spare.Swap(&memory))
		time.AfterFunc(spareLife, func() {
			if spare.CompareAndSwap(&memory, nil) {
				release(&memory)
			}
		})
	}()
	return use(memory[:n:n])
}

func release(memory *mmap.MMap) {
	if memory != nil {
		_ = memory.Unmap() // fails only for memory that is not mapped
	}
}
