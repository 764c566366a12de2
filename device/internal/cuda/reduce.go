package cuda

import (
	"math"

	"github.com/wick/wick/device/internal/cuda/driver"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/round"
)

const (
	reduceThreads = 256
	// The lengths of a slice. They bound the time that one block or thread takes, and the error of its sum.
	blockSlice, threadSlice = 16 * reduceThreads, 64
)

type folds struct{ values, positions driver.Ptr }

type foldArgs struct {
	dst, totals                                          folds
	x                                                    operand
	xPositions                                           driver.Ptr
	outer, n, inner, slices, sliceLength, op, preferLast int
}

func newFoldArgs(op backend.ReduceOp, x backend.View) foldArgs {
	return foldArgs{x: operandOf(x), outer: x.Shape[0], n: x.Shape[1], inner: x.Shape[2], op: int(op)}
}

// cut divides each line into slices, and returns how many there are in all.
func (a *foldArgs) cut(length int) int {
	a.sliceLength, a.slices = length, round.DivUp(a.n, length)
	return a.outer * a.slices * a.inner
}

func (b *Backend) scratchFolds(count int) folds {
	return folds{b.scratch(8 * count), b.scratch(8 * count)}
}

// Reduce implements backend.Math.
func (b *Backend) Reduce(op backend.ReduceOp, dst, x backend.View) {
	defer b.begin("Reduce").end()
	wide, result := b.wide(x.DType), folds{values: address(dst)}
	if op >= backend.ArgMin {
		op, result = op-backend.ArgMin+backend.Min, folds{positions: address(dst)}
	}
	for a := newFoldArgs(op, x); ; {
		byBlock, length := a.inner == 1 && a.n > threadSlice, threadSlice
		if byBlock {
			length = blockSlice
		}
		count := a.cut(length)
		if a.dst = result; a.slices > 1 {
			a.dst = b.scratchFolds(count)
		}
		if byBlock {
			launch(b, b.typed("reduce", "reduce_by_block", wide), grid{count, 1, 1}, rowThreads(a.n, reduceThreads), a)
		} else {
			launchEach(b, b.typed("reduce", "reduce_by_thread", wide), count, a)
		}
		if a.slices == 1 {
			return
		}
		a.x, a.xPositions, a.n = operand{a.dst.values, int(wide), wide.Bytes(1)}, a.dst.positions, a.slices
	}
}

// Scan implements backend.Math.
func (b *Backend) Scan(op backend.ReduceOp, dst, indices, x backend.View) {
	defer b.begin("Scan").end()
	a := newFoldArgs(op, x)
	a.preferLast = 1
	// A thread folds the totals of earlier slices and then its own slice, so the square root makes both short.
	count := a.cut(max(threadSlice, int(math.Sqrt(float64(a.n)))))
	if a.slices > 1 {
		a.dst = b.scratchFolds(count)
		launchEach(b, b.typed("reduce", "reduce_by_thread", x.DType), count, a)
	}
	a.totals, a.dst = a.dst, folds{address(dst), address(indices)}
	launchEach(b, b.typed("reduce", "scan", x.DType), count, a)
}
