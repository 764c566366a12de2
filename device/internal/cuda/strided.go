package cuda

import (
	"slices"

	"github.com/wick/wick/device/internal/cuda/driver"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/dtype"
)

// Sizes that kernels/strided.cuh fixes.
const maxRank, maxOperands = 8, 3

// walk tells a kernel how to visit several operands of one shape together.
type walk struct {
	count, rank int
	dims        [maxRank]dimension // the innermost first
}

type dimension struct {
	size    int
	strides [maxOperands]int
}

// newWalk drops dimensions of one element, and merges those that every operand steps through evenly.
func (b *Backend) newWalk(shape []int, strides ...[]int) walk {
	w := walk{count: 1}
	for i, size := range slices.Backward(shape) {
		if size == 1 {
			continue
		}
		w.count *= size
		next, merges := dimension{size: size}, w.rank > 0
		for j, s := range strides {
			next.strides[j] = s[i]
			merges = merges && s[i] == w.dims[w.rank-1].size*w.dims[w.rank-1].strides[j]
		}
		switch {
		case merges:
			w.dims[w.rank-1].size *= size
		case w.rank == maxRank:
			b.fail("shape %v has more than the %d separately strided dimensions that CUDA supports", shape, maxRank)
		default:
			w.dims[w.rank] = next
			w.rank++
		}
	}
	return w
}

type operand struct {
	data        driver.Ptr
	dtype, size int
}

func operandOf(v backend.View) operand { return operand{address(v), int(v.DType), v.DType.Bytes(1)} }

type copyArgs struct {
	dst, src operand
	walk     walk
}

// Copy implements backend.Backend.
func (b *Backend) Copy(dst, src backend.View) {
	defer b.begin("Copy").end()
	b.copy(dst, src)
}

func (b *Backend) copy(dst, src backend.View) {
	switch {
	case src.DType.IsQuantized():
		b.widenRows(dst, src, backend.View{})
	case isPage(dst.Buf):
		b.copyPage(address(dst), address(src), dst.Len())
	case dst.DType == src.DType && dst.IsContiguous() && src.IsContiguous() && (address(dst)|address(src))%16 == 0:
		b.copyBytes(address(dst), address(src), dst.DType.Bytes(dst.Len()))
	default:
		w := b.newWalk(dst.Shape, dst.Strides, src.Strides)
		launchEach(b, kernel{"copy", "copy"}, w.count, copyArgs{operandOf(dst), operandOf(src), w})
	}
}

// dense returns a contiguous and aligned copy of v, converted to type d, that lasts until the operation ends.
func (b *Backend) dense(v backend.View, d dtype.DType) backend.View {
	out := backend.RowMajor(d, v.Shape)
	out.Buf = &backend.Buffer{Addr: uint64(b.scratch(d.Bytes(v.Len())))}
	b.copy(out, v)
	return out
}
