// Package strided applies the CPU's slice kernels to views of any type and strides, on many threads.
//
// A view is cut into runs along its last dimension. A run that is not already a slice of the type that it is
// computed in is converted into scratch memory first, so each kernel is needed for only four types.
package strided

import (
	"slices"
	"unsafe"

	"github.com/wick/wick/device/internal/cpu/pool"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/internal/raw"
	"github.com/wick/wick/internal/round"
)

const (
	grain = 16 << 10 // the fewest elements in a task: some microseconds of the cheapest work
	block = 1 << 10  // the most elements in a run, so that converted ones stay in the first-level cache
)

// Share returns how many of n items, each of the given number of elements, a task should take. Light arithmetic is
// bound by the caches, and one part for each thread lets successive operations find their data where they left it.
func Share(p *pool.Pool, n, elements int) int {
	return max(round.DivUp(grain, elements), round.DivUp(n, p.Threads()))
}

// run is a sequence of evenly spaced elements, whose length the other operands tell.
type run struct {
	memory         []byte
	dtype          dtype.DType
	offset, stride int
}

// runOf returns the elements of a contiguous view.
func runOf(v backend.View) run { return run{v.Buf.Host, v.DType, v.Offset, 1} }

// elements returns the elements of a contiguous view whose type T names, or nil for an absent one.
func elements[T any](v backend.View) []T {
	if v.Buf == nil {
		return nil
	}
	return raw.As[T](v.Buf.Host)[v.Offset:][:v.Len()]
}

// scratch returns n elements of working memory.
func scratch[T any](s *pool.Scratch, n int) []T {
	var element T
	return raw.As[T](s.Bytes(n * int(unsafe.Sizeof(element))))
}

// dimension is one dimension of up to three views.
type dimension struct {
	size    int
	strides [3]int
}

// walk visits the elements of up to three views of one shape together.
type walk struct {
	dims  []dimension // the innermost first
	first [3]run
	len   int
}

// newWalk merges the dimensions that all the views step through evenly. An absent view is skipped.
func newWalk(views ...backend.View) *walk {
	w := &walk{len: views[0].Len()}
	for i, size := range slices.Backward(views[0].Shape) {
		if size == 1 {
			continue
		}
		d := dimension{size: size}
		for j, v := range views {
			if v.Buf != nil {
				d.strides[j] = v.Strides[i]
			}
		}
		if last := len(w.dims) - 1; last >= 0 && w.dims[last].span() == d.strides {
			w.dims[last].size *= d.size
		} else {
			w.dims = append(w.dims, d)
		}
	}
	if len(w.dims) == 0 {
		w.dims = append(w.dims, dimension{size: 1})
	}
	for j, v := range views {
		if v.Buf != nil {
			w.first[j] = run{v.Buf.Host, v.DType, v.Offset, w.dims[0].strides[j]}
		}
	}
	return w
}

// span returns the strides that a dimension must have to continue d.
func (d dimension) span() [3]int {
	return [3]int{d.size * d.strides[0], d.size * d.strides[1], d.size * d.strides[2]}
}

// seek returns the runs that start at an element, counted in row-major order.
func (w *walk) seek(element int) [3]run {
	runs := w.first
	for _, d := range w.dims {
		advance(&runs, d, element%d.size)
		element /= d.size
	}
	return runs
}

func advance(runs *[3]run, d dimension, steps int) {
	runs[0].offset += steps * d.strides[0]
	runs[1].offset += steps * d.strides[1]
	runs[2].offset += steps * d.strides[2]
}

// longestRun returns how long a run may be. Runs of the given type that lie in order need no scratch memory.
func (w *walk) longestRun(wide dtype.DType) int {
	for _, r := range w.first {
		if r.memory != nil && (r.dtype != wide || r.stride != 1) {
			return block
		}
	}
	return grain
}

// each calls visit with runs of at most limit elements that cover the elements from lo to hi.
func (w *walk) each(lo, hi, limit int, visit func(runs *[3]run, n int)) {
	inner, outer := w.dims[0], dimension{size: 1}
	if len(w.dims) > 1 {
		outer = w.dims[1]
	}
	runs := w.seek(lo)
	col, row := lo%inner.size, lo/inner.size%outer.size
	for lo < hi {
		n := min(inner.size-col, hi-lo, limit)
		visit(&runs, n)
		lo, col = lo+n, col+n
		advance(&runs, inner, n)
		if col < inner.size {
			continue
		}
		if col, row = 0, row+1; row < outer.size {
			advance(&runs, inner, -inner.size)
			advance(&runs, outer, 1)
		} else {
			runs, row = w.seek(lo), 0
		}
	}
}
