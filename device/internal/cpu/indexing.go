package cpu

import (
	"slices"

	"github.com/wick/wick/device/internal/cpu/pool"
	"github.com/wick/wick/device/internal/cpu/portable"
	"github.com/wick/wick/device/internal/cpu/strided"
	"github.com/wick/wick/device/internal/cpu/vec"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/internal/fault"
	"github.com/wick/wick/internal/raw"
)

// Gather implements backend.Indexing.
func (b *Backend) Gather(op string, dst, src, index backend.View) {
	bySize(dst.DType, gather[uint8], gather[uint16], gather[uint32], gather[uint64])(b, op, dst, src, index)
}

// Scatter implements backend.Indexing.
func (b *Backend) Scatter(op string, dst, src, index backend.View, add bool) {
	switch {
	case !add:
		bySize(dst.DType, scatter[uint8], scatter[uint16], scatter[uint32], scatter[uint64])(b, op, dst, src, index)
	case dst.DType == dtype.F32:
		scatterAdd(b, op, dst, src, index, vec.Binary)
	case dst.DType == dtype.F64:
		scatterAdd(b, op, dst, src, index, portable.BinaryFloat[float64])
	default:
		scatterAdd(b, op, dst, src, index, portable.BinaryInteger[int64])
	}
}

// Where implements backend.Indexing.
func (b *Backend) Where(dst, cond, x, y backend.View) {
	where := bySize(dst.DType, strided.Where[uint8], strided.Where[uint16], strided.Where[uint32], strided.Where[uint64])
	where(b.pool, dst, cond, x, y)
}

// bySize picks the form of a kernel that moves elements of d's size without looking at them.
func bySize[Kernel any](d dtype.DType, one, two, four, eight Kernel) Kernel {
	return [...]Kernel{1: one, 2: two, 4: four, 8: eight}[d.Bytes(1)]
}

func gather[T any](b *Backend, op string, dst, src, index backend.View) {
	to, from := raw.As[T](dst.Buf.Host), raw.As[T](src.Buf.Host)
	b.eachIndexed(op, false, dst, src, index, func(r indexedRun) {
		if r.isBlock() {
			copy(to[r.plain.at:][:r.len], from[r.place(0):])
			return
		}
		for i := range r.len {
			to[r.plain.at+i*r.plain.step] = from[r.place(i)]
		}
	})
}

func scatter[T any](b *Backend, op string, dst, src, index backend.View) {
	to, from := raw.As[T](dst.Buf.Host), raw.As[T](src.Buf.Host)
	b.eachIndexed(op, true, src, dst, index, func(r indexedRun) {
		for i := range r.len {
			to[r.place(i)] = from[r.plain.at+i*r.plain.step]
		}
	})
}

func scatterAdd[T portable.Number](
	b *Backend, op string, dst, src, index backend.View, binary func(op backend.BinaryOp, dst, a, b []T),
) {
	to, from := raw.As[T](dst.Buf.Host), raw.As[T](src.Buf.Host)
	b.eachIndexed(op, true, src, dst, index, func(r indexedRun) {
		if r.isBlock() {
			sums := to[r.place(0):][:r.len]
			binary(backend.Add, sums, sums, from[r.plain.at:])
			return
		}
		for i := range r.len {
			to[r.place(i)] += from[r.plain.at+i*r.plain.step]
		}
	})
}

// cursor is a position in a buffer and the distance to the next.
type cursor struct{ at, step int }

// indexedRun is a line of elements through three views: a plain one, the indices, and the one that they index.
type indexedRun struct {
	len                   int
	plain, index, indexed cursor
	indices               []int64
	stride                int // of the dimension that is indexed
}

// place returns where the indexed view has the run's element i.
func (r *indexedRun) place(i int) int {
	return r.indexed.at + i*r.indexed.step + int(r.indices[r.index.at+i*r.index.step])*r.stride
}

// isBlock reports whether one index serves the whole run, which is contiguous on both sides.
func (r *indexedRun) isBlock() bool {
	return r.index.step == 0 && r.plain.step == 1 && r.indexed.step == 1
}

// eachIndexed covers the views with runs whose indices it has checked. If ordered, one thread visits each
// line along the last dimension in order, which makes a scatter's repeated indices safe and its sums repeatable.
func (b *Backend) eachIndexed(op string, ordered bool, plain, indexed, index backend.View, visit func(indexedRun)) {
	last := len(index.Shape) - 1
	size, indices := indexed.Shape[last], raw.As[int64](index.Buf.Host)
	strides := append(slices.Clone(indexed.Strides[:last]), 0)
	order := outermostFirst(index.Shape, plain.Strides)

	var walk func(r indexedRun, shape, axes []int)
	walk = func(r indexedRun, shape, axes []int) {
		axis := axes[0]
		r.len = shape[axis]
		r.plain.step, r.index.step, r.indexed.step = plain.Strides[axis], index.Strides[axis], strides[axis]
		if len(axes) == 1 {
			r.check(op, size)
			visit(r)
			return
		}
		for range r.len {
			walk(r, shape, axes[1:])
			r.advance(1)
		}
	}

	// Threads share out the outermost dimension that they may.
	shared := last
	if i := slices.IndexFunc(order, func(axis int) bool { return index.Shape[axis] > 1 && (axis != last || !ordered) }); i >= 0 {
		shared = order[i]
	}
	count := index.Shape[shared]
	grain := max(1, (1<<15)/(index.Len()/count))
	switch {
	case shared == last && ordered:
		grain = count
	case shared == order[last]:
		grain = max(grain, 256) // Runs stay long, and threads off each other's cache lines.
	}
	b.pool.Range(count, grain, func(lo, hi int, _ *pool.Scratch) {
		r := indexedRun{
			plain:   cursor{plain.Offset, plain.Strides[shared]},
			index:   cursor{index.Offset, index.Strides[shared]},
			indexed: cursor{indexed.Offset, strides[shared]},
			indices: indices,
			stride:  indexed.Strides[last],
		}
		r.advance(lo)
		shape := slices.Clone(index.Shape)
		shape[shared] = hi - lo
		walk(r, shape, order)
	})
}

func (r *indexedRun) advance(n int) {
	r.plain.at += n * r.plain.step
	r.index.at += n * r.index.step
	r.indexed.at += n * r.indexed.step
}

func (r *indexedRun) check(op string, size int) {
	count := r.len
	if r.index.step == 0 {
		count = 1
	}
	for i := range count {
		if index := r.indices[r.index.at+i*r.index.step]; uint64(index) >= uint64(size) {
			panic(fault.New(op, "index %d is out of range for a dimension of size %d", index, size))
		}
	}
}

// outermostFirst orders the dimensions as they lie in memory, after those of size 1.
func outermostFirst(shape, strides []int) []int {
	order := make([]int, len(shape))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int {
		if (shape[a] == 1) != (shape[b] == 1) {
			return shape[a] - shape[b]
		}
		return max(strides[b], -strides[b]) - max(strides[a], -strides[a])
	})
	return order
}
