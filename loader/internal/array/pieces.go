package array

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/wick/wick/internal/raw"
	"github.com/wick/wick/internal/round"
	"github.com/wick/wick/loader/internal/mapped"
)

const (
	pieceElements = 1 << 15 // so that a piece's source, floats and result stay in the second-level cache
	stridedRows   = 32      // the least for a transposed matrix to use the whole of each cache line that it reads
	partPieces    = 8       // what Each hands over at once: enough to be worth a wake-up and a write
	evictElements = 1 << 23 // how much of the file is read before its pages are released
)

// pieces cuts an array into runs of whole rows.
type pieces struct {
	Array
	height, rows int // of the array, and of every piece but the last
	count        int
}

func (a Array) pieces() pieces {
	if len(a.Data) == 0 || a.Bytes() == 0 {
		return pieces{Array: a}
	}
	height, rows := a.Bytes()/a.rowBytes(), max(pieceElements/a.width(), 1)
	if a.strides != nil {
		rows = max(rows, stridedRows)
	}
	return pieces{a, height, rows, round.DivUp(height, rows)}
}

// fill writes piece i to the start of dst, and returns its size.
func (p pieces) fill(dst []byte, i int) (size int, err error) {
	if period := max(evictElements/(p.rows*p.width()), 1); i%period == period-1 {
		p.Evict()
	}
	first := i * p.rows
	n := min(p.rows, p.height-first)
	size = n * p.rowBytes()
	return size, p.guard(func() error { p.read(dst[:size], first, n); return nil })
}

// Fill writes the elements to dst, which has [Array.Bytes] bytes, from many goroutines.
func (a Array) Fill(dst []byte) error {
	defer a.Evict()
	p := a.pieces()
	var taken atomic.Int64
	next := func() int { return int(taken.Add(1)) - 1 }
	var workers errgroup.Group
	for range min(runtime.GOMAXPROCS(0), p.count) {
		workers.Go(func() (err error) {
			for i := next(); i < p.count && err == nil; i = next() {
				_, err = p.fill(dst[i*p.rows*a.rowBytes():], i)
			}
			return err
		})
	}
	return workers.Wait()
}

// Each passes the elements to visit in order, in parts of whole rows that it must not keep. While one part is
// visited, other goroutines compute those after it.
func (a Array) Each(visit func(part []byte) error) error {
	defer a.Evict()
	p := a.pieces()
	if p.count == 0 {
		return nil
	}
	parts := round.DivUp(p.count, partPieces)
	ready := make([]chan []byte, min(runtime.GOMAXPROCS(0), parts)) // the workers take the parts in rotation
	size := min(partPieces*p.rows, p.height) * a.rowBytes()
	return mapped.Scratch(2*len(ready)*size, func(scratch []byte) error {
		ctx, stop := context.WithCancel(context.Background())
		workers, ctx := errgroup.WithContext(ctx)
		defer func() { stop(); _ = workers.Wait() }() // before the scratch goes; only visit's error counts by then
		for w := range ready {
			ready[w] = make(chan []byte)
			own := scratch[2*w*size:]
			workers.Go(func() error { return p.produce(ctx, w, len(ready), own[:size], own[size:][:size], ready[w]) })
		}
		for i := range parts {
			select {
			case <-ctx.Done():
				return workers.Wait()
			case part := <-ready[i%len(ready)]:
				if err := visit(part); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// produce sends every step-th part, from first. Two buffers are enough: once a part is taken, the one before has
// been visited.
func (p pieces) produce(ctx context.Context, first, step int, buffer, other []byte, ready chan<- []byte) error {
	for start := first * partPieces; start < p.count; start += step * partPieces {
		filled := 0
		for i := start; i < min(start+partPieces, p.count); i++ {
			size, err := p.fill(buffer[filled:], i)
			if err != nil {
				return err
			}
			filled += size
		}
		select {
		case <-ctx.Done():
			return nil
		case ready <- buffer[:filled]:
			buffer, other = other, buffer
		}
	}
	return nil
}

var buffers = sync.Pool{New: func() any { return new([]float32) }}

// withBuffer lends use n bytes that are aligned for floats, and not cleared.
func withBuffer(n int, use func(buffer []byte)) {
	buffer := buffers.Get().(*[]float32)
	defer buffers.Put(buffer)
	if 4*len(*buffer) < n {
		*buffer = make([]float32, max(round.DivUp(n, 4), pieceElements))
	}
	use(raw.Bytes(*buffer)[:n])
}
