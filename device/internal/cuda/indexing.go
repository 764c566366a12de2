package cuda

import (
	"slices"

	"github.com/wick/wick/device/internal/cuda/driver"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/round"
)

type indexArgs struct {
	dst, src operand
	index    driver.Ptr
	step     int
	bounds   boundsArgs
	walk     walk

	length, srcStep, indexStep, add int
}

// Gather implements backend.Indexing.
func (b *Backend) Gather(op string, dst, src, index backend.View) {
	defer b.begin(op).end()
	last := len(src.Shape) - 1
	rowStrides := append(slices.Clone(src.Strides[:last]), 0)
	w := b.newWalk(dst.Shape, dst.Strides, rowStrides, index.Strides)
	launchEach(b, kernel{"indexing", "gather"}, w.count, indexArgs{
		dst: operandOf(dst), src: operandOf(src), index: address(index),
		step: src.Strides[last], bounds: b.within(src.Shape[last]), walk: w,
	})
}

// Scatter implements backend.Indexing.
func (b *Backend) Scatter(op string, dst, src, index backend.View, add bool) {
	defer b.begin(op).end()
	if add {
		b.wide(dst.DType)
	}
	last := len(src.Shape) - 1
	w := b.newWalk(src.Shape[:last], dst.Strides, src.Strides, index.Strides)
	launchEach(b, kernel{"indexing", "scatter"}, w.count, indexArgs{
		operandOf(dst), operandOf(src), address(index), dst.Strides[last], b.within(dst.Shape[last]), w,
		src.Shape[last], src.Strides[last], index.Strides[last], flag(add),
	})
}

type whereArgs struct {
	dst, yes, no operand
	condition    driver.Ptr
	walk         walk
}

// Where implements backend.Indexing.
func (b *Backend) Where(dst, cond, yes, no backend.View) {
	defer b.begin("Where").end()
	w := b.newWalk(dst.Shape, cond.Strides, yes.Strides, no.Strides)
	launchEach(b, kernel{"indexing", "where"}, w.count, whereArgs{operandOf(dst), operandOf(yes), operandOf(no), address(cond), w})
}

// Sizes that kernels/sort.cu fixes.
const sortThreads, sortEntryBytes = 256, 16

type sortArgs struct {
	dst, entries                            driver.Ptr
	x                                       operand
	rows, columns, padded, kept, descending int
	firstRun, lastRun, distance             int
}

// ArgSort implements backend.Indexing.
func (b *Backend) ArgSort(dst, x backend.View, descending bool) {
	defer b.begin("ArgSort").end()
	a := sortArgs{dst: address(dst), x: operandOf(x), descending: flag(descending)}
	a.rows, a.columns = x.Rows()
	_, a.kept = dst.Rows()
	a.padded = round.PowerOfTwo(a.columns)
	count := a.rows * a.padded
	a.entries = b.scratch(count * sortEntryBytes)

	launchEach(b, kernel{"sort", "sort_start"}, count, a)
	for a.firstRun, a.lastRun = 2, min(a.padded, 2*sortThreads); a.firstRun <= a.padded; a.firstRun = a.lastRun {
		for a.distance = a.lastRun / 2; a.distance > sortThreads; a.distance /= 2 {
			launchEach(b, kernel{"sort", "sort_far"}, count/2, a)
		}
		launch(b, kernel{"sort", "sort_near"}, grid{round.DivUp(count, 2*sortThreads), 1, 1}, sortThreads, a)
		a.lastRun *= 2
	}
	launchEach(b, kernel{"sort", "sort_finish"}, dst.Len(), a)
}
